"""A SentencePiece model: on its own library, unless a configuration says how to convert it."""

import hashlib
import re
from dataclasses import replace

from tokcore.backends.base import Tokenizer
from tokcore.backends.info import Maker
from tokcore.loading.formats.format import Contents, Format

_MISTRAL_V1 = "dadfd56d766715c61d2ef780a525ab43b8e6da4de6865bda3d95fdef5e134055"  # its SHA-256


def _build(contents: Contents) -> Tokenizer:
    config, info = contents.config, contents.info
    if config.needs_code:
        info = info.noting(
            "This repo needs its own code, which is never run. This is its SentencePiece file, "
            "so the repo's own added tokens may be missing."
        )
    elif "tokenizer_class" in config.tokenizer or "model_type" in config.model:
        return contents.through_transformers()
    from tokcore.backends.sentencepiece.tokenizer import SentencePiece

    return SentencePiece(contents.data, config, replace(info, maker=_maker(contents)))


def _maker(contents: Contents) -> Maker | None:
    """Mistral puts a file's version at the end of its name, but the first often goes without."""
    if hashlib.sha256(contents.data).hexdigest() == _MISTRAL_V1:
        return Maker("mistral", "v1")
    suffix = re.search(r"\.model\.(v\d+)(?:m\d+)?$", next(iter(contents.files)))
    return Maker("mistral", suffix[1]) if suffix else None


FORMAT = Format(
    "a SentencePiece .model",
    preference=4,
    layouts=(("*.model",), ("tokenizer.model*",), ("*.spm",)),
    recognises=lambda name, data: data.startswith(b"\n"),  # it opens with field 1, its first piece
    build=_build,
)
