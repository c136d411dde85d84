"""Each feature as a Python call, a command and a script."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import tokcore
from benchmarks.features.inputs import BERT, FORMATS, GPT2, ROBERTA, SMOLLM, WORDS, XLMR, Size

COMPARED = (GPT2, BERT, XLMR)
QUERY = "ing"
_loaded = cache(tokcore.load)


class Case(NamedTuple):
    python: Callable[[], object]
    command: tuple[str, ...]
    script: tuple[str, ...]


def cases(folder: Path, size: Size) -> dict[str, Case]:
    text, ids, chat, lines = (
        str(folder / name) for name in ("text.txt", "ids.json", "chat.json", "corpus.jsonl")
    )
    gpt2, words = _loaded(GPT2), size.vocabulary
    as_json = ("--format", "json")

    def read(path: str = text) -> str:
        return Path(path).read_bytes().decode()

    def corpus(path: str) -> Case:
        command = ("stats", "-t", GPT2, path, *as_json)
        return Case(partial(tokcore.stats, [gpt2], path), command, ("corpus", GPT2, path))

    return {
        "load": Case(
            lambda: tokcore.load(words).encode("Hello"),
            ("count", "-t", words, "Hello"),
            ("load", words),
        ),
        "count": Case(
            lambda: len(gpt2.encode(read())),
            ("count", "-t", GPT2, "-f", text),
            ("count", GPT2, text),
        ),
        "encode": Case(
            lambda: gpt2.tokenize(read()).tokens,
            ("encode", "-t", GPT2, "-f", text, *as_json),
            ("encode", GPT2, text),
        ),
        "decode": Case(
            lambda: tokcore.decode(gpt2, read(ids)).text,
            ("decode", "-t", GPT2, "-f", ids),
            ("decode", GPT2, ids),
        ),
        "explain": Case(
            lambda: tokcore.explain(_loaded(BERT), read()).rows(),
            ("encode", "-t", BERT, "-f", text, "--explain"),
            ("explain", BERT, text),
        ),
        "compare": Case(
            lambda: tokcore.compare(list(map(_loaded, COMPARED)), read()).rows(),
            ("compare", *(f"--tokenizer={name}" for name in COMPARED), "-f", text, *as_json),
            ("compare", text, *COMPARED),
        ),
        "diff": Case(
            lambda: tokcore.diff(gpt2, _loaded(ROBERTA), lines),
            ("diff", GPT2, ROBERTA, lines, *as_json),
            ("diff", GPT2, ROBERTA, lines),
        ),
        **{f"corpus, {kind}": corpus(str(folder / f"corpus.{kind}")) for kind in FORMATS},
        "vocabulary": Case(
            lambda: tokcore.vocab(_loaded(words), QUERY).ids,
            ("vocab", "-t", words, QUERY, *as_json),
            ("vocabulary", words, QUERY),
        ),
        "overlap": Case(
            lambda: tokcore.overlap([_loaded(ROBERTA), _loaded(words)]).rows(),
            ("vocab", "-t", ROBERTA, "-t", words, "--overlap"),
            ("overlap", ROBERTA, words),
        ),
        "extend": Case(
            lambda: tokcore.extend(gpt2, WORDS, lines),
            ("extend", "-t", GPT2, *(f"--add={word}" for word in WORDS), lines, *as_json),
            ("extend", GPT2, lines, *WORDS),
        ),
        "chat": Case(
            lambda: tokcore.chat(_loaded(SMOLLM), json.loads(read(chat))).assistant_mask,
            ("chat", "-t", SMOLLM, chat, *as_json),
            ("chat", SMOLLM, chat),
        ),
        "export": Case(
            lambda: gpt2.tokenize(read()).to_csv(),
            ("encode", "-t", GPT2, "-f", text, "--format", "csv"),
            ("export", GPT2, text),
        ),
    }
