"""Each library's pipeline in words, for a tokenizer's card and for comparing two."""

import hashlib
import json
from collections.abc import Hashable
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import orjson
import tokenizers

from tokcore.backends.base import MAX_ID
from tokcore.backends.bounds import steps
from tokcore.backends.config import Json
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Tokenizer
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken

DECODER = "Decoder"
_MODEL_SETTINGS = {
    "BPE": (
        *("unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
        *("continuing_subword_prefix", "end_of_word_suffix"),
    ),
    "WordPiece": ("unk_token", "continuing_subword_prefix", "max_input_chars_per_word"),
    "WordLevel": ("unk_token",),
}
# These move offsets, but never ids or decoded text.
_NO_EFFECT = ("type", "trim_offsets")
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized")

_hashes: WeakKeyDictionary[Tokenizer, str] = WeakKeyDictionary()


class Description(NamedTuple):
    """Every setting that bears on ids or decoded text, with equivalent ones written alike."""

    steps: dict[str, list[Json]]  # by stage
    spells_bytes: bool  # whether it can fall back on single bytes

    @property
    def stages(self) -> dict[str, str]:
        return {stage: _in_words(found) for stage, found in self.steps.items()}


def describe(tokenizer: Tokenizer) -> Description:
    if isinstance(tokenizer, HuggingFace):
        return _of_huggingface(tokenizer)
    if isinstance(tokenizer, SentencePiece):
        return _of_sentencepiece(tokenizer)
    assert isinstance(tokenizer, Tiktoken)
    splitter = {"type": "Split", "pattern": tokenizer.pattern}
    return _description([], [splitter], {"type": "BPE"}, [{"type": "ByteLevel"}], True)


def marks_word_end(tokenizer: Tokenizer) -> bool:
    """As CLIP does, with `</w>`. The mark is a space at the end of a token's bytes."""
    return (
        isinstance(tokenizer, HuggingFace)
        and tokenizer.algorithm == "BPE"
        and bool(tokenizer.native.model.end_of_word_suffix)
    )


def rules(tokenizer: Tokenizer) -> list[tuple[int, Hashable]]:
    """Return each merge or score with its token's id, where the vocabulary alone does not decide.

    A merge is listed with the one before it, so that moving one changes only a few entries.
    """
    if isinstance(tokenizer, SentencePiece):
        return list(enumerate(tokenizer.native.GetScore(list(range(tokenizer.vocab_size)))))
    if not isinstance(tokenizer, HuggingFace) or tokenizer.algorithm not in ("BPE", "Unigram"):
        return []
    model = orjson.loads(tokenizer.native.model.__getstate__())
    if tokenizer.algorithm == "Unigram":
        return [(token_id, score) for token_id, (_, score) in enumerate(model["vocab"])]
    skipped = len(model["continuing_subword_prefix"] or "")
    return [
        (model["vocab"][left + right[skipped:]], (left, right, *before))
        for before, (left, right) in pairwise([["", ""], *model["merges"]])
    ]


def rules_hash(tokenizer: Tokenizer) -> str:
    if tokenizer not in _hashes:
        if isinstance(tokenizer, HuggingFace) and tokenizer.algorithm == "BPE":
            # The library writes the merges last, and a piece's own quotes are escaped.
            data = tokenizer.native.model.__getstate__().rpartition(b'"merges":')[2]
        else:
            data = orjson.dumps([rule for _, rule in rules(tokenizer)])
        _hashes[tokenizer] = "none" if data == b"[]" else f"hash {_hash(data)}"
    return _hashes[tokenizer]


def matching(tokenizer: Tokenizer) -> dict[str, str]:
    """Return how each token is found in a text, for those that the model does not choose."""
    if isinstance(tokenizer, SentencePiece):
        pieces = tokenizer.proto().pieces
        ways = {pieces[0].USER_DEFINED: "as written", pieces[0].UNUSED: "never"}
        return {piece.piece: ways[piece.type] for piece in pieces if piece.type in ways}
    if not isinstance(tokenizer, HuggingFace):
        return {}
    added = tokenizer.added.values()
    # With no normaliser, that flag only says which tokens are looked for first.
    ordered = steps(tokenizer.native.normalizer) or len({t.normalized for t in added}) > 1
    flags = [flag for flag in _MATCHING if ordered or flag != "normalized"]
    return {
        token.content: ", ".join(flag for flag in flags if getattr(token, flag)) or "as written"
        for token in added
    }


def templates(tokenizer: Tokenizer) -> dict[str, str]:
    """Return what the post-processor makes of one text and of a pair, with any type ids."""
    if not isinstance(tokenizer, HuggingFace):
        return {}
    probe = tokenizers.Tokenizer(tokenizers.models.WordLevel({"A": MAX_ID, "B": MAX_ID - 1}, "A"))
    probe.post_processor = tokenizer.native.post_processor
    names = {MAX_ID: "$A", MAX_ID - 1: "$B"}

    def layout(first: str, second: str | None = None) -> str:
        found = probe.encode(first, second)
        return " ".join(
            f"{names.get(token_id, token_id)}{f':{type_id}' if type_id else ''}"
            for token_id, type_id in zip(found.ids, found.type_ids, strict=True)
        )

    return {"Post-processor's templates": f"{layout('A')}; for a pair, {layout('A', 'B')}"}


def _description(
    normaliser: list[Json], splitter: list[Json], model: Json, decoder: list[Json], bytes_: bool
) -> Description:
    stages = {"Normaliser": normaliser, "Pre-tokenizer": splitter, "Model": [model]}
    return Description({**stages, DECODER: decoder}, bytes_)


def _of_huggingface(tokenizer: HuggingFace) -> Description:
    native = tokenizer.native
    if tokenizer.algorithm == "Unigram":  # it shows its settings only in its saved form
        saved = orjson.loads(native.model.__getstate__())
        settings = {"unk_id": saved["unk_id"], "byte_fallback": saved["byte_fallback"] or None}
    else:
        keys = _MODEL_SETTINGS[tokenizer.algorithm]
        settings = {key: getattr(native.model, key) or None for key in keys}
    normalising = steps(native.normalizer)
    for step in normalising:
        if step["type"] == "BertNormalizer" and step["strip_accents"] is None:
            step["strip_accents"] = step["lowercase"]
    # A byte-level decoder ignores its settings.
    decoding = [
        {"type": "ByteLevel"} if step["type"] == "ByteLevel" else step
        for step in steps(native.decoder)
    ]
    if tokenizer.cleans_spaces:
        decoding.append({"type": "transformers' clean_up_tokenization_spaces"})
    return _description(
        normalising,
        steps(native.pre_tokenizer),
        {"type": tokenizer.algorithm, **settings},
        decoding,
        tokenizer.byte_level
        or bool(settings.get("byte_fallback"))
        or any(step["type"] == "ByteFallback" for step in decoding),
    )


def _of_sentencepiece(tokenizer: SentencePiece) -> Description:
    proto = tokenizer.proto()
    spec, trainer = proto.normalizer_spec, proto.trainer_spec

    def charsmap(rules: Any) -> Json:
        return {"precompiled_charsmap": rules.precompiled_charsmap.hex() or None}

    normaliser = {"remove_extra_whitespaces": spec.remove_extra_whitespaces, **charsmap(spec)}
    marking = {
        "add_dummy_prefix": spec.add_dummy_prefix,
        "escape_whitespaces": spec.escape_whitespaces,
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix or None,
    }
    return _description(
        [{"type": spec.name, **normaliser}],
        [{"type": "Metaspace", **marking}],
        {"type": tokenizer.algorithm, "byte_fallback": trainer.byte_fallback or None},
        [{"type": "Metaspace", **charsmap(proto.denormalizer_spec)}],
        trainer.byte_fallback,
    )


def _in_words(steps: list[Json]) -> str:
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
