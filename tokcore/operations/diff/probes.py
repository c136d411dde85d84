"""Inputs on which tokenizers tend to part ways."""

import random
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from string import printable

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Json
from tokcore.operations.diff.behaviour import Input
from tokcore.operations.diff.structure import (
    Structure,
    described,
    fillers,
    matched_differently,
    rules_hash,
)
from tokcore.operations.vocabulary import vocab
from tokcore.text import is_whole
from tokcore.tokens import Token

# Pipelines mostly differ in what they do where two kinds of character meet.
_COMMON = ("word", "Go", "1", "2024", " ", "   ", "\n", "\n\n", "\t", ".", "'s", "猫")
_RARE = (
    *(
        "\r\n",
        " " * 40,
        "1234567890",
        "3.14",
        "I'LL",
        "camelCase",
        "snake_case",
        "://",
        "</",
        "...",
    ),
    *("é", "e\u0301", "İß", "ﬁ½²…", "Ａ", "“—”", "\xa0", "\u3000", "\u200b", "\ufeff", "\ufffd"),
    *("\x00", "\x04", "\x85", "▁", "Ġ", "##", "привет", "مرحبا", "नमस्ते", "สวัสดี", "한국", "が"),
    *("٣٤", "🦊", "👩🏽‍💻", "𓀀𓀀", "x" * 120),
)
_TOKENS_PROBED = 300
_AT_ONCE = 200
_MOST_PAIRS = 60_000  # of a token whose rule changed, and a neighbour
_LONGEST_RUN = 2_000
_FRAMES = ("{}", "a{}a", "a {} a")
_CLASSES = {r"\d": "1", r"\w": "a", r"\s": " ", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\b": ""}


def built_in() -> list[Input]:
    texts = [*_COMMON, *_RARE]
    joined = [*product(_COMMON, repeat=2), *product(_COMMON, repeat=3)]
    joined += [(before, rare, after) for rare in _RARE for before in "a " for after in "a 1"]
    random.Random(0).shuffle(joined)  # only the first that differ are shrunk, so vary them
    return [Input(text) for text in (*texts, *map("".join, joined))]


def tokens(a: Tokenizer, b: Tokenizer, files: Structure) -> Iterator[Input]:
    """Each token that the two treat in their own way, alone and among other text."""
    typed = ("special", "unknown", "added")
    groups = [(a, files.only_a), (b, files.only_b), (a, files.moved)]
    groups += [(tokenizer, vocab(tokenizer, kinds=typed)) for tokenizer in (a, b)]
    found = (
        tokenizer.token(i).bytes
        for tokenizer, matches in groups
        for i in matches[:_TOKENS_PROBED].ids
        if i not in fillers(tokenizer)
    )
    texts = [data.decode() for data in dict.fromkeys(found) if data and is_whole(data)]
    return _framed(texts)


def settings(a: Tokenizer, b: Tokenizer) -> Iterator[Input]:
    """Yield texts made from the strings and numbers in the steps that only one side has."""
    ours, theirs = described(a).steps, described(b).steps
    unshared = [step for step in (*ours, *theirs) if (step in ours) != (step in theirs)]
    values = [value for step in unshared for value in _values(step)]
    texts = [text for value in values if isinstance(value, str) for text in _literals(value)]
    texts += [piece for piece, *_ in matched_differently(a, b)[:_TOKENS_PROBED]]
    texts += [text.swapcase() for text in texts]
    # A number is a limit on a length or on a repeat, so runs go just past it.
    numbers = {int(n) for value in values for n in re.findall(r"\d{1,9}", str(value))}
    lengths = sorted(n + 1 for n in numbers | {1} if n < _LONGEST_RUN)
    units = dict.fromkeys([*"a1 ", *(text for text in texts if len(text) == 1)])
    texts += [unit * length for unit in units for length in lengths]
    return _framed([*filter(None, dict.fromkeys(texts))], (*_FRAMES, "a\n {} \na"))


def _values(step: Json) -> Iterator[object]:
    for key, value in step.items():
        if isinstance(value, dict):
            yield from _values(value)
        elif key not in ("type", "precompiled_charsmap"):
            yield value


def _literals(setting: str) -> Iterator[str]:
    """Yield the setting itself and, in case it is a pattern, texts that it is likely to match."""
    yield setting
    plain = re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), setting)
    plain = re.sub(r"\[(\\?.)[^\]]*\]", r"\1", plain)  # a set becomes its first member
    plain = re.sub(r"(?<!\\)(?:\(\?\w*[:=]|\{[\d,]*\}|[()?*+^$])", "", plain)
    for choice in re.split(r"(?<!\\)\|", plain):
        yield re.sub(r"\\(.)", r"\1", choice)
    yield from setting


def changed_rules(a: Tokenizer, b: Tokenizer) -> Iterator[Input]:
    """Yield each token whose merge or score differs, beside others that can take part of it."""
    if a.library != b.library or rules_hash(a) == rules_hash(b):
        return iter(())
    ours, theirs = set(described(a).rules()), set(described(b).rules())
    changed = [a.token(i) for i, _ in ours - theirs] + [b.token(i) for i, _ in theirs - ours]
    texts = _texts(sorted(changed)[:_TOKENS_PROBED])
    # A vocabulary starts with its commonest pieces.
    common = _texts(islice(a.vocabulary(), _MOST_PAIRS // 2 // max(len(texts), 1)))
    neighbours = ["", *texts[:20], *common]
    pairs = (pair for t in texts for n in neighbours for pair in (n + t, t + n))
    # A run of one character has splits that tie, so a score's last digit can decide it.
    runs = (start + c * n for start in ("", "a") for c in printable for n in range(2, 16))
    return _joined(chain(runs, pairs))


def _texts(tokens: Iterable[Token]) -> list[str]:
    return list(dict.fromkeys(token.text for token in tokens if token.kind == "normal"))


def _framed(texts: list[str], frames: Iterable[str] = _FRAMES) -> Iterator[Input]:
    return (Input(frame.format(text)) for frame in frames for text in texts)


def characters() -> Iterator[Input]:
    every = map(chr, range(sys.maxunicode + 1))
    return _joined(f"a{c}1" for c in every if unicodedata.category(c) not in ("Cn", "Co", "Cs"))


def vocabulary(tokenizer: Tokenizer) -> Iterator[Input]:
    """This reaches nearly every merge."""
    return _joined(token.text for token in tokenizer.vocabulary() if token.kind == "normal")


def _joined(texts: Iterable[str]) -> Iterator[Input]:
    remaining = iter(texts)
    while some := list(islice(remaining, _AT_ONCE)):
        yield Input("\n".join(some))
