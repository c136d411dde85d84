"""Each feature as a Python call, a command and a script."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import tokcore
from benchmarks.features.inputs import (
    BERT,
    FORMATS,
    GPT2,
    MOST_TOKENS,
    NEW_TOKENS,
    ROBERTA,
    SMOLLM,
    WORDS,
    XLMR,
    Size,
)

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
    repo, chats, rows = (str(folder / name) for name in ("repo", "chats.jsonl", "rows.csv"))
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
        "truncate": Case(
            lambda: tokcore.truncate(gpt2, read(), MOST_TOKENS).text,
            ("truncate", "-t", GPT2, str(MOST_TOKENS), "-f", text),
            ("truncate", GPT2, text, str(MOST_TOKENS)),
        ),
        "folder": Case(
            lambda: tokcore.count_files(gpt2, repo).rows(),
            ("count", "-t", GPT2, "-f", repo, *as_json),
            ("folder", GPT2, repo),
        ),
        "rows": Case(
            lambda: tokcore.stats(gpt2, lines, rows=rows),
            ("stats", "-t", GPT2, lines, "--rows", rows, *as_json),
            ("rows", GPT2, lines, rows),
        ),
        "audit": Case(
            lambda: tokcore.audit(_loaded(SMOLLM), chats, max_length=512),
            ("audit", "-t", SMOLLM, chats, "--max-length", "512", *as_json),
            ("audit", SMOLLM, chats),
        ),
        "learn": Case(
            lambda: tokcore.extend(gpt2, corpus=lines, learn=NEW_TOKENS),
            ("extend", "-t", GPT2, "--learn", str(NEW_TOKENS), lines, *as_json),
            ("learn", GPT2, lines, str(NEW_TOKENS)),
        ),
        "train": Case(
            lambda: tokcore.train(gpt2, lines, size=NEW_TOKENS),
            ("train", "-t", GPT2, "--size", str(NEW_TOKENS), lines, *as_json),
            ("train", GPT2, lines, str(NEW_TOKENS)),
        ),
    }
