"""What a model's file says: its settings, which shortcuts are safe, and its tokenizer.json."""

from base64 import b64encode
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from tokcore.backends.algorithms import every_split
from tokcore.backends.config import Json
from tokcore.backends.cuts import Cut, spanned
from tokcore.backends.description import Description
from tokcore.backends.traits import Bpe, BpeFile, Traits

ALGORITHMS = {1: "Unigram", 2: "BPE", 3: "WordLevel", 4: "Character"}
# The schema's numbers for the types of piece.
NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)

ModelProto = Any  # protobuf makes the class at run time


def describe(model: ModelProto) -> Description:
    spec, trainer = model.normalizer_spec, model.trainer_spec

    unscored = (UNKNOWN, CONTROL, BYTE)

    def charsmap(rules: Any) -> Json:
        return {"precompiled_charsmap": rules.precompiled_charsmap.hex() or None}

    def scores() -> list[float]:
        # A control token's or a byte's score decides nothing.
        return [0 if piece.type in unscored else piece.score for piece in model.pieces]

    normaliser = {"remove_extra_whitespaces": spec.remove_extra_whitespaces, **charsmap(spec)}
    marking = {
        "add_dummy_prefix": spec.add_dummy_prefix,
        "escape_whitespaces": spec.escape_whitespaces,
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix or None,
    }
    ways = {USER_DEFINED: "as written", UNUSED: "never"}
    return Description(
        [{"type": spec.name, **normaliser}],
        [{"type": "Metaspace", **marking}],
        {"type": ALGORITHMS[trainer.model_type], "byte_fallback": trainer.byte_fallback or None},
        [{"type": "Metaspace", **charsmap(model.denormalizer_spec)}],
        trainer.byte_fallback,
        {piece.piece: ways[piece.type] for piece in model.pieces if piece.type in ways},
        rules=lambda: list(enumerate(scores())),
        saved_rules=lambda: repr(scores()).encode(),
    )


def traits(model: ModelProto) -> Traits:
    trainer, normaliser = model.trainer_spec, model.normalizer_spec
    typed = (UNKNOWN, CONTROL, USER_DEFINED)
    plain = Traits(tuple(piece.piece for piece in model.pieces if piece.type in typed))
    # Unigram adds up rounded scores from the text's start, so a cut can tip a tie.
    if trainer.model_type != trainer.BPE:
        return plain
    pieces = [piece.piece for piece in model.pieces]
    if (
        not trainer.byte_fallback
        or trainer.treat_whitespace_as_suffix
        or normaliser.precompiled_charsmap
        or normaliser.remove_extra_whitespaces
        or not normaliser.escape_whitespaces
    ):
        spaces: frozenset[Cut] = frozenset({"space"})
        return replace(plain, seams=spaces - spanned(pieces), reads_whole=True)
    shortcut = Bpe(partial(_engine_file, model))
    return plain.with_byte_fallback(pieces, normaliser.add_dummy_prefix, shortcut)


def _engine_file(model: ModelProto) -> BpeFile:
    """Of merges with equal scores SentencePiece takes the leftmost, and an engine the longest.

    So only runs of spaces may tie, and those are tried.
    """
    merged = [p for p in model.pieces if p.type == NORMAL and len(p.piece) > 1]
    scores = Counter(piece.score for piece in merged)
    ties = any(scores[piece.score] > 1 and piece.piece.strip("▁") for piece in merged)
    if ties or any(piece.type == UNUSED for piece in model.pieces):
        raise ValueError("its merges have no single order")
    runs = [f"a{' ' * length}a" for length in range(130)]
    return BpeFile("sentencepiece", model.SerializeToString(), probes=runs)


def as_tokenizer_json(model: ModelProto) -> Json:
    """Return a BPE model's steps and merges. Of tied pieces, the longest is merged first."""
    spec = model.normalizer_spec
    normalisers: list[Json] = []
    decoders = [_replace("String", "▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if spec.precompiled_charsmap:
        charsmap = b64encode(spec.precompiled_charsmap).decode()
        normalisers.append({"type": "Precompiled", "precompiled_charsmap": charsmap})
    if spec.remove_extra_whitespaces:
        normalisers += [_replace("Regex", r"\A +| +\z", ""), _replace("Regex", " {2,}", " ")]
    if spec.add_dummy_prefix:
        normalisers.append({"type": "Prepend", "prepend": "▁"})
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    normalisers.append(_replace("String", " ", "▁"))
    scores = {piece.piece: piece.score for piece in model.pieces if piece.type == NORMAL}
    ranked = sorted(scores, key=lambda piece: (-scores[piece], -len(piece)))
    return {
        "normalizer": {"type": "Sequence", "normalizers": normalisers},
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": {
            "type": "BPE",
            "unk_token": next(piece.piece for piece in model.pieces if piece.type == UNKNOWN),
            "fuse_unk": True,
            "byte_fallback": model.trainer_spec.byte_fallback,
            "vocab": {piece.piece: token_id for token_id, piece in enumerate(model.pieces)},
            "merges": every_split(ranked, scores),
        },
    }


def _replace(kind: str, pattern: str, content: str) -> Json:
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}
