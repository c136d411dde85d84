"""What a format's reader gives (sheets of rows), and what a corpus gives (batches of documents)."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from tokcore.ragged import Integers, from_strings
from tokcore.reading.contents import FileReading
from tokcore.reading.files import CHUNK
from tokcore.reading.options import QuestionError
from tokcore.reading.report import ReadingReport
from tokcore.text import clean, readable

T = TypeVar("T")
SAMPLE_ROWS = 200
BATCH_ROWS = 2_000  # at most, of Python objects: more would keep the garbage collector busy


@dataclass(frozen=True)
class Batch:
    """Documents from one file, a few megabytes at most. None is empty, null or invalid Unicode."""

    texts: pa.LargeStringArray
    groups: pa.Array  # each document's group: strings, plain or dictionary-encoded
    file: str  # as shown to the user
    lines: Integers  # the line or row on which each starts; 0 for a whole file
    # The last text stops at an arbitrary character, and the next batch's first text goes on with
    # it. Counting finds places where such a document can be cut without changing its ids.
    continues: bool = False
    uploaded: bool = False  # so what is held or encoded in one piece is limited


@dataclass(frozen=True)
class Rows(ABC):
    """Some rows of a table, held as their format's parser gave them."""

    lines: Sequence[int] | Integers  # the line or row on which each starts

    @abstractmethod
    def texts(self, column: int, report: ReadingReport) -> pa.LargeStringArray:
        """Return a column's cells as text. Lists and objects come as JSON."""

    @abstractmethod
    def records(self) -> list[Any]:
        """Return each row's values by column name, with `a.b` nested. A blank row is None."""


@dataclass(frozen=True)
class CellRows(Rows):
    """Rows of a CSV file or a workbook. Each has a cell for every column."""

    columns: Sequence[str]
    cells: Sequence[Sequence[str]]

    def texts(self, column: int, report: ReadingReport) -> pa.LargeStringArray:
        return from_strings([row[column] for row in self.cells])

    def records(self) -> list[Any]:
        pairs = (zip(self.columns, row, strict=False) if any(row) else () for row in self.cells)
        return [nested(own) or None for own in pairs]


@dataclass(frozen=True)
class Sheet:
    """An open table."""

    name: str  # as shown to the user
    columns: Sequence[str]
    sample: Sequence[Sequence[str]]  # the first rows, with a cell for each column
    # It takes the numbers of the columns that are needed; a format may leave the others unread.
    read: Callable[[Sequence[int]], Iterator[Rows]]
    nested: frozenset[int] = frozenset()  # the columns of lists or objects
    question: QuestionError | None = None  # to be raised unless the user has named the column
    title: str = ""  # in a workbook


def nested(cells: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return a row's cells by name, with those of the columns `a.b` and `a.c` inside `a`."""
    record: dict[str, Any] = {}
    for name, value in cells:
        *above, key = name.split(".")
        holder = record
        for outer in above:
            holder = holder.setdefault(outer, {}) if isinstance(holder, dict) else holder
        if isinstance(holder, dict):
            holder[key] = value
    return record


def without_nulls(value: Any) -> Any:
    """Return a value without the null fields that Arrow gives each struct for the others' keys."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | np.ndarray) and len(value) and not isinstance(value[0], Number):
        return list(map(without_nulls, value))
    return value


def cell_text(value: object) -> str:
    """Return any value as text: a missing one as empty, and booleans, lists and objects as JSON."""
    if isinstance(value, list | tuple | dict | np.ndarray | bool):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, bytes):
        return readable(value)
    return "" if value is None else str(value)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def as_strings(values: Sequence[Any], report: ReadingReport) -> pa.LargeStringArray:
    """Return the values as `cell_text` writes them, with lone surrogates replaced and reported."""
    try:
        return from_strings(values)
    except (TypeError, UnicodeEncodeError):
        cleaned = [clean(cell_text(value)) for value in values]
        report.surrogates += sum(count for _, count in cleaned)
        return from_strings(text for text, _ in cleaned)


def gather(
    numbered: Iterable[tuple[int, T]], reading: FileReading
) -> Iterator[tuple[list[int], list[T]]]:
    """Yield lines and rows in batches, for the parsers that give one row at a time."""
    lines, rows = [], []
    for line, row in numbered:
        lines.append(line)
        rows.append(row)
        if len(rows) >= BATCH_ROWS or reading.held >= CHUNK:
            reading.held = 0
            yield lines, rows
            lines, rows = [], []
    if rows:
        yield lines, rows
