"""From batches to parts of even size, in which long documents are cut where no id changes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore import limits
from tokcore.backends import cuts
from tokcore.backends.base import Tokenizer
from tokcore.backends.cuts import WHOLE
from tokcore.ragged import Integers, Mask, Texts, strings, to_numpy
from tokcore.reading import Batch
from tokcore.wording import function

PART = 2_000_000  # bytes that are counted at once
_NEWLINE = ord("\n")


@dataclass(frozen=True)
class Part:
    """Pieces of documents, in order. Each array has an entry for each piece."""

    texts: Texts
    resumed: Mask  # whether it follows a cut
    groups: Integers  # its place in the `Cutter`'s groups
    files: NDArray[np.object_]
    lines: Integers
    previous: int = _NEWLINE  # the byte before the first piece
    continues: bool = False  # whether the last piece ends at a cut


class Cutter:
    """Cuts only where it holds for all the tokenizers. With `sparing`, only very long texts."""

    def __init__(self, tokenizers: Iterable[Tokenizer], sparing: bool = False) -> None:
        self.groups: dict[str, int] = {}
        self.bytes_read = 0
        self._cuts = reduce(and_, (tokenizer.cuts for tokenizer in tokenizers))
        self._longest = WHOLE if sparing else 2 * cuts.PIECE

    def parts(self, batches: Iterable[Batch], scale: int = 1) -> Iterator[Part | None]:
        """Yield parts of `scale` times the usual size, and None between them as reading goes on."""
        waiting: list[Batch] = []
        size, enough = 0, scale * PART
        previous: int | None = None  # the byte before `waiting`, if that starts at a cut
        for batch in batches:
            if not len(batch.texts):
                continue
            waiting.append(batch)
            size += batch.texts.nbytes
            self.bytes_read += batch.texts.nbytes
            if size < enough:
                yield None
                continue
            part = self._part(waiting, previous)
            waiting, size = [], 0
            if not batch.continues:
                previous, enough = None, scale * PART
                yield part
                continue
            # The last piece stops anywhere, so it waits for the text that follows.
            tail = Texts(part.texts.array[-1:])
            waiting = [
                replace(batch, texts=tail.array, groups=batch.groups[-1:], lines=part.lines[-1:])
            ]
            size = len(tail.data)
            # It doubles, so that text with no place to cut is not searched over and over.
            enough = max(scale * PART, 2 * size)
            if len(part.texts) > 1:
                previous = int(part.texts.data[-size - 1]) if part.resumed[-1] else None
                yield _without_last(part)
        if waiting:
            yield self._part(waiting, previous)

    def _part(self, batches: list[Batch], previous: int | None) -> Part:
        joined = Texts(pa.concat_arrays([batch.texts for batch in batches]))
        counts = np.array([len(batch.texts) for batch in batches])
        starts = np.ones(len(joined), np.bool_)
        starts[counts.cumsum()[:-1]] = [not batch.continues for batch in batches[:-1]]
        rows = np.flatnonzero(starts)
        bounds = np.append(joined.offsets[rows], len(joined.data))
        long = np.flatnonzero(np.diff(bounds) > self._longest)
        spans = (bounds[i : i + 2].tolist() for i in long)
        places = [at for span in spans for at in self._cuts.positions(joined.data.data, *span)]
        before = bounds.searchsorted(places)
        resumed = np.insert(np.zeros(len(rows), np.bool_), before, True)
        rows = rows[(~resumed).cumsum() - 1]
        resumed[0] = previous is not None
        texts = Texts(strings(joined.data, np.insert(bounds, before, places)))
        files = np.array([batch.file for batch in batches], object).repeat(counts)[rows]
        if any(batch.uploaded for batch in batches):
            sizes = np.diff(texts.offsets)
            limits.UNCUT_MB.check(
                sizes.max() / limits.MB,
                f"A stretch of {files[sizes.argmax()]} with no safe place to cut",
                "Count it by line or paragraph, or from a path" + function("stats") + ".",
            )
        return Part(
            texts,
            resumed,
            self._codes(batches)[rows],
            files,
            np.concatenate([batch.lines for batch in batches])[rows],
            _NEWLINE if previous is None else previous,
        )

    def _codes(self, batches: list[Batch]) -> Integers:
        names = pa.concat_arrays([batch.groups.cast(pa.large_string()) for batch in batches])
        found = names.dictionary_encode()
        codes = [self.groups.setdefault(n, len(self.groups)) for n in found.dictionary.to_pylist()]
        return np.array(codes, np.int64)[to_numpy(found.indices).astype(np.int64)]


def _without_last(part: Part) -> Part:
    return replace(
        part,
        texts=Texts(part.texts.array[:-1]),
        resumed=part.resumed[:-1],
        groups=part.groups[:-1],
        files=part.files[:-1],
        lines=part.lines[:-1],
        continues=bool(part.resumed[-1]),
    )
