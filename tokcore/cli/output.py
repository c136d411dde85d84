"""Results go to stdout, and notes to stderr."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from time import monotonic
from typing import TextIO
from unicodedata import category, east_asian_width

from tokcore.table import Cell, Row, Table, to_csv
from tokcore.text import visible
from tokcore.wording import Pointer, spelled


def note(message: str) -> None:
    """Print a message on standard error, with the flags and commands that it points at."""
    _tell(f"{_escaped(spelled(message, _as_typed))}\n")


def problem(message: str) -> None:
    note("tokcore: " + message)


def _as_typed(pointer: Pointer) -> str:
    kind, name, value = pointer
    if kind == "function":
        return f"tokcore {'list' if name == 'catalogue' else name}"
    flag = f"--{'no-' if value is False else ''}{name.replace('_', '-')}"
    return f"{flag} {value}" if isinstance(value, str) else flag


def _tell(text: str) -> None:
    """Write to stderr. The work and its result do not depend on anyone listening."""
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Give up on a stream. Python would try to write the rest while exiting, and complain."""
    point_at_nothing(stream.fileno())


def point_at_nothing(descriptor: int) -> None:
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.set_inheritable(descriptor, True)


def print_lines(*lines: str) -> None:
    print(_escaped("\n".join(lines)))


def _escaped(text: str) -> str:
    """Text can quote a file or a name, so control characters other than line ends are escaped."""
    return "\n".join(map(visible, text.split("\n")))


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False))


def print_tokens_json(value: object) -> None:
    """Ten times as fast, but it refuses the lone surrogates and vast numbers of raw arguments."""
    import orjson  # here, so that other commands start without it

    print(orjson.dumps(value).decode())


def print_result(result: Table, output_format: str) -> None:
    if output_format == "csv":
        print(result.to_csv(), end="")
    else:
        print_rows(result.columns, result.rows(), output_format)


def print_rows(columns: Sequence[str], rows: Sequence[Row], output_format: str = "table") -> None:
    if output_format == "json":
        print_json(rows)
    elif output_format == "csv":
        print(to_csv(columns, rows), end="")
    else:
        numeric = [any(type(row[c]) in (int, float) for row in rows) for c in columns]
        cell = lru_cache(maxsize=None, typed=True)(_cell)
        print_grid([columns, *([cell(row[c]) for c in columns] for row in rows)], numeric)


def print_grid(grid: Sequence[Sequence[str]], to_right: Sequence[bool] = ()) -> None:
    """Without `to_right`, names stand on the left and the other columns line up on the right."""
    columns = list(zip(*grid, strict=True))
    padded = map(_padded, columns, to_right or [n > 0 for n in range(len(columns))])
    print("\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True)))


def _padded(column: Sequence[str], to_right: bool) -> list[str]:
    shown = {cell: visible(cell) for cell in set(column)}
    widths = {cell: _width(text) for cell, text in shown.items()}
    widest = max(widths.values())
    for cell, text in shown.items():
        gap = " " * (widest - widths[cell])
        shown[cell] = gap + text if to_right else text + gap
    return list(map(shown.__getitem__, column))


def _cell(value: Cell) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    text = visible(str(value))
    return f'"{text}"' if text != text.strip() else text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if category(c) in ("Mn", "Me") else 1 + (east_asian_width(c) in "WF") for c in text
    )


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """One line that is rewritten in a terminal; in a log, a new one now and then."""
    terminal = sys.stderr.isatty()
    due, shown = monotonic() + (0.5 if terminal else 2), False

    def show(line: str) -> None:
        nonlocal due, shown
        if monotonic() >= due:
            due, shown = monotonic() + (0.2 if terminal else 10), True
            _tell(f"\r\x1b[K{line}" if terminal else f"{line}\n")

    try:
        yield show
    finally:
        if shown and terminal:
            _tell("\r\x1b[K")
