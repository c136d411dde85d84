"""A tokenizer.json, read with the configuration beside it."""

from codecs import BOM_UTF8

import tokenizers

from tokcore.backends.config import Config, Json, content
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Info

_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def from_json(data: bytes, config: Config, info: Info) -> HuggingFace:
    """Return the tokenizer, with the added tokens and BOS/EOS settings of its configuration."""
    native = tokenizers.Tokenizer.from_buffer(data.removeprefix(BOM_UTF8))
    notes = config.new_token_notes(lambda text: native.token_to_id(text) is not None)
    _add_configured_tokens(native, config)
    tokenizer = HuggingFace(native, config, info.noting(*notes))
    prefix, suffix = config.wrap([*tokenizer.prefix], [*tokenizer.suffix], tokenizer.info)
    tokenizer.prefix, tokenizer.suffix = tuple(prefix), tuple(suffix)
    return tokenizer


def _add_configured_tokens(native: tokenizers.Tokenizer, config: Config) -> None:
    present = {token.content: token for token in native.get_added_tokens_decoder().values()}
    named = {content(token): token for token in config.special_tokens()}
    wanted = []
    for token in [*config.added_tokens.values(), *named.values()]:
        text = content(token) or ""
        flags = {
            key: token[key] for key in _TOKEN_FLAGS if isinstance(token, dict) and key in token
        }
        if text in named:
            flags["special"] = True
        known = present.get(text)
        is_declared = token is not named.get(text) and len(flags) > 1
        if text and (known is None or (is_declared and _differs(known, flags))):
            present[text] = tokenizers.AddedToken(text, **flags)
            wanted.append(present[text])
    native.add_tokens(wanted)


def _differs(token: tokenizers.AddedToken, flags: Json) -> bool:
    return any(getattr(token, key) != value for key, value in flags.items())
