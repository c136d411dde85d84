"""Printing: results go to standard output, and notes and progress to standard error."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from time import monotonic
from typing import Any, TextIO
from unicodedata import category, east_asian_width

from tokcore.result import Result, as_json
from tokcore.table import Cell, Row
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
    """Print text that may quote a user's, with its control characters escaped."""
    print(_escaped("\n".join(lines)))


def _escaped(text: str) -> str:
    """Return the text with its control characters escaped, other than line ends."""
    return "\n".join(map(visible, text.split("\n")))


def print_text(text: str, end: str = "\n") -> None:
    """Print a user's text exactly or, on a terminal, with a line end and no commands for it."""
    if sys.stdout.isatty():
        text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: visible(found[0]), text)
        end = "\n"
    print(text, end=end)


def print_json(value: object) -> None:
    """Print a short value that people also read and paste, such as a list of ids."""
    print(json.dumps(value))


def print_result(
    result: Result, output_format: str, show: Callable[[], None] | None = None, **extras: Any
) -> None:
    """Print a result in the chosen format, and then its notes.

    `show` prints any format but JSON and CSV; without it, that is the result's rows as a table.
    `extras` go to `to_dict`.
    """
    try:
        if output_format == "json":
            print(as_json(result.to_dict(**extras)))
        elif output_format == "csv":
            print(result.to_csv(), end="")
        elif show:
            show()
        else:
            print_rows(result.columns, result.rows())
        sys.stdout.flush()
    except BrokenPipeError:  # a reader such as `head` must not hide what was skipped
        print_notes(result)
        raise
    print_notes(result)


def print_notes(result: Result) -> None:
    for message in result.notes:
        note(message)


def print_rows(columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Print rows as a table, under the names of their columns."""
    numeric = [any(type(row[c]) in (int, float) for row in rows) for c in columns]
    cell = lru_cache(maxsize=None, typed=True)(_cell)
    print_grid([columns, *([cell(row[c]) for c in columns] for row in rows)], numeric)


def print_grid(grid: Sequence[Sequence[str]], to_right: Sequence[bool] = ()) -> None:
    """Print lines of cells. By default, all columns but the first line up on the right."""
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
    """Return how many of a terminal's cells the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if category(c) in ("Mn", "Me") else 1 + (east_asian_width(c) in "WF") for c in text
    )


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a line: in place on a terminal, and now and then in a log."""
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
