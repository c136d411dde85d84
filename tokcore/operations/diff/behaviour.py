"""Run inputs through two tokenizers, and shrink those on which they differ."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import NamedTuple, get_args

from tokcore.backends.base import Tokenizer
from tokcore.counting.encoder import Mismatch
from tokcore.operations.diff.judge import Judge, Kind
from tokcore.operations.diff.shrink import shrink

# For each source and kind. Past this, more inputs only repeat the causes already found.
MOST_SHRUNK = 200
LOT = 2_000_000  # characters that are encoded at once. A full lot repays starting the engines.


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


class _Survey(NamedTuple):
    counts: Counter[Kind | None]
    firsts: dict[Kind, list[Input]]


class Finder:
    def __init__(self, a: Tokenizer, b: Tokenizer, progress: Callable[[str], object]) -> None:
        self.checked: list[Checked] = []
        self._pair = a, b
        self._judge = Judge(a, b)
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
        self,
        what: str,
        inputs: Callable[[], Iterable[Input]],
        keep_words: bool = False,
        decode: bool = False,
    ) -> None:
        """Examples that differ only in their letters count as one, unless `keep_words`."""
        counts, firsts = self._survey(what, inputs, decode)
        for kind, differing in firsts.items():
            shortest = self._shrunk([given.text for given in differing], kind)
            for given, text in zip(differing, shortest, strict=True):
                place = f"{given.file}:{given.line}" if given.line else given.file or what
                self._keep(text, kind, place, keep_words and kind == "splits differently")
        split, renumbered = counts["splits differently"], counts["same pieces, other ids"]
        if counts:
            self.checked.append(Checked(what, counts.total(), split, renumbered))

    def _survey(self, what: str, inputs: Callable[[], Iterable[Input]], decode: bool) -> _Survey:
        def survey(lots: Iterable[list[Input]]) -> _Survey:
            found = _Survey(Counter(), {})
            for lot in lots:
                self._progress(what)
                kinds = self._judge.kinds([given.text for given in lot], decode)
                for given, kind in zip(lot, kinds, strict=True):
                    found.counts[kind] += 1
                    if kind and found.counts[kind] <= MOST_SHRUNK:
                        found.firsts.setdefault(kind, []).append(given)
            return found

        lots = _lots(inputs())
        first = next(lots)
        if sum(len(given.text) for given in first) < LOT:
            return survey([first])
        with suppress(Mismatch), self._judge.on_engines():
            return survey(chain([first], lots))
        return survey(_lots(inputs()))

    def _shrunk(self, texts: list[str], kind: Kind) -> list[str]:
        decode = kind == "decodes differently"
        return shrink(texts, lambda some: [k == kind for k in self._judge.kinds(some, decode)])

    def _keep(self, text: str, kind: Kind, place: str, keep_words: bool) -> None:
        decode = kind == "decodes differently"
        shape = (kind, _shape(text))
        if ((kind, text) if keep_words else shape) in self._seen:
            return
        self._seen |= {(kind, text), shape}
        ids = [tokenizer.encode(text) for tokenizer in self._pair]
        shown = [
            [t.decode(own)] if decode else [t.token(i).text for i in own]
            for t, own in zip(self._pair, ids, strict=True)
        ]
        self._examples.append(Example(text, kind, ids[0], ids[1], shown[0], shown[1], place))


def _lots(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    lot: list[Input] = []
    size = 0
    for given in inputs:
        lot.append(given)
        size += len(given.text)
        if size >= LOT:
            yield lot
            lot, size = [], 0
    yield lot


def _shape(text: str) -> str:
    classes = (c if c.isspace() else unicodedata.category(c)[0] for c in text)
    return "".join(name for name, _ in groupby(classes))
