"""From a tokenizer's files to a tokenizer."""

from dataclasses import replace

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config, is_config
from tokcore.backends.info import Info
from tokcore.backends.tiktoken import llama
from tokcore.errors import LoadError, library_errors
from tokcore.loading import openai_files
from tokcore.loading.disagreements import disagreements
from tokcore.loading.formats import format_of, gguf, tokenizer_json
from tokcore.loading.formats.format import Contents
from tokcore.loading.source import Source

# Texts on which AutoTokenizer's rebuilt pipelines are known to part from the file's.
_AUTO_PROBES = ("    1", "Steps:\n\n1. Go", " a  b ", "12345 naïve 猫\n")


def build(source: Source) -> Tokenizer:
    info = Info(source.name, source.origin, source.revision, source.fingerprint, source.notes)
    info = replace(info, paths=source.paths)
    if source.kind == "openai":
        return openai_files.load(source.origin, info)
    if source.kind == "embedded" and source.origin in llama.RANK_FILES:
        return llama.load(source.origin, Config(), info)
    advice = "Check that the files are whole and are a tokenizer's."
    with library_errors(f"{source.name} cannot be read as a tokenizer", advice, LoadError):
        files = source.read()
        name = next((name for name in files if not is_config(name)), None)
        if name is None:
            raise LoadError(
                f"{source.name} is a configuration file, not a vocabulary. "
                "Name its folder instead.",
                "no-tokenizer",
            )
        contents = Contents(source, files, files[name], Config.read(files), info)
        if contents.data.startswith(b"version https://git-lfs"):
            raise LoadError(f"{name} is a Git LFS pointer, not the file. Run `git lfs pull`.")
        if source.auto and gguf.FORMAT.recognises(name, contents.data):
            raise LoadError("A GGUF file is read as llama.cpp reads it. Name it without auto:.")
        builder = _as_transformers_does if source.auto else format_of(name, contents.data).build
        tokenizer = builder(contents)
        tokenizer.info = tokenizer.info.noting(*disagreements(tokenizer, contents.config))
        return tokenizer


def _as_transformers_does(contents: Contents) -> Tokenizer:
    tokenizer = contents.through_transformers()
    if "tokenizer.json" in contents.files:
        own = tokenizer_json.FORMAT.build(contents)
        if probe := next((p for p in _AUTO_PROBES if own.encode(p) != tokenizer.encode(p)), None):
            note = f"AutoTokenizer gives other ids than this tokenizer.json does, as on {probe!r}."
            tokenizer.info = tokenizer.info.noting(note)
    return tokenizer
