"""Llama 3 and Llama 4, from Meta's `llama-models` package."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from tokcore.backends.config import Config
from tokcore.backends.info import Info, Maker
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.errors import LoadError

# The SHA-256 of each `tokenizer.model`, by which a user's own copy is recognised.
RANK_FILES = {
    "llama-3": "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
    "llama-4": "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
}
_ROLES = {
    "llama-3": {"pad": "<|finetune_right_pad_id|>"},
    "llama-4": {"pad": "<|finetune_right_pad|>"},
}


def _module(name: str) -> Any:
    try:
        return import_module(f"llama_models.{name.replace('-', '')}.tokenizer")
    except ModuleNotFoundError:
        raise LoadError(
            f"{name} needs Meta's llama-models package. Install it: pip install llama-models",
            "not-found",
        ) from None


def pattern(name: str) -> str:
    maker = _module(name).Tokenizer
    return str(maker.pat_str if name == "llama-3" else maker.O200K_PATTERN)


def load(name: str, config: Config, info: Info) -> Tiktoken:
    module = _module(name)
    # Not `get_instance`, whose global would keep it in memory after a cache lets go.
    maker = module.Tokenizer(Path(module.__file__).with_name("tokenizer.model"))
    roles = {"bos": "<|begin_of_text|>", "eos": "<|end_of_text|>", **_ROLES[name]}
    info = replace(info, stop_ids=tuple(maker.stop_tokens), maker=Maker(name))
    own = Tiktoken(maker.model, roles, config, info)
    if not config.added_tokens:
        return own
    return Tiktoken.from_ranks(dict(own.ranks), own.pattern, own.special, roles, config, info)
