"""A tokenizer's chat format: a Jinja template, or its maker's own encoder."""

from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError


class _MakerFormat(NamedTuple):
    label: str
    backend: str | None = None  # None for Llama 4, whose format is a template in tokcore/data


_MAKERS = {
    "llama-3": _MakerFormat("Meta's Llama 3 encoder", "makers.llama"),
    "llama-4": _MakerFormat("Meta's Llama 4 format"),
    "mistral": _MakerFormat("Mistral's version {} encoder", "makers.mistral"),
}


def own_templates(tokenizer: Tokenizer) -> dict[str, str]:
    """Return the Jinja templates that come with a tokenizer, by name."""
    maker = _maker(tokenizer)
    if maker and not maker.backend:
        file = files("tokcore") / "data" / "llama-4.jinja"
        return {"default": file.read_text(encoding="utf-8")}
    return dict(tokenizer.info.chat_templates)


def _maker(tokenizer: Tokenizer) -> _MakerFormat | None:
    """Return the maker's format, unless a template came with the tokenizer."""
    maker = tokenizer.info.maker
    if maker is None or tokenizer.info.chat_templates:
        return None
    found = _MAKERS[maker.name]
    return found._replace(label=found.label.format(maker.version.removeprefix("v")))


@dataclass(frozen=True)
class ChatFormat:
    """How conversations become text. With no `template`, the maker's encoder writes them."""

    tokenizer: Tokenizer
    label: str
    template: str | None
    maker: _MakerFormat | None = None

    @classmethod
    def choose(cls, tokenizer: Tokenizer, template: str | None, with_tools: bool) -> "ChatFormat":
        """Return the format of `template`, or by default the tokenizer's own.

        `template` is a template's text, or the name of one of the tokenizer's own.
        """
        own, maker = own_templates(tokenizer), _maker(tokenizer)
        if template is not None and not template.strip():
            raise TokcoreError("The template is empty. Write one, or use the tokenizer's own.")
        if template is None and (own or not maker):
            template = "tool_use" if with_tools and "tool_use" in own else "default"
            if template not in own:
                raise TokcoreError(_no_format(tokenizer.name, list(own)))
        name = next((name for name, text in own.items() if template in (name, text)), None)
        if maker and (template is None or name):
            return cls(tokenizer, maker.label, own.get("default"), maker)
        if name:
            label = f"the tokenizer's {'own' if name == 'default' else repr(name)} template"
            return cls(tokenizer, label, own[name])
        return cls(tokenizer, "your template", template)


def _no_format(name: str, templates: list[str]) -> str:
    if templates:
        return f"{name} has no default chat template. Choose one of: {', '.join(templates)}."
    return (
        f"{name} has no chat template, so its chat format is unknown. "
        "Choose a chat model's tokenizer, or give a template of your own."
    )
