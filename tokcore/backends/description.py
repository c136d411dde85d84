"""Each library's pipeline in words, for a tokenizer's card and for comparing two."""

import hashlib
import json
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tokcore.backends.config import Json
from tokcore.backends.huggingface import HuggingFace
from tokcore.backends.sentencepiece import SentencePiece
from tokcore.backends.structure import steps
from tokcore.backends.tiktoken import Tiktoken
from tokcore.tokenizer import Tokenizer

_MODEL_SETTINGS = {
    "BPE": (
        "byte_fallback",
        "ignore_merges",
        "fuse_unk",
        "continuing_subword_prefix",
        "end_of_word_suffix",
    ),
    "WordPiece": ("continuing_subword_prefix", "max_input_chars_per_word"),
}
# These move offsets, but never ids or decoded text.
_NO_EFFECT = ("type", "trim_offsets")
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized")

_rules: WeakKeyDictionary[Tokenizer, str] = WeakKeyDictionary()


class Description(NamedTuple):
    stages: dict[str, str]
    spells_bytes: bool  # whether it can fall back on single bytes


def describe(tokenizer: Tokenizer) -> Description:
    if isinstance(tokenizer, HuggingFace):
        return _of_huggingface(tokenizer)
    if isinstance(tokenizer, SentencePiece):
        return _of_sentencepiece(tokenizer)
    assert isinstance(tokenizer, Tiktoken)
    return _description("none", f"Split(pattern={tokenizer.pattern})", "BPE", "ByteLevel", True)


def marks_word_end(tokenizer: Tokenizer) -> bool:
    """As CLIP does, with `</w>`. The mark is a space at the end of a token's bytes."""
    return (
        isinstance(tokenizer, HuggingFace)
        and tokenizer.algorithm == "BPE"
        and bool(tokenizer.native.model.end_of_word_suffix)
    )


def rules(tokenizer: Tokenizer) -> str:
    """A hash of the merges or scores, where the vocabulary alone does not decide the splits."""
    if tokenizer not in _rules:
        count, data = _listed_rules(tokenizer)
        _rules[tokenizer] = f"{count:,}, with hash {_hash(data)}" if count else "none"
    return _rules[tokenizer]


def _listed_rules(tokenizer: Tokenizer) -> tuple[int, bytes]:
    found: list[Any] = []
    if isinstance(tokenizer, SentencePiece):
        found = tokenizer.native.GetScore(list(range(tokenizer.vocab_size)))
    elif isinstance(tokenizer, HuggingFace) and tokenizer.algorithm == "Unigram":
        model = json.loads(tokenizer.native.model.__getstate__())
        found = [f"{score:.6g}" for _, score in model["vocab"]]
    elif isinstance(tokenizer, HuggingFace) and tokenizer.algorithm == "BPE":
        # The library writes the merges last, and a piece's own quotes are escaped.
        merges = tokenizer.native.model.__getstate__().rpartition(b'"merges":')[2][:-1]
        return len(json.loads(merges)), merges
    return len(found), json.dumps(found).encode()


def matching(tokenizer: Tokenizer) -> dict[str, str]:
    """How each added token is found in a text, where the library has a choice."""
    added = tokenizer.added.values() if isinstance(tokenizer, HuggingFace) else ()
    return {
        token.content: ", ".join(flag for flag in _MATCHING if getattr(token, flag)) or "as written"
        for token in added
    }


def _description(
    normaliser: str, splitter: str, model: str, decoder: str, bytes_: bool
) -> Description:
    stages = {"Normaliser": normaliser, "Pre-tokenizer": splitter, "Model": model}
    return Description({**stages, "Decoder": decoder}, bytes_)


def _of_huggingface(tokenizer: HuggingFace) -> Description:
    native = tokenizer.native
    keys = _MODEL_SETTINGS.get(tokenizer.algorithm, ())
    settings = {key: value for key in keys if (value := getattr(native.model, key))}
    # A byte-level decoder ignores its settings.
    decoding = [
        {"type": "ByteLevel"} if step["type"] == "ByteLevel" else step
        for step in steps(native.decoder)
    ]
    return _description(
        _steps(steps(native.normalizer)),
        _steps(steps(native.pre_tokenizer)),
        _steps([{"type": tokenizer.algorithm, **settings}]),
        _steps(decoding),
        tokenizer.byte_level
        or "byte_fallback" in settings
        or any(step["type"] == "ByteFallback" for step in decoding),
    )


def _of_sentencepiece(tokenizer: SentencePiece) -> Description:
    proto = tokenizer.proto()
    spec, fallback = proto.normalizer_spec, proto.trainer_spec.byte_fallback
    normaliser = {"type": spec.name, "remove_extra_whitespaces": spec.remove_extra_whitespaces}
    if spec.precompiled_charsmap:
        normaliser["precompiled_charsmap"] = spec.precompiled_charsmap.hex()
    return _description(
        _steps([normaliser]),
        _steps([{"type": "Metaspace", "add_dummy_prefix": spec.add_dummy_prefix}]),
        _steps([{"type": tokenizer.algorithm, "byte_fallback": fallback}]),
        "Metaspace",
        fallback,
    )


def _steps(steps: list[Json]) -> str:
    described = []
    for step in steps:
        settings = ", ".join(
            f"{key}={_setting(key, value)}"
            for key, value in step.items()
            if key not in _NO_EFFECT and value is not None
        )
        described.append(f"{step['type']}({settings})" if settings else step["type"])
    return " → ".join(described) or "none"


def _setting(key: str, value: object) -> str:
    if key == "precompiled_charsmap":
        return f"hash {_hash(str(value).encode())}"
    return json.dumps(value, ensure_ascii=False)


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
