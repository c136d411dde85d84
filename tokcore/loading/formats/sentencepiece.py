"""A SentencePiece model: on its own library, unless a configuration says how to convert it."""

from tokcore.backends.base import Tokenizer
from tokcore.loading.formats.format import Contents, Format


def _build(contents: Contents) -> Tokenizer:
    config, info = contents.config, contents.info
    if config.needs_code:
        info = contents.noting(
            "This repo needs its own code, which is never run. This is its SentencePiece file, "
            "so the repo's own added tokens may be missing."
        )
    elif "tokenizer_class" in config.tokenizer or "model_type" in config.model:
        return contents.through_transformers()
    from tokcore.backends.sentencepiece.tokenizer import SentencePiece

    return SentencePiece(contents.data, config, info)


FORMAT = Format(
    "a SentencePiece .model",
    preference=4,
    layouts=(("*.model",), ("tokenizer.model*",), ("*.spm",)),
    recognises=lambda name, data: data.startswith(b"\n"),  # it opens with field 1, its first piece
    build=_build,
)
