"""CSV and TSV, through the standard library, which refuses a broken quote where Arrow would not."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tokcore.ragged import Integers
from tokcore.reading.columns import names_text
from tokcore.reading.contents import FileReading, SkippedFileError, whole_lines
from tokcore.reading.files import CHUNK
from tokcore.reading.header import find_header
from tokcore.reading.options import Options
from tokcore.reading.rows import BATCH_ROWS, SAMPLE_ROWS, CellRows, Sheet

if TYPE_CHECKING:
    from _csv import Reader

# The default refuses an ordinary long article. This still stops a quote that is never closed.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))

_OPENING_QUOTE = r'"(?<![^\t\r\n]")'  # at the start of a cell, with tabs between cells
_QUOTED_CELL = re.compile(_OPENING_QUOTE + r'(?:[^"]++|"")*+(?:"(?![^\t\r\n])|\Z)')
_STARTS_WITH_QUOTE = re.compile(_OPENING_QUOTE + r"[^\t\r\n]*")


class _Dialect(NamedTuple):
    separator: str
    spaced: bool = False  # a space follows each separator

    def reader(self, blocks: Iterable[str], lines: slice, strict: bool = True) -> "Reader":
        blocks = _keeping_quotation_marks(blocks) if self.separator == "\t" else blocks
        every_line = chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
        return csv.reader(
            islice(every_line, lines.start, lines.stop),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            strict=strict,
        )


def _keeping_quotation_marks(blocks: Iterable[str]) -> Iterator[str]:
    """Yield a TSV file's blocks, with its quotation marks escaped if they are text.

    Many such files have no quoting. The first block that has a quotation mark shows which it is.
    """
    are_text = None
    for block in blocks:
        if are_text is None and '"' in block:
            are_text = '"' in _QUOTED_CELL.sub("", block)
        yield _STARTS_WITH_QUOTE.sub(_quoted, block) if are_text else block


def _quoted(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


def open_sheets(reading: FileReading) -> list[Sheet]:
    name, head = reading.file.name, list(islice(whole_lines(reading.text()), 2))
    if head and head[0].startswith("```"):
        reading.malformed(1, "a Markdown code fence around the table")
    dialect = _sniff(head, "," if reading.file.extension == "csv" else "\t", reading.options)
    rows, ends = _first_rows(head, dialect)
    header = find_header(rows, reading.options)
    if not header.columns:
        raise SkippedFileError("empty")
    padding = [""] * len(header.columns)
    above, below = [0, 0, *ends][header.end : header.end + 2]  # lines before and after the header
    # A quote that the header leaves open would hide the rows.
    list(_parse(dialect.reader(head, slice(above, below)), above, reading))

    def read(wanted: Sequence[int]) -> Iterator[CellRows]:
        header.confirm(name, reading)
        reader = dialect.reader(whole_lines(reading.text()), slice(below, None))
        for lines, cells in _parse(reader, below, reading):
            rows = CellRows(lines, header.columns, cells)
            regular = set(map(len, cells)) == {len(padding)}
            if regular and len(padding) == 1:  # a line of spaces has the right width here
                regular = not any(cell.isspace() for (cell,) in cells)
            yield rows if regular else _evened(rows, max(wanted) + 1, dialect.separator, reading)

    sample = [(row + padding)[: len(padding)] for row in rows[header.end :]]
    return [Sheet(name, header.columns, sample, read, question=header.question(name))]


def _first_rows(head: list[str], dialect: _Dialect) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the line on which each ends."""
    rows, ends = [], []
    reader = dialect.reader(head, slice(None), strict=False)
    with suppress(csv.Error):  # it is met again, and reported, when the rows are read
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _sniff(head: list[str], usual: str, options: Options) -> _Dialect:
    """Return the dialect under which the rows best fit their header.

    `csv.Sniffer` fails on real samples, since text is full of commas.
    """

    def tried(separator: str) -> tuple[tuple[bool, float, int], _Dialect]:
        rows, _ = _first_rows(head, _Dialect(separator))
        header = find_header(rows, options)
        width, table = len(header.columns), [row for row in rows[max(header.end - 1, 0) :] if row]
        if not width:
            return (False, 1, 0), _Dialect(separator)  # nothing but separators
        score = sum(len(row) == width for row in table) / (len(table) + header.titles / 4)
        later = next((row[1:] for row in table if len(row) > 1), [""])
        spaced = width > 1 and all(cell.startswith(" ") for cell in later)
        if width == 1:  # as any file has, under a separator that it lacks
            score /= 2
        elif spaced and (header.end != 1 or header.may_be_data):
            score /= 3  # more likely the punctuation of sentences
        elif not header.end and separator not in (usual, "\t"):
            score *= 0.9
        return (names_text(header.columns, options), score, width), _Dialect(separator, spaced)

    stated = re.match(r'"?sep=([,;|\t:])"?[\r\n]', "".join(head[:1]))
    separators = stated[1] if stated else dict.fromkeys(usual + ",;\t|")
    return max(map(tried, separators), key=lambda result: result[0])[1]


def _parse(
    reader: "Reader", above: int, reading: FileReading
) -> Iterator[tuple[Integers, list[list[str]]]]:
    """Yield batches of lines and rows, from a reader that starts after `above` lines."""
    while True:
        rows, ends, reading.held = [], [reader.line_num], 0
        try:
            for row in islice(reader, BATCH_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
                if reading.held >= CHUNK:
                    break
            if not rows:
                return
        except csv.Error:
            line, last = above + ends[-1] + 1, above + reader.line_num
            span = f", which runs on to line {last}," if last > line else ""
            reading.malformed(line, f"a quoted cell{span} is not properly closed")
        yield np.array(ends[:-1], np.int64) + above + 1, rows


def _evened(rows: CellRows, needed: int, separator: str, reading: FileReading) -> CellRows:
    """Return the rows with short ones padded, and without those that cannot be trusted."""
    lines, cells, width = [], [], len(rows.columns)
    for line, row in zip(rows.lines, rows.cells, strict=True):
        if (len(row) != width or width == 1) and not any(map(str.strip, row)):
            row = []
        elif len(row) < needed or any(map(str.strip, row[width:])):
            hint = f" (a cell that holds {separator!r} needs quotes)" if len(row) > width else ""
            reading.malformed(line, f"expected {width} cells but found {len(row)}{hint}")
            continue
        elif len(row) < width:
            reading.report.remark("Rows with too few cells were counted", reading.at(line))
        lines.append(line)
        cells.append([*row, *[""] * (width - len(row))])
    return CellRows(lines, rows.columns, cells)
