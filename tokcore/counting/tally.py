"""The reduce: parts are added in order, whether a thread or a cluster counted them."""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.counting.cut import Part
from tokcore.counting.encoder import REFERENCE, Encoded
from tokcore.counting.results import Count, Document, Lengths, Size, Totals
from tokcore.counting.sparse import Frequencies, RunningSum
from tokcore.counting.spool import Spool
from tokcore.ragged import Integers, Mask, from_strings, to_arrow
from tokcore.table import ratio
from tokcore.text import readable

RENYI_ORDER = 2.5
DOCUMENTS_KEPT = 50
EXCERPT = 16_000  # characters that are kept of a listed document
# Shorter documents come last among the worst: one letter is always a token a character.
SHORT = 20
_CHARACTERS, _NON_WHITESPACE = map(Size._fields.index, ("characters", "non_whitespace"))


class Counted(NamedTuple):
    """One tokenizer on one part, without the ids."""

    tokens: Integers  # for each piece
    lost: Integers
    ids: Frequencies
    lost_characters: Frequencies
    engine: str

    @classmethod
    def of(cls, encoded: Encoded, groups: Integers) -> "Counted":
        ids, lost, engine = encoded
        by_group = Frequencies.in_lists(groups, ids), Frequencies.in_lists(groups, lost)
        return cls(ids.lengths, lost.lengths, *by_group, engine)


class _Open(NamedTuple):
    """The document that a part ended in."""

    figures: Integers
    start: str
    first_loss: str


class Sizes:
    """The text's size in each group."""

    def __init__(self) -> None:
        self._rows = np.zeros((0, len(Size._fields)), np.int64)

    def add(self, part: Part, sizes: Integers) -> None:
        if (missing := int(part.groups.max()) + 1 - len(self._rows)) > 0:
            self._rows = np.pad(self._rows, ((0, missing), (0, 0)))
        starts = np.flatnonzero(np.diff(part.groups, prepend=-1))
        np.add.at(self._rows, part.groups[starts], np.add.reduceat(sizes, starts))

    @property
    def total(self) -> Size:
        return Size(*self._rows.sum(0).tolist())

    @property
    def groups(self) -> list[Size]:
        return [Size(*row) for row in self._rows.tolist()]


class Tally:
    """One tokenizer's running totals."""

    def __init__(self, tokenizer: Tokenizer, add_special: bool, rows: bool = False) -> None:
        self._tokenizer = tokenizer
        self._added = tokenizer.adds if add_special else 0
        self._ids, self._lost, self._lengths = RunningSum(), RunningSum(), RunningSum()
        self._engines: set[str] = set()
        self._worst: list[tuple[float, Document]] = []
        self._lossy: list[tuple[float, Document]] = []
        self._longest: list[tuple[float, Document]] = []
        self._lossy_documents = 0
        self._rows = Spool() if rows else None
        self._open: _Open | None = None

    def add(self, part: Part, sizes: Integers, counted: Counted, groups: list[str]) -> None:
        self._ids.add(counted.ids)
        self._lost.add(counted.lost_characters)
        self._engines.add(counted.engine)

        # A document's figures are those of its pieces, and of what earlier parts held of it.
        bounds = np.append(np.flatnonzero(np.append(True, ~part.resumed[1:])), len(sizes))
        columns = [counted.tokens, counted.lost, sizes[:, _CHARACTERS], sizes[:, _NON_WHITESPACE]]
        figures = np.add.reduceat(np.array(columns), bounds[:-1], axis=1)
        earlier = self._open
        if earlier:
            figures[:, 0] += earlier.figures

        def excerpt(index: int, lossy: bool) -> str:
            if index == 0 and earlier and (text := earlier.first_loss if lossy else earlier.start):
                return text
            pieces = np.arange(bounds[index], bounds[index + 1])
            pieces = pieces[counted.lost[pieces] > 0] if lossy else pieces
            whole: str = part.texts.array[int(pieces[0])].as_py() if len(pieces) else ""
            if lossy and len(whole) > EXCERPT:
                gone = set(map(chr, counted.lost_characters.values.tolist()))
                first = next((n for n, character in enumerate(whole) if character in gone), 0)
                whole = whole[first - first % EXCERPT :]
            return whole[:EXCERPT]

        def document(index: int, lossy: bool) -> Document:
            tokens, lost, characters, visible = figures[:, index].tolist()
            piece, text = bounds[index], excerpt(index, lossy)
            place = part.files[piece], int(part.lines[piece]), groups[part.groups[piece]]
            ratios = tokens / characters, lost, ratio(lost, visible)
            return Document(*place, characters, tokens, *ratios, text, len(text) == characters)

        done = len(bounds) - 1 - part.continues
        self._open = None
        if part.continues:
            self._open = _Open(figures[:, done], excerpt(done, False), excerpt(done, True))
        tokens, lost, characters, _ = figures[:, :done]
        self._lengths.add(Frequencies.of(part.groups[bounds[:done]], tokens + self._added))
        self._lossy_documents += int(np.count_nonzero(lost))
        if self._rows and done:
            figured = {"tokens": to_arrow(tokens + self._added), "lost_characters": to_arrow(lost)}
            self._rows.add(_places(part, bounds[:done], groups) | figured)
        density = tokens / characters
        density = np.where(characters < SHORT, -1 / (1 + density), density)
        for kept, scores in ((self._worst, density), (self._longest, tokens), (self._lossy, lost)):
            lossy = kept is self._lossy
            floor = kept[-1][0] if len(kept) == DOCUMENTS_KEPT else 0 if lossy else -math.inf
            kept += [(float(scores[i]), document(i, lossy)) for i in _highest(scores, floor)]
            kept.sort(key=lambda entry: -entry[0])
            del kept[DOCUMENTS_KEPT:]

    def count(self, sizes: Sizes, groups: list[str], notes: list[str]) -> Count:
        tokenizer = self._tokenizer
        found = [running.total() for running in (self._ids, self._lost, self._lengths)]
        ids, lost, lengths = (frequencies.pooled() for frequencies in found)
        used_tokens, is_byte = _described(tokenizer, ids)

        def totals(size: Size, ids: Frequencies, lost: Frequencies, lengths: Frequencies) -> Totals:
            return Totals(
                size,
                text_tokens=int(ids.counts.sum()),
                added_tokens=self._added * size.documents,
                lost=int(lost.counts.sum()),
                byte_tokens=int(ids.counts[is_byte[ids.keys]].sum()),
                distinct_tokens=len(ids.keys),
                entropy=_entropy(ids.counts),
                lengths=Lengths(*lengths),
            )

        by_group = map(totals, sizes.groups, *(each.by_group(len(groups)) for each in found))
        return Count(
            tokenizer.info,
            tokenizer.vocab_size,
            model_adds=tokenizer.adds,
            engine=min(self._engines - {REFERENCE}, default=REFERENCE),
            total=totals(sizes.total, ids, lost, lengths),
            groups=dict(zip(groups, by_group, strict=True)),
            worst=[document for _, document in self._worst],
            longest=[document for _, document in self._longest],
            lossy=[document for _, document in self._lossy],
            lossy_documents=self._lossy_documents,
            lost_characters=[(chr(point), n) for point, n in lost.commonest(len(lost.keys))],
            used_tokens=used_tokens,
            rows=self._rows,
            notes=notes,
        )


def _places(part: Part, pieces: Integers, groups: list[str]) -> dict[str, pa.Array]:
    """Return the file, line and group of each of these pieces."""
    files = part.files[pieces]
    is_new = np.append(True, files[1:] != files[:-1])
    return {
        "file": from_strings(files[is_new]).take(to_arrow(is_new.cumsum() - 1)),
        "line": to_arrow(part.lines[pieces]),
        "group": from_strings(groups).take(to_arrow(part.groups[pieces])),
    }


def _described(tokenizer: Tokenizer, used: Frequencies) -> tuple[Spool, Mask]:
    """Return the tokens that were used, the most frequent first, and which ids are byte tokens."""
    tokens, is_byte = Spool(), np.zeros(tokenizer.id_limit, np.bool_)
    for some in tokenizer.entries(used.keys[np.argsort(-used.counts, kind="stable")].tolist()):
        ids = np.array(some.ids)
        is_byte[ids] = [kind == "byte" for kind in some.kinds]
        tokens.add(
            {
                "id": to_arrow(ids),
                "text": from_strings(map(readable, some.data)),
                "piece": from_strings(some.pieces),
                "kind": from_strings(some.kinds),
                "count": to_arrow(used.counts[used.keys.searchsorted(ids)]),
            }
        )
    return tokens, is_byte


def _highest(scores: NDArray[np.number], floor: float) -> list[int]:
    """The best few above the floor; of equals, the earliest."""
    above = np.flatnonzero(scores > floor)
    best: list[int] = above[np.argsort(-scores[above], kind="stable")[:DOCUMENTS_KEPT]].tolist()
    return best


def _entropy(counts: Integers) -> float | None:
    if not len(counts):
        return None
    return abs(math.log2(((counts / counts.sum()) ** RENYI_ORDER).sum()) / (1 - RENYI_ORDER))
