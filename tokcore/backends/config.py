"""What a model's configuration files say about its tokenizer."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokcore.backends.info import Info
from tokcore.backends.window import context_window
from tokcore.errors import LoadError, library_errors

Json = dict[str, Any]

ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")
TEMPLATE_FOLDER = "additional_chat_templates"
PROCESSOR_TEMPLATE = "processor"  # the name of a processor's, where the tokenizer has another
TEMPLATE_FILE = "chat_template.jinja"
_PROCESSOR_FILE = "chat_template.json"
_GENERATION = "generation_config.json"
_SENTENCES = "sentence_bert_config.json"
MODEL_FILES = ("tokenizer_config.json", "config.json", _GENERATION, _SENTENCES)
_FILES = (
    *MODEL_FILES,
    "special_tokens_map.json",
    "added_tokens.json",
    TEMPLATE_FILE,
    _PROCESSOR_FILE,
)
_NAMED_TEMPLATE = re.compile(rf"{TEMPLATE_FOLDER}/([\w. -]+)\.jinja")


def is_config(name: str) -> bool:
    """Whether this path, within a model's folder, is of a file that `Config` reads."""
    return name in _FILES or bool(_NAMED_TEMPLATE.fullmatch(name))


def content(token: object) -> str | None:
    """A configured token's text; a file gives either that or an object that holds it."""
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) and text else None


def _read(files: Mapping[str, bytes], name: str) -> Json:
    with library_errors(f"{name} is damaged", "Fix it, or get a fresh copy.", LoadError):
        value = json.loads(files.get(name, b"{}"))
        if not isinstance(value, dict):
            raise ValueError("it is not a JSON object")
    return value


def _templates(files: Mapping[str, bytes], tokenizer: Json) -> dict[str, str]:
    """Return the templates that `AutoTokenizer` finds: any files replace the configuration's."""
    names = {match[1]: name for name in files if (match := _NAMED_TEMPLATE.fullmatch(name))}
    if TEMPLATE_FILE in files:
        names = {"default": TEMPLATE_FILE, **names}
    # transformers reads them as text files, which changes the ends of lines.
    found = {key: re.sub(r"\r\n?", "\n", files[name].decode()) for key, name in names.items()}
    found = found or named_templates(tokenizer.get("chat_template"))
    processor = named_templates(_read(files, _PROCESSOR_FILE).get("chat_template")).get("default")
    if processor and found.setdefault("default", processor) != processor:
        found[PROCESSOR_TEMPLATE] = processor
    return found


def named_templates(given: object) -> dict[str, str]:
    """Return a `chat_template` setting by name, whichever of its forms it has."""
    if isinstance(given, list):
        given = {item["name"]: item["template"] for item in given}
    if isinstance(given, dict):
        return {str(name): str(template) for name, template in given.items()}
    return {"default": given} if isinstance(given, str) else {}


@dataclass(frozen=True)
class Config:
    # tokenizer_config.json, with the two older files merged in.
    tokenizer: Json = field(default_factory=dict)
    model: Json = field(default_factory=dict)
    generation: Json | None = None
    sentences: Json | None = None  # sentence-transformers' settings
    templates: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Config":
        tokenizer = _read(files, "tokenizer_config.json")
        if "added_tokens_decoder" not in tokenizer:  # as transformers does
            tokenizer |= _read(files, "special_tokens_map.json")
            if older := _read(files, "added_tokens.json"):
                tokenizer["added_tokens_decoder"] = {
                    str(token_id): {"content": text} for text, token_id in older.items()
                }
        generation, sentences = (
            _read(files, name) if name in files else None for name in (_GENERATION, _SENTENCES)
        )
        model = _read(files, "config.json")
        return cls(tokenizer, model, generation, sentences, _templates(files, tokenizer))

    @property
    def added_tokens(self) -> dict[int, Json]:
        """The tokens that the configuration numbers, by rising id."""
        declared = self.tokenizer.get("added_tokens_decoder") or {}
        return {int(i): declared[i] for i in sorted(declared, key=int)}

    @property
    def role_tokens(self) -> dict[str, str]:
        """The text of each role's token, where it is named."""
        named = {role: content(self.tokenizer.get(f"{role}_token")) for role in ROLES}
        return {role: text for role, text in named.items() if text}

    @property
    def language_model(self) -> Json:
        """config.json's settings, which a multimodal model nests.

        As in `generate`, the outer token ids come first.
        """
        inner = self.model.get("text_config") or self.model.get("llm_config") or {}
        outer = {key: value for key, value in self.model.items() if value is not None}
        ids = {key: value for key, value in outer.items() if key.endswith("_token_id")}
        return {**outer, **inner, **ids}

    @property
    def needs_code(self) -> bool:
        """Whether transformers would run the repo's own code for this tokenizer."""
        return bool(self.tokenizer.get("auto_map"))

    def with_sides(self, padding: Json | None, truncation: Json | None) -> "Config":
        """Return it with what transformers takes from these settings of a tokenizer.json."""
        implied: Json = {}
        if padding:
            implied |= {"pad_token": padding["pad_token"], "padding_side": padding["direction"]}
        if truncation:
            implied |= {"truncation_side": truncation["direction"]}
        return replace(self, tokenizer=implied | self.tokenizer)

    def special_tokens(self) -> list[str | Json]:
        """The tokens that the configuration names as special."""
        tokens = [value for key, value in self.tokenizer.items() if key.endswith("_token")]
        for key in ("additional_special_tokens", "extra_special_tokens"):
            extra = self.tokenizer.get(key) or []
            tokens += extra.values() if isinstance(extra, dict) else extra
        return [token for token in tokens if content(token)]

    def new_token_notes(self, is_known: Callable[[str], bool]) -> list[str]:
        """Note each role's token that no file numbers, which transformers then makes up."""
        declared = {content(token) for token in self.added_tokens.values()}
        return [
            f"The configuration and the vocabulary disagree: its {role}_token is {text}, which "
            "the vocabulary lacks. It gets a new id, as in transformers."
            for role, text in self.role_tokens.items()
            if text not in declared and not is_known(text)
        ]

    def describe(
        self, info: Info, find: Callable[[str], int | None], exists: Callable[[int], bool]
    ) -> Info:
        """`info` with what the configuration adds, for a tokenizer in which `find` gives ids."""
        model = self.language_model
        roles = dict(info.roles)
        for role in ROLES:
            piece = self.role_tokens.get(role)
            # A token set to null has no role, whatever the model's configuration numbers.
            numbered = None if f"{role}_token" in self.tokenizer else model.get(f"{role}_token_id")
            token_id = find(piece) if piece else numbered
            # The unknown token is whichever the tokenizer itself emits.
            if role != "unk" and isinstance(token_id, int) and exists(token_id):
                roles[role] = token_id
        # Where there is a generation config, `generate` does not look at the model's.
        given = (model if self.generation is None else self.generation).get("eos_token_id")
        stops = given if isinstance(given, list) else [given]
        size = model.get("vocab_size")
        widths = (model.get(key) for key in ("hidden_size", "n_embd", "d_model"))
        return replace(
            info,
            roles=roles,
            named_tokens=self._named_tokens(),
            stop_ids=tuple(i for i in stops if isinstance(i, int) and exists(i)),
            stops_unset=self.generation is not None and given in (None, []),
            context_window=context_window(model, self.tokenizer, self.sentences),
            model_vocab_size=size if isinstance(size, int) else None,
            embedding_width=next((width for width in widths if isinstance(width, int)), None),
            chat_templates=self.templates,
        )

    def wrap(self, prefix: list[int], suffix: list[int], info: Info) -> tuple[list[int], list[int]]:
        """The ids around a text, once `add_bos_token` and `add_eos_token` have had their say."""
        bos, eos = info.roles.get("bos"), info.roles.get("eos")
        add_bos, add_eos = self.tokenizer.get("add_bos_token"), self.tokenizer.get("add_eos_token")
        if bos is not None and isinstance(add_bos, bool) and add_bos != (bos in prefix):
            prefix = [bos, *prefix] if add_bos else [i for i in prefix if i != bos]
        if eos is not None and isinstance(add_eos, bool) and add_eos != (eos in suffix):
            suffix = [*suffix, eos] if add_eos else [i for i in suffix if i != eos]
        return prefix, suffix

    def _named_tokens(self) -> dict[str, str | None]:
        named = {key: value for key, value in self.tokenizer.items() if key.endswith("_token")}
        if isinstance(extra := self.tokenizer.get("extra_special_tokens"), dict):
            named |= extra
        return {key: content(value) for key, value in named.items() if not isinstance(value, bool)}
