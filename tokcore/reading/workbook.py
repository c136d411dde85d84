"""Excel workbooks, a row at a time."""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice

from tokcore.reading.columns import names_text, plain_name
from tokcore.reading.contents import FileReading, SkippedFileError
from tokcore.reading.header import find_header
from tokcore.reading.rows import SAMPLE_ROWS, CellRows, Sheet, gather

_LAST_ROW = 1 << 20  # Excel's
# How Excel stores a carriage return or another control character; openpyxl leaves it so.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def open_sheets(reading: FileReading) -> list[Sheet]:
    """Return the sheet that is likeliest to hold the text, and all that are laid out like it."""
    import openpyxl  # which is slow to import

    stream, options = reading.open_seekable(), reading.options
    if reading.budget:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        reading.budget.charge(unpacked)
        reading.budget.check_piece(unpacked)
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    sheets = []
    for page in book.worksheets:
        name = f"{reading.file.name}, sheet {page.title}"
        page.reset_dimensions()  # many programs store a wrong size, which would cut rows off
        if page.sheet_state != "visible":
            reading.report.skip("sheet", "hidden", name)
        elif sheet := _open(page.iter_rows(values_only=True), name, reading):
            sheets.append(replace(sheet, title=page.title))
    if not sheets:
        raise SkippedFileError("empty")

    def layout(sheet: Sheet) -> set[str]:
        names = [name for name in sheet.columns if names_text([name], options)]
        return set(map(plain_name, names or sheet.columns))

    def promise(sheet: Sheet) -> tuple[bool, int]:
        return names_text(sheet.columns, options), sum(map(len, chain(*sheet.sample)))

    best = layout(max(sheets, key=promise))
    for other in (sheet for sheet in sheets if layout(sheet) != best):
        reading.report.skip("sheet", "other columns", other.name)
    alike = [sheet for sheet in sheets if layout(sheet) == best]
    return alike if len(alike) > 1 else [replace(alike[0], name=reading.file.name, title="")]


def _open(values: Iterable[Sequence[object]], name: str, reading: FileReading) -> Sheet | None:
    rows = enumerate(islice(values, _LAST_ROW), 1)
    head = list(islice((row for row in rows if any(c is not None for c in row[1])), 1))
    head += islice(rows, SAMPLE_ROWS)
    width = max((n + 1 for _, row in head for n, c in enumerate(row) if c is not None), default=0)

    def texts(row: Sequence[object]) -> list[str]:
        return [*map(_cell, row[:width]), *[""] * (width - len(row))]

    sample = [texts(row) for _, row in head]
    header = find_header(sample, reading.options)

    def numbered() -> Iterator[tuple[int, list[str]]]:
        for number, row in chain(head[header.end :], rows):
            cells = texts(row)
            size = sum(map(len, cells[: len(row)])) + width
            reading.hold(size)
            if reading.budget:  # one stored string can fill a million cells
                reading.budget.charge(size)
            yield number, cells

    def read(_: Sequence[int]) -> Iterator[CellRows]:
        header.confirm(name, reading)
        for lines, cells in gather(numbered(), reading):
            yield CellRows(lines, header.columns, cells)

    sheet = Sheet(name, header.columns, sample[header.end :], read, question=header.question(name))
    return sheet if header.columns else None


def _cell(value: object) -> str:
    match value:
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
