"""llama.cpp's model file. Only its header is ever read, since weights make up the rest."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from tokcore.backends.base import Tokenizer
from tokcore.backends.gguf.header import MAGIC, Header, Read, parse_header, read_header
from tokcore.backends.gguf.vocabulary import GgufVocabulary, unmatched
from tokcore.errors import LoadError, library_errors
from tokcore.loading.formats.format import Contents, Format
from tokcore.loading.source import Excerpt

_USUAL_QUANTISATION = "Q4_K_M"
# Projectors, importance matrices, and shards after the first.
_WITHOUT_TOKENIZER = re.compile(
    r"mmproj|(^|[./])imatrix[^/-]*$|-(?!00001)\d{5}-of-\d{5}\.gguf$", re.I
)
# Only later builds of llama.cpp read these, as they do a scheme for prepending spaces.
_CASING = ("normalizer.lowercase", "normalizer.strip_accents")


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def models(names: Iterable[str]) -> list[str]:
    """Return the files that should hold a tokenizer, the most usual first."""
    found = (name for name in names if is_gguf(name) and not _WITHOUT_TOKENIZER.search(name))
    return sorted(found, key=lambda name: (not is_quantised_as(name, _USUAL_QUANTISATION), name))


def is_quantised_as(name: str, quantisation: str) -> bool:
    return bool(re.search(rf"(^|[-./]){re.escape(quantisation)}[-./]", name, re.I))


def choice_notes(chosen: str, names: Collection[str], spelled: str) -> tuple[str, ...]:
    """Say which of several files was read. `spelled` comes before a file's name to name it."""
    count = sum(map(is_gguf, names))
    if not is_gguf(chosen) or count < 2:
        return ()
    return (f"Of its {count} GGUF files, this is {chosen}. For another, write {spelled}FILE.",)


def header(read: Read, name: str) -> bytes:
    with library_errors(f"{name} cannot be read as GGUF", "Check that it is whole.", LoadError):
        return read_header(read).data


def without_weights(file: Path | bytes, name: str) -> Path | bytes | Excerpt:
    """Return a GGUF file's header, and any other file as it is."""
    if isinstance(file, bytes):
        is_model = file.startswith(MAGIC)
        return header(lambda start, size: file[start : start + size], name) if is_model else file
    with file.open("rb") as opened:
        if opened.read(len(MAGIC)) != MAGIC:
            return file
        opened.seek(0)
        return Excerpt(file, len(header(lambda _, size: opened.read(size), name)))


def _build(contents: Contents) -> Tokenizer:
    parsed, info = parse_header(contents.data), contents.info
    match model := _model(parsed, info.name):
        case "gpt2":
            from tokcore.backends.gguf.bpe import GgufByteLevel

            return GgufByteLevel(GgufVocabulary(parsed), info)
        case "gemma4":
            from tokcore.backends.gguf.bpe import GgufGemma

            return GgufGemma(GgufVocabulary(parsed), info)
        case "llama":
            from tokcore.backends.gguf.sentencepiece import GgufSentencePiece

            return GgufSentencePiece(GgufVocabulary(parsed), info)
        case "bert":
            from tokcore.backends.gguf.wordpiece import GgufWordPiece

            return GgufWordPiece(GgufVocabulary(parsed), info)
    raise unmatched(info.name, "model", model)


def _model(parsed: Header, name: str) -> str:
    """Return the kind of tokenizer, unless a setting asks for more than is matched here."""
    model = parsed.get("tokenizer.ggml.model", str)
    if model in (None, "none", "no_vocab"):
        advice = (
            "Name the first shard." if parsed.get("split.no", int) else "Name the model's file."
        )
        raise LoadError(
            f"{name} is a GGUF file with no tokenizer, as projectors, adapters and later shards "
            f"are. {advice}",
            "no-tokenizer",
        )
    for key, value in parsed.values.items():
        setting = key.removeprefix("tokenizer.ggml.")
        is_casing = model == "bert" and setting in _CASING and value is False
        if is_casing or (setting.endswith("prepend_scheme") and value in ("first", "always")):
            raise unmatched(name, setting, value)
    return model


FORMAT = Format(
    "a .gguf file",
    preference=6,
    layouts=(("*.gguf",),),
    recognises=lambda name, data: data.startswith(MAGIC),
    build=_build,
    best_first=models,
    self_contained=True,
)
