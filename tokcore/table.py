"""Results as rows: what every operation's result converts to."""

from __future__ import annotations

import csv
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | bool | None
Row = Mapping[str, Cell]
CSV_LINE_END = csv.excel.lineterminator


class Table(ABC):
    """A result with one main table."""

    columns: ClassVar[Sequence[str]]

    @abstractmethod
    def rows(self) -> Sequence[Row]: ...

    def to_dataframe(self) -> pd.DataFrame:
        return dataframe(self.columns, self.rows())

    def to_csv(self) -> str:
        return to_csv(self.columns, self.rows())

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html(index=False, max_rows=60, na_rep="")


def dataframe(columns: Sequence[str], rows: Sequence[Row]) -> pd.DataFrame:
    """A frame in which whole numbers stay whole where some are missing."""
    import pandas as pd

    data: dict[str, object] = {}
    for column in columns:
        values: list[Any] = [row[column] for row in rows]
        with_gaps = set(map(type, values)) == {int, type(None)}
        data[column] = pd.array(values, dtype="Int64") if with_gaps else values
    return pd.DataFrame(data)


def to_csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    """CSV that is safe to open in a spreadsheet: text that would run as a formula gets a `'`."""
    return CSV_LINE_END.join([*csv_lines(columns, rows), ""])


def csv_lines(columns: Sequence[str], rows: Iterable[Row]) -> list[str]:
    """The header and each row of `to_csv`, without their line ends."""
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerow(map(_inert, columns))
    rows = list(rows)
    writer.writerows(zip(*(_column(rows, column) for column in columns), strict=True))
    return [line.removesuffix(CSV_LINE_END) for line in lines]


def _column(rows: list[Row], column: str) -> Iterable[Cell]:
    cells = list(map(itemgetter(column), rows))
    safe: dict[Cell, str] = {cell: _inert(cell) for cell in set(cells) if isinstance(cell, str)}
    return map(safe.get, cells, cells) if safe else cells


def _inert(text: str) -> str:
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
