"""Run inputs through two tokenizers, and shrink those on which they differ."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import groupby
from operator import eq
from typing import Literal, NamedTuple, get_args

from tokcore.text import readable
from tokcore.tokenizer import Tokenizer

Kind = Literal["splits differently", "same pieces, other ids", "decodes differently"]

# For each source and kind. Past this, more inputs only repeat the causes already found.
MOST_SHRUNK = 200
_MOST_ATTEMPTS = 1_000
_LOT = 100_000  # characters that are encoded at once


class Input(NamedTuple):
    text: str
    file: str = ""
    line: int = 0


class Example(NamedTuple):
    text: str
    kind: Kind
    a: list[int]
    b: list[int]
    a_tokens: list[str]  # for "decodes differently", the one decoded text
    b_tokens: list[str]
    found_in: str


class Checked(NamedTuple):
    what: str
    inputs: int
    split_differently: int
    other_ids: int


class Finder:
    def __init__(self, a: Tokenizer, b: Tokenizer, progress: Callable[[str], object]) -> None:
        self.checked: list[Checked] = []
        self._pair = a, b
        self._pieces = [cache(partial(_piece, tokenizer)) for tokenizer in (a, b)]
        self._progress = progress
        self._examples: list[Example] = []
        self._seen: set[tuple[Kind, str]] = set()

    @property
    def found_split(self) -> bool:
        return any(part.split_differently for part in self.checked)

    def examples(self) -> list[Example]:
        """The gravest kind first, and then in the order of their sources."""
        return sorted(self._examples, key=lambda example: get_args(Kind).index(example.kind))

    def run(
        self, what: str, inputs: Iterable[Input], keep_words: bool = False, decode: bool = False
    ) -> None:
        """Examples that differ only in their letters count as one, unless `keep_words`."""
        kinds: Counter[Kind | None] = Counter()
        for given, kind in self._judged(what, inputs, decode):
            kinds[kind] += 1
            if kind and kinds[kind] <= MOST_SHRUNK:
                place = f"{given.file}:{given.line}" if given.line else given.file or what
                self._keep(given.text, kind, place, keep_words and kind == "splits differently")
        split, renumbered = kinds["splits differently"], kinds["same pieces, other ids"]
        self.checked.append(Checked(what, kinds.total(), split, renumbered))

    def _judged(
        self, what: str, inputs: Iterable[Input], decode: bool
    ) -> Iterator[tuple[Input, Kind | None]]:
        for lot in _lots(inputs):
            self._progress(what)
            yield from zip(lot, self._kinds([given.text for given in lot], decode), strict=True)

    def _kinds(self, texts: list[str], decode: bool) -> Iterator[Kind | None]:
        (a, b), (a_piece, b_piece) = self._pair, self._pieces
        for ours, theirs in zip(a.encode_many(texts), b.encode_many(texts), strict=True):
            if ours == theirs:
                yield "decodes differently" if decode and a.decode(ours) != b.decode(ours) else None
            elif len(ours) == len(theirs) and all(
                map(eq, map(a_piece, ours), map(b_piece, theirs))
            ):
                yield "same pieces, other ids"
            else:
                yield "splits differently"

    def _keep(self, text: str, kind: Kind, place: str, keep_words: bool) -> None:
        decode = kind == "decodes differently"
        text = shrink(text, lambda shorter: next(self._kinds([shorter], decode)) == kind)
        shape = (kind, _shape(text))
        if ((kind, text) if keep_words else shape) in self._seen:
            return
        self._seen |= {(kind, text), shape}
        ids = [tokenizer.encode(text) for tokenizer in self._pair]
        shown = [
            [t.decode(own)] if decode else [readable(t.token(i).bytes) for i in own]
            for t, own in zip(self._pair, ids, strict=True)
        ]
        self._examples.append(Example(text, kind, ids[0], ids[1], shown[0], shown[1], place))


def shrink(text: str, holds: Callable[[str], bool]) -> str:
    """Cut out ever smaller stretches for as long as `holds` stays true."""
    size, attempts = max(len(text) // 2, 1), 0
    while size and attempts < _MOST_ATTEMPTS:
        before, start = len(text), 0
        while start < len(text) and attempts < _MOST_ATTEMPTS:
            shorter = text[:start] + text[start + size :]
            attempts += 1
            if shorter and holds(shorter):
                text = shorter
            else:
                start += size
        size = max(min(size, len(text)) // 2, len(text) < before)
    return text


def _lots(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    lot: list[Input] = []
    size = 0
    for given in inputs:
        lot.append(given)
        size += len(given.text)
        if size >= _LOT:
            yield lot
            lot, size = [], 0
    yield lot


def _piece(tokenizer: Tokenizer, token_id: int) -> bytes | None:
    """However the vocabulary spells it; the unknown token has many names."""
    token = tokenizer.token(token_id)
    return None if token.kind == "unknown" else token.bytes


def _shape(text: str) -> str:
    classes = (c if c.isspace() else unicodedata.category(c)[0] for c in text)
    return "".join(name for name, _ in groupby(classes))
