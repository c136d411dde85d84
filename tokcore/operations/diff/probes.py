"""Inputs on which tokenizers tend to part ways."""

import random
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice, product

from tokcore.operations.diff.behaviour import Input
from tokcore.operations.diff.structure import Structure
from tokcore.operations.vocabulary import vocab
from tokcore.text import is_whole
from tokcore.tokenizer import Tokenizer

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
    *("٣٤", "🦊", "👩🏽‍💻", "𓀀", "x" * 120),
)
_TOKENS_PROBED = 300
_AT_ONCE = 200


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
    found = (t.token(i).bytes for t, matches in groups for i in matches[:_TOKENS_PROBED].ids)
    texts = [data.decode() for data in dict.fromkeys(found) if data and is_whole(data)]
    for frame in ("{}", "a{}a", "a {} a"):
        yield from (Input(frame.format(text)) for text in texts)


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
