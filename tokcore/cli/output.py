"""Results go to stdout, and notes to stderr."""

import json
import sys
from collections.abc import Sequence
from unicodedata import category, east_asian_width

from tokcore.table import Cell, Row, Table, to_csv
from tokcore.text import visible


def note(message: str) -> None:
    """A message can quote a file or a name, so control characters are escaped."""
    print("\n".join(map(visible, message.split("\n"))), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_result(result: Table, output_format: str) -> None:
    print_rows(result.columns, result.rows(), output_format)


def print_rows(columns: Sequence[str], rows: Sequence[Row], output_format: str = "table") -> None:
    if output_format == "json":
        print_json(rows)
    elif output_format == "csv":
        print(to_csv(columns, rows), end="")
    else:
        padded = [_column(column, [row[column] for row in rows]) for column in columns]
        print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))


def _column(heading: str, values: list[Cell]) -> list[str]:
    cells = [visible(heading), *map(_cell, values)]
    widths = list(map(width, cells))
    widest = max(widths)
    numeric = any(type(value) in (int, float) for value in values)
    return [
        " " * (widest - own) + cell if numeric else cell + " " * (widest - own)
        for cell, own in zip(cells, widths, strict=True)
    ]


def _cell(value: Cell) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    text = visible(str(value))
    return f'"{text}"' if text != text.strip() else text


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if category(c) in ("Mn", "Me") else 1 + (east_asian_width(c) in "WF") for c in text
    )
