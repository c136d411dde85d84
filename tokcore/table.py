"""Results as rows: what every operation's result converts to."""

from __future__ import annotations

import csv
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | bool | None
Row = Mapping[str, Cell]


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
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_inert, columns))
    inert = cache(_inert)
    cells = ([row[column] for column in columns] for row in rows)
    writer.writerows([inert(c) if isinstance(c, str) else c for c in row] for row in cells)
    return file.getvalue()


def _inert(text: str) -> str:
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
