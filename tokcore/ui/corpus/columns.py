"""The tables of the Corpus page, whose columns are asked for by name."""

from collections.abc import Sequence
from dataclasses import replace

from tokcore.counting.metrics import METRICS
from tokcore.table import COUNT, ID, MONEY, SHARE, TEXT, Column, Row, money_decimals
from tokcore.ui import tables

_TEXTS = (
    *("tokenizer", "group", "file", "text", "piece", "kind", "character", "code_point", "name"),
    *("origin", "revision"),
)
_COLUMNS = {
    **METRICS,
    **{name: Column(name, name.replace("_", " ").capitalize(), TEXT) for name in _TEXTS},
    "id": Column("id", "Id", ID),
    "line": Column("line", "Line", COUNT),
    "count": Column("count", "Count", COUNT),
    "share": Column("share", "Share", SHARE),
}


def table(rows: Sequence[Row], names: Sequence[str], alt: str) -> None:
    """Draw these columns once each, but for those that are empty and were not asked for."""
    shown = [
        _column(name, rows)
        for name in dict.fromkeys(names)
        if name in ("rank", "cost") or any(row[name] is not None for row in rows)
    ]
    tables.figures(rows, shown, alt)


def _column(name: str, rows: Sequence[Row]) -> Column:
    """Return a column, which has the decimals for its smallest amount if it is money."""
    column = _COLUMNS[name]
    if column.notation is not MONEY:
        return column
    decimals = max(money_decimals(float(row[name] or 0)) for row in rows)
    return replace(column, notation=MONEY._replace(printf=f"$%,.{decimals}f"))
