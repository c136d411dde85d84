"""Mistral's `tekken.json`, read without importing mistral-common, which is slow to start."""

import json
from binascii import a2b_base64
from dataclasses import replace

from tokcore.backends.base import Tokenizer
from tokcore.backends.info import Maker
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.loading.formats.format import JSON_START, Contents, Format

# Files up to version 7 leave their special tokens out; these are the ones they mean.
_IMPLIED_SPECIAL = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)
_ROLES = {"bos": "<s>", "eos": "</s>", "pad": "<pad>"}


def _build(contents: Contents) -> Tokenizer:
    """Special tokens take the lowest ids, and every rank moves up to make room."""
    spec = json.loads(contents.data)
    config = spec["config"]
    reserved = config["default_num_special_tokens"]
    named = [token["token_str"] for token in spec.get("special_tokens") or []]
    named = named or _IMPLIED_SPECIAL.split()
    if not len(named) <= reserved <= len(spec["vocab"]):
        raise ValueError("its number of special tokens does not fit its vocabulary")
    pieces = [*named, *(f"<SPECIAL_{i}>" for i in range(len(named), reserved))]
    ranks = {
        a2b_base64(token["token_bytes"]): token["rank"] + reserved
        for token in spec["vocab"][: config["default_vocab_size"] - reserved]
    }
    special = {piece: i for i, piece in enumerate(pieces)}
    maker = Maker("mistral", str(config.get("version")), spec.get("model_settings_builder"))
    info = replace(contents.info, maker=maker if "version" in config else None)
    # A configuration may name a spare token, but the file has the last word on its own.
    declared = contents.config.added_tokens
    spare = {str(i): token for i, token in declared.items() if i >= len(named)}
    settings = contents.config.tokenizer | {"added_tokens_decoder": spare}
    beside = replace(contents.config, tokenizer=settings)
    return Tiktoken.from_ranks(ranks, config["pattern"], special, _ROLES, beside, info)


def _recognises(name: str, data: bytes) -> bool:
    return bool(JSON_START.match(data)) and b'"default_num_special_tokens"' in data


FORMAT = Format("tekken.json", 2, (("tekken.json",),), _recognises, _build)
