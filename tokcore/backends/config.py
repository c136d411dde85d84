"""What a model's configuration files say about its tokenizer."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tokcore.backends.info import Info
from tokcore.errors import LoadError, library_errors

Json = dict[str, Any]

ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")
TEMPLATE_FILE = "chat_template.jinja"
PROCESSOR_TEMPLATE = "processor"  # its name, beside a tokenizer's own
_GENERATION = "generation_config.json"
CONFIG_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "config.json",
    _GENERATION,
    TEMPLATE_FILE,
)
# transformers writes 1e30 for "no limit".
_NO_LIMIT = 10**9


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


@dataclass(frozen=True)
class Config:
    # tokenizer_config.json, with the two older files merged in.
    tokenizer: Json = field(default_factory=dict)
    model: Json = field(default_factory=dict)
    generation: Json | None = None
    template: str | None = None

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Config":
        tokenizer = _read(files, "tokenizer_config.json")
        if "added_tokens_decoder" not in tokenizer:  # as transformers does
            tokenizer |= _read(files, "special_tokens_map.json")
            if older := _read(files, "added_tokens.json"):
                tokenizer["added_tokens_decoder"] = {
                    str(token_id): {"content": text} for text, token_id in older.items()
                }
        template = files[TEMPLATE_FILE].decode() if TEMPLATE_FILE in files else None
        generation = _read(files, _GENERATION) if _GENERATION in files else None
        return cls(tokenizer, _read(files, "config.json"), generation, template)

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

    def describe(
        self, info: Info, find: Callable[[str], int | None], exists: Callable[[int], bool]
    ) -> Info:
        """`info` with what the configuration adds, for a tokenizer in which `find` gives ids."""
        model = self.model.get("text_config") or self.model
        roles = dict(info.roles)
        for role in ROLES:
            piece = content(self.tokenizer.get(f"{role}_token"))
            # A token set to null has no role, whatever the model's configuration numbers.
            numbered = None if f"{role}_token" in self.tokenizer else model.get(f"{role}_token_id")
            token_id = find(piece) if piece else numbered
            # The unknown token is whichever the tokenizer itself emits.
            if role != "unk" and isinstance(token_id, int) and exists(token_id):
                roles[role] = token_id
        # Where there is a generation config, `generate` does not look at the model's.
        given = (model if self.generation is None else self.generation).get("eos_token_id")
        stops = given if isinstance(given, list) else [given]
        windows = (
            self.tokenizer.get("model_max_length"),
            self.tokenizer.get("max_len"),
            model.get("max_position_embeddings"),
        )
        size = model.get("vocab_size")
        return replace(
            info,
            roles=roles,
            named_tokens=self._named_tokens(),
            stop_ids=tuple(i for i in stops if isinstance(i, int) and exists(i)),
            stops_unset=self.generation is not None and given in (None, []),
            context_window=next(
                (n for n in windows if isinstance(n, int) and 0 < n < _NO_LIMIT), None
            ),
            model_vocab_size=size if isinstance(size, int) else None,
            chat_templates=self._templates(),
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

    def _templates(self) -> dict[str, str]:
        given = self.template or self.tokenizer.get("chat_template")
        if isinstance(given, list):
            return {str(item["name"]): str(item["template"]) for item in given}
        return {"default": given} if isinstance(given, str) else {}
