"""Rows and columns: how figures are written, and rows as a DataFrame or as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from tokcore.text import percent

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | bool | None
Row = Mapping[str, Cell]


class Notation(NamedTuple):
    """How one kind of value is written: in text, in a page's table, and in a chart."""

    write: Callable[[Any], str]
    printf: str = ""  # with a percent sign, it is given a hundred times the value
    d3: str = ""


def _share(value: float) -> str:
    return ">99.9%" if 0.999 < value < 1 else percent(value)


def money_decimals(value: float) -> int:
    """Return the decimals that an amount needs: cents, or two digits of what is below a dime."""
    if not 0 < value < 0.1:
        return 2
    return max(2, len(f"{value:.{1 - math.floor(math.log10(value))}f}".rstrip("0")) - 2)


TEXT = Notation(str)
YES_NO = Notation(lambda value: "yes" if value else "no")
ID = Notation(str, "%d", "d")
COUNT = Notation("{:,.0f}".format, "%,d", ",")
RATIO = Notation("{:.3f}".format, "%.3f", ".3f")
MONEY = Notation(lambda value: f"${value:,.{money_decimals(value)}f}", "$%,.2f", "$,.4~r")
CHANGE = Notation("{:+.1%}".format, "%+.1f%%", "+.1%")
SHARE = Notation(_share, "%.2f%%", ".2%")
SMALL_SHARE = Notation(_share, "%.3g%%", ".3~p")  # which is never rounded to none
LARGE_SHARE = Notation(_share, "%.6g%%", ".6~p")  # which is never rounded to all


@dataclass(frozen=True)
class Column:
    """A column as people see it. `name` is its key in rows, JSON and CSV."""

    name: str
    title: str
    notation: Notation
    meaning: str | None = None

    def written(self, value: Cell) -> str:
        """Return a cell as text, with a dash for a missing value."""
        return "-" if value is None else self.notation.write(value)


def dataframe(columns: Sequence[str], rows: Sequence[Row]) -> pd.DataFrame:
    """Return the rows as a frame, in which whole numbers stay whole where some are missing."""
    import pandas as pd

    data: dict[str, object] = {}
    for column in columns:
        values: list[Any] = [row[column] for row in rows]
        with_gaps = set(map(type, values)) == {int, type(None)}
        data[column] = pd.array(values, dtype="Int64") if with_gaps else values
    return pd.DataFrame(data)


def to_csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    """Return the rows as CSV. Text that a spreadsheet would run as a formula gets a `'`."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(inert, columns))
    once = cache(inert)
    cells = ([row[column] for column in columns] for row in rows)
    writer.writerows([once(c) if isinstance(c, str) else c for c in row] for row in cells)
    return file.getvalue()


def inert(text: str) -> str:
    """Return a cell's text in a form that no spreadsheet runs as a formula."""
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def ratio(numerator: float, denominator: float) -> float | None:
    """Return the quotient, or None if the denominator is zero."""
    return numerator / denominator if denominator else None
