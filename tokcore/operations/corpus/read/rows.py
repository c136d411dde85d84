"""What every format is read into: columns of text, a few megabytes at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from tokcore import ragged as flat
from tokcore.operations.corpus.read.contents import CHUNK
from tokcore.operations.corpus.read.report import Report
from tokcore.text import clean

SAMPLE_ROWS = 200
_MOST_ROWS = 50_000

Record = tuple[int, Sequence[str | None]]  # a line or row number, and cells


class Rows(NamedTuple):
    cells: Sequence[pa.Array]  # strings, one array for each column that was asked for
    lines: NDArray[np.int64]
    continues: bool = False


@dataclass(frozen=True)
class Sheet:
    """An open table. `read` takes column numbers, and is called once."""

    columns: Sequence[str]
    sample: Sequence[Sequence[str]]  # the first rows, with a cell for each column
    read: Callable[[Sequence[int]], Iterator[Rows]]
    nested: frozenset[int] = frozenset()  # columns of lists or objects, which come as JSON
    title: str = ""  # in a workbook


def spans(data: bytes, offsets: ArrayLike) -> pa.LargeStringArray:
    """The stretches of valid UTF-8 between offsets, with no copy."""
    return flat.strings(np.frombuffer(data, np.uint8), np.asarray(offsets, np.int64))


def line_edges(data: bytes) -> NDArray[np.int64]:
    """Where each line starts, and where the last one ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    return np.concatenate([[0], ends, [len(data)]])


def strings(values: Sequence[str | None], report: Report) -> pa.LargeStringArray:
    """A missing value becomes an empty one."""
    try:
        return flat.from_strings(value or "" for value in values)
    except UnicodeEncodeError:
        cleaned = [clean(value or "") for value in values]
        report.surrogates += sum(count for _, count in cleaned)
        return flat.from_strings(text for text, _ in cleaned)


def gather(records: Iterable[Record], report: Report) -> Iterator[Rows]:
    """For the libraries that give a row at a time."""
    waiting: list[Record] = []

    def rows() -> Rows:
        lines, cells = zip(*waiting, strict=True)
        return Rows([strings(c, report) for c in zip(*cells, strict=True)], np.array(lines))

    size = 0
    for record in records:
        waiting.append(record)
        size += sum(map(len, filter(None, record[1])))
        if size >= CHUNK or len(waiting) >= _MOST_ROWS:
            yield rows()
            waiting, size = [], 0
    if waiting:
        yield rows()
