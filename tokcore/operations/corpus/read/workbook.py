"""Excel workbooks, a row at a time."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice
from typing import IO

import openpyxl

from tokcore.operations.corpus.read import columns
from tokcore.operations.corpus.read.containers import Budget
from tokcore.operations.corpus.read.report import FileReading, NotTextError
from tokcore.operations.corpus.read.rows import SAMPLE_ROWS, Record, Rows, Sheet, gather

_LAST_ROW = 1 << 20  # Excel's
# How Excel stores a carriage return or another control character; openpyxl leaves it so.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def open_sheets(stream: IO[bytes], reading: FileReading, budget: Budget) -> list[Sheet]:
    """The sheet that is likeliest to hold the text, and all that are laid out like it."""
    unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    budget.charge(unpacked)
    budget.hold(unpacked)
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    sheets = []
    for page in book.worksheets:
        inner = replace(reading, name=f"{reading.name}, sheet {page.title}")
        if page.sheet_state != "visible":
            reading.report.skip("sheet", "hidden", inner.name)
            continue
        # Many programs store a wrong size, which would cut rows off.
        page.reset_dimensions()
        if sheet := _open(page.iter_rows(values_only=True), inner, budget.charge):
            sheets.append(replace(sheet, title=page.title))
    if not sheets:
        raise NotTextError("empty")

    def layout(sheet: Sheet) -> set[str]:
        names = [name for name in sheet.columns if columns.names_text([name], reading.options)]
        return set(map(columns.plain_name, names or sheet.columns))

    best = max(
        sheets,
        key=lambda s: (
            columns.names_text(s.columns, reading.options),
            sum(len(cell) for row in s.sample for cell in row),
        ),
    )
    for other in (sheet for sheet in sheets if layout(sheet) != layout(best)):
        reading.report.skip("sheet", "other columns", f"{reading.name}, sheet {other.title}")
    return [sheet for sheet in sheets if layout(sheet) == layout(best)]


def _open(
    values: Iterable[Sequence[object]], reading: FileReading, charge: Callable[[int], None]
) -> Sheet | None:
    rows = enumerate(islice(values, _LAST_ROW), 1)
    head = list(islice((row for row in rows if any(c is not None for c in row[1])), 1))
    head += islice(rows, SAMPLE_ROWS)
    width = max((n + 1 for _, row in head for n, c in enumerate(row) if c is not None), default=0)
    sample = [[_cell(row, n) for n in range(width)] for _, row in head]
    names, above = columns.find_header(sample, reading.options)

    def records(wanted: Sequence[int]) -> Iterator[Record]:
        for number, row in chain(head[above:], rows):
            cells = [_cell(row, n) for n in wanted]
            charge(sum(map(len, cells)))  # one stored string can fill a million cells
            yield number, cells

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        columns.report_header(sample, above, reading)
        return gather(records(wanted), reading.report)

    return Sheet(names, sample[above:], read) if names else None


def _cell(row: Sequence[object], column: int) -> str:
    match row[column] if column < len(row) else None:
        case None:
            return ""
        case str(text):
            return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        case bool(truth):
            return str(truth).upper()
        case float(number):
            return f"{number:.15g}"
        case datetime() as moment if moment.time() == time():
            return str(moment.date())
        case other:
            return str(other)
