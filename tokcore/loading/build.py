"""From a tokenizer's files to a tokenizer. Formats are told apart by content, not by name."""

import hashlib
import re
from dataclasses import replace

from tokcore.backends.config import CONFIG_FILES, Config
from tokcore.backends.info import Info, Tokenizer
from tokcore.backends.tiktoken import llama, openai, tekken
from tokcore.backends.tiktoken.tokenizer import Tiktoken, parse_ranks
from tokcore.errors import LoadError, library_errors
from tokcore.loading import openai_files
from tokcore.loading.source import Source

PATTERN_NAMES = (*openai.RANK_FILES, *llama.RANK_FILES)

_RANK_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*[A-Za-z0-9+/]+=*[ \t]+\d+[ \t]*(?:[\r\n]|$)")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*["}]')
# Texts on which AutoTokenizer's rebuilt pipelines are known to part from the file's.
_AUTO_PROBES = ("    1", "Steps:\n\n1. Go", " a  b ", "12345 naïve 猫\n")


def build(source: Source) -> Tokenizer:
    info = Info(source.name, source.origin, source.revision, source.fingerprint, source.notes)
    info = replace(info, paths=source.paths)
    if source.kind == "openai":
        return openai_files.load(source.origin, info)
    if source.kind == "embedded" and source.origin in llama.RANK_FILES:
        return llama.load(source.origin, info)
    advice = "Check that the files are whole and are a tokenizer's."
    with library_errors(f"{source.name} cannot be read as a tokenizer", advice, LoadError):
        return _from_files(source, source.read(), info)


def _from_files(source: Source, files: dict[str, bytes], info: Info) -> Tokenizer:
    vocabulary = [name for name in files if name not in CONFIG_FILES]
    if not vocabulary:
        raise LoadError(
            f"{source.name} is a configuration file, not a vocabulary. Name its folder instead.",
            "no-tokenizer",
        )
    config = Config.read(files)
    name, data = vocabulary[0], files[vocabulary[0]]
    if data.startswith(b"version https://git-lfs"):
        raise LoadError(f"{name} is a Git LFS pointer, not the file. Run `git lfs pull`.")
    if source.auto:
        return _as_transformers_does(source, files, config, info)
    if name in ("vocab.json", "vocab.txt"):
        if config.needs_code:
            raise _needs_code(source)
        return _convert(source, files, config, info)
    if _JSON_START.match(data):
        if b'"default_num_special_tokens"' in data:
            return tekken.load(data, info)
        from tokcore.backends.huggingface import tokenizer as huggingface

        return huggingface.from_json(data, config, info)
    if _RANK_LINE.match(data):
        return _from_rank_file(data, source, info)
    if not data.startswith(b"\n"):  # a SentencePiece model opens with its first piece, field 1
        raise LoadError(
            f"{name} is not a tokenizer. Give a tokenizer.json, a SentencePiece model, "
            "a tiktoken rank file, a tekken.json, vocab.txt, or vocab.json with merges.txt.",
            "no-tokenizer",
        )
    if config.needs_code:
        note = (
            "This repo needs its own code, which is never run. This is its SentencePiece file, "
            "so the repo's own added tokens may be missing."
        )
        info = replace(info, notes=(*info.notes, note))
    elif "tokenizer_class" in config.tokenizer or "model_type" in config.model:
        return _convert(source, files, config, info)
    from tokcore.backends.sentencepiece.tokenizer import SentencePiece

    return SentencePiece(data, config, info)


def _convert(source: Source, files: dict[str, bytes], config: Config, info: Info) -> Tokenizer:
    from tokcore.backends.huggingface import transformers

    return transformers.load(files, config, source.origin, info, source.auto)


def _needs_code(source: Source) -> LoadError:
    return LoadError(
        f"transformers would run code from {source.origin} to read it, and tokcore never does. "
        "Name its tokenizer.json or .model file instead, without auto:."
    )


def _as_transformers_does(
    source: Source, files: dict[str, bytes], config: Config, info: Info
) -> Tokenizer:
    if config.needs_code:
        raise _needs_code(source)
    tokenizer = _convert(source, files, config, info)
    if "tokenizer.json" in files:
        from tokcore.backends.huggingface import tokenizer as huggingface

        own = huggingface.from_json(files["tokenizer.json"], config, info)
        if probe := next((p for p in _AUTO_PROBES if own.encode(p) != tokenizer.encode(p)), None):
            note = f"AutoTokenizer gives other ids than this tokenizer.json does, as on {probe!r}."
            tokenizer.info = replace(tokenizer.info, notes=(*tokenizer.info.notes, note))
    return tokenizer


def _from_rank_file(data: bytes, source: Source, info: Info) -> Tokenizer:
    ranks = parse_ranks(data)
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    digest = hashlib.sha256(b"".join(line + b"\n" for line in lines if line.strip())).hexdigest()
    hashes = {name: file.sha256 for name, file in openai.RANK_FILES.items()} | llama.RANK_FILES
    known = next((name for name, expected in hashes.items() if expected == digest), None)
    if known and source.pattern in (None, known):
        if known in llama.RANK_FILES:
            return llama.load(known, info)
        file = openai.RANK_FILES[known]
        return Tiktoken.from_ranks(ranks, file.pattern, file.special, openai.ROLES, info)
    chosen = source.pattern or ""
    if chosen.startswith("regex:"):
        pattern = chosen.removeprefix("regex:")
    elif chosen in openai.RANK_FILES:
        pattern = openai.RANK_FILES[chosen].pattern
    elif chosen in llama.RANK_FILES:
        pattern = llama.pattern(chosen)
    else:
        raise LoadError(
            f"{source.name} is a rank file, which holds no split pattern. Name one: add "
            f"#cl100k_base to its name, or choose it beside the upload. The patterns are "
            f"{', '.join(PATTERN_NAMES)}, or regex: followed by your own."
        )
    note = "A rank file holds no special tokens, so this tokenizer has none."
    return Tiktoken.from_ranks(ranks, pattern, {}, {}, replace(info, notes=(*info.notes, note)))
