"""A pipeline's settings, with equivalent ones written alike."""

from collections.abc import Hashable
from functools import partial
from itertools import pairwise

import tokenizers

from tokcore.backends.config import Json
from tokcore.backends.description import Description
from tokcore.backends.huggingface.pipeline import Pipeline, types
from tokcore.tokens import MAX_ID

_MODEL_SETTINGS = {
    "BPE": (
        *("unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
        *("continuing_subword_prefix", "end_of_word_suffix"),
    ),
    "WordPiece": ("unk_token", "continuing_subword_prefix", "max_input_chars_per_word"),
    "WordLevel": ("unk_token",),
}
_MATCHING = ("single_word", "lstrip", "rstrip", "normalized")


def describe(pipeline: Pipeline, cleans_spaces: bool) -> Description:
    if pipeline.algorithm == "Unigram":
        saved = pipeline.saved_model()
        settings = {"unk_id": saved["unk_id"], "byte_fallback": saved["byte_fallback"] or None}
    else:
        keys = _MODEL_SETTINGS[pipeline.algorithm]
        settings = {key: getattr(pipeline.model, key) or None for key in keys}
    decoders = list(map(_decoder, pipeline.decoders))
    if cleans_spaces:
        decoders.append({"type": "transformers' clean_up_tokenization_spaces"})
    has_fallback = bool(settings.get("byte_fallback")) or "ByteFallback" in types(decoders)
    return Description(
        list(map(_normaliser, pipeline.normalisers)),
        pipeline.splitters,
        {"type": pipeline.algorithm, **settings},
        decoders,
        pipeline.byte_level or has_fallback,
        _matching(pipeline),
        _templates(pipeline),
        partial(_rules, pipeline),
        partial(_saved_rules, pipeline),
    )


def _normaliser(step: Json) -> Json:
    if step["type"] == "BertNormalizer" and step["strip_accents"] is None:
        return step | {"strip_accents": step["lowercase"]}
    return step


def _decoder(step: Json) -> Json:
    """A byte-level decoder ignores its settings."""
    return {"type": "ByteLevel"} if step["type"] == "ByteLevel" else step


def _matching(pipeline: Pipeline) -> dict[str, str]:
    added = pipeline.added.values()
    # With no normaliser, that flag only says which tokens are looked for first.
    ordered = pipeline.normalisers or len({token.normalized for token in added}) > 1
    flags = [flag for flag in _MATCHING if ordered or flag != "normalized"]
    return {
        token.content: ", ".join(flag for flag in flags if getattr(token, flag)) or "as written"
        for token in added
    }


def _templates(pipeline: Pipeline) -> str:
    """Run the post-processor on two stand-in texts, so that its kinds can be compared."""
    probe = tokenizers.Tokenizer(tokenizers.models.WordLevel({"A": MAX_ID, "B": MAX_ID - 1}, "A"))
    probe.post_processor = pipeline.native.post_processor
    names = {MAX_ID: "$A", MAX_ID - 1: "$B"}

    def layout(first: str, second: str | None = None) -> str:
        found = probe.encode(first, second)
        return " ".join(
            f"{names.get(token_id, token_id)}{f':{type_id}' if type_id else ''}"
            for token_id, type_id in zip(found.ids, found.type_ids, strict=True)
        )

    return f"{layout('A')}; for a pair, {layout('A', 'B')}"


def _rules(pipeline: Pipeline) -> list[tuple[int, Hashable]]:
    """A merge is listed with the one before it, so that moving one changes only a few entries."""
    if pipeline.algorithm not in ("BPE", "Unigram"):
        return []
    model = pipeline.saved_model()
    if pipeline.algorithm == "Unigram":
        return [(token_id, score) for token_id, (_, score) in enumerate(model["vocab"])]
    skipped = len(model["continuing_subword_prefix"] or "")
    return [
        (model["vocab"][left + right[skipped:]], (left, right, *before))
        for before, (left, right) in pairwise([["", ""], *model["merges"]])
    ]


def _saved_rules(pipeline: Pipeline) -> bytes:
    if pipeline.algorithm != "BPE":
        return " ".join(repr(score) for _, score in _rules(pipeline)).encode()
    # The library writes the merges last, and a piece's own quotes are escaped.
    return bytes(pipeline.model.__getstate__().rpartition(b'"merges":')[2])
