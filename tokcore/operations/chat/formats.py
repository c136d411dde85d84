"""A tokenizer's chat format: a Jinja template, or its maker's own encoder."""

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading.closed_models import api_model
from tokcore.operations.chat.conversation import ROLES, Plain


class _MakerFormat(NamedTuple):
    label: str
    serves: str  # the models that it is right for
    encoder: str | None = None  # a module of backends/makers
    file: str | None = None  # or else a template in tokcore/data
    in_parts: bool = True  # whether each text is encoded on its own
    roles: tuple[str, ...] = ROLES
    reads: tuple[str, ...] = ()  # the variables of an encoder
    raw_arguments: bool = False  # whether a call's arguments stay JSON text


_MAKERS = {
    "llama-3": _MakerFormat(
        "Meta's Llama 3 encoder",
        "This is Meta's plain format, that of Llama 3 Instruct. The repos of Llama 3.1 to 3.3 also "
        "write tools, and 25 tokens of dated system header: for those models, name the repo.",
        "llama",
    ),
    "llama-4": _MakerFormat(
        "Meta's Llama 4 format",
        "This is Meta's format for Llama 4 Scout and Maverick Instruct. Their repos' template also "
        "writes tools: for that, name the repo.",
        file="llama-4.jinja",
    ),
    "mistral": _MakerFormat(
        "Mistral's version {} encoder",
        "This is mistral-common's format for the models that come with this tokenizer file{}. A "
        "repo's own template can space it otherwise: for that, name the repo.",
        "mistral",
    ),
    "harmony": _MakerFormat(
        "OpenAI's harmony format",
        "This is the format of gpt-oss-20b and gpt-oss-120b, without their built-in tools.",
        file="harmony.jinja",
        in_parts=False,
    ),
    "openai": _MakerFormat(
        "OpenAI's recipe (an estimate)",
        "This is an estimate, by OpenAI's recipe for GPT-3.5, GPT-4 and GPT-4o. OpenAI does not "
        "publish the prompt itself, so the text between the messages is a stand-in.",
        "openai",
        roles=(*ROLES, "developer", "function"),
        reads=("tool_choice", "function_call"),
        raw_arguments=True,
    ),
}
_MISTRAL_MODELS = {
    "mistral-tekken": ": Mistral NeMo, Pixtral 12B and Ministral 8B",
    "mixtral-8x7b": ": Mixtral 8x7B, and Mistral 7B v0.1 and v0.2",
}
_OPENAI_CHAT = re.compile(r"(ft:)?(gpt-(?!2|.*instruct)|chatgpt|o\d)")
_PLAIN = {
    "text": "A prompt and a completion that are text get no chat format, as in TRL: they are "
    "joined, and end with the EOS.",
    "decoded": "This is the text of a row's ids, encoded again.",
}


def own_templates(tokenizer: Tokenizer) -> dict[str, str]:
    """Return the Jinja templates that come with a tokenizer, by name."""
    maker = _maker(tokenizer)
    if maker and maker.file:
        return {"default": (files("tokcore") / "data" / maker.file).read_text(encoding="utf-8")}
    return dict(tokenizer.info.chat_templates)


def _maker(tokenizer: Tokenizer) -> _MakerFormat | None:
    """Return the maker's format, unless a template came with the tokenizer."""
    info = tokenizer.info
    if info.chat_templates:
        return None
    if info.maker:
        found = _MAKERS[info.maker.name]
        return found._replace(
            label=found.label.format(info.maker.version.removeprefix("v")),
            serves=found.serves.format(_MISTRAL_MODELS.get(info.origin, "")),
        )
    if info.origin == "o200k_harmony":
        return _MAKERS["harmony"]
    model = api_model(info)
    return _MAKERS["openai"] if model and _OPENAI_CHAT.match(model.name) else None


@dataclass(frozen=True)
class ChatFormat:
    """How conversations become text: by `template`, by the maker's encoder, or as they are."""

    tokenizer: Tokenizer
    label: str
    template: str | None
    maker: _MakerFormat | None = None  # only of a format that is encoded in parts
    note: str | None = None
    plain: bool = False

    @classmethod
    def choose(
        cls, tokenizer: Tokenizer, template: str | None, with_tools: bool, plain: Plain | None
    ) -> "ChatFormat":
        """Return the format of `template`, or by default the tokenizer's own.

        `template` is a template's text, or the name of one of the tokenizer's own.
        """
        if plain:
            return cls(tokenizer, "no chat format", None, note=_PLAIN[plain], plain=True)
        own, maker = own_templates(tokenizer), _maker(tokenizer)
        if template is not None and not template.strip():
            raise TokcoreError("The template is empty. Write one, or use the tokenizer's own.")
        if template is None and (own or not maker):
            template = "tool_use" if with_tools and "tool_use" in own else "default"
            if template not in own:
                raise TokcoreError(_no_format(tokenizer, list(own)))
        name = next((name for name, text in own.items() if template in (name, text)), None)
        if maker and (template is None or name):
            if maker.encoder == "openai":
                from tokcore.backends.makers.openai import FramedTiktoken

                tokenizer = tokenizer.derived(FramedTiktoken)
            in_parts = maker if maker.in_parts else None
            return cls(tokenizer, maker.label, own.get("default"), in_parts, maker.serves)
        if name:
            label = f"the tokenizer's {'own' if name == 'default' else repr(name)} template"
            return cls(tokenizer, label, own[name])
        return cls(tokenizer, "your template", template)


def _no_format(tokenizer: Tokenizer, templates: list[str]) -> str:
    name = tokenizer.name
    if templates:
        return f"{name} has no default chat template. Choose one of: {', '.join(templates)}."
    model = {"o200k_base": "gpt-4o", "cl100k_base": "gpt-4"}.get(tokenizer.info.origin)
    choice = f"Name a chat model, such as {model}" if model else "Choose a chat model's tokenizer"
    return (
        f"{name} has no chat template, so its chat format is unknown. "
        f"{choice}, or give a template of your own."
    )
