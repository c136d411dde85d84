"""CSV and TSV.

Arrow is quick, but forgives a broken quote by dropping it or by swallowing the rows after it.
So it gets only blocks whose quoting is sound; the standard library reads on from any other.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tokcore.operations.corpus.read.columns import find_header, names_text, report_header
from tokcore.operations.corpus.read.contents import whole_lines
from tokcore.operations.corpus.read.options import Options
from tokcore.operations.corpus.read.report import FileReading, NotTextError
from tokcore.operations.corpus.read.rows import SAMPLE_ROWS, Record, Rows, Sheet, gather, spans

if TYPE_CHECKING:
    from _csv import Reader

# The default refuses an ordinary long article. This still stops a quote that is never closed.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 26))


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool = True  # many TSV files have no quoting, and their quotation marks are text
    spaced: bool = False  # a space follows each separator

    def reader(self, blocks: Iterable[bytes], strict: bool = True) -> "Reader":
        return csv.reader(
            chain.from_iterable(io.StringIO(block.decode(), newline="") for block in blocks),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def is_sound(self, block: bytes) -> bool:
        """Whether quotes stand only around whole cells."""
        if not self.quoted or b'"' not in block:
            return True
        breaks = rf"\x{ord(self.separator):02x}\r\n"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{breaks}]*)'
        pattern = rf"\A{cell}(?:[{breaks}]{cell})*\z"
        data = spans(block, [0, len(block)]).view(pa.large_binary())
        return bool(pc.match_substring_regex(data, pattern)[0].as_py())

    def settled(self, block: bytes) -> "_Dialect":
        """With tabs, the first block that has a quotation mark shows what they are for."""
        if self.separator != "\t" or not self.quoted:
            return self
        whole, rest = _whole_records(block)
        return replace(self, quoted=self.is_sound(whole + rest + b'"' * (rest.count(b'"') % 2)))


def open_sheet(chunks: Iterator[bytes], usual_separator: str, reading: FileReading) -> Sheet:
    blocks = whole_lines(chunks)
    head = b"".join(islice(blocks, 2))
    dialect = _sniff(head, usual_separator, reading.options)
    rows, ends = _first_rows(head, dialect)
    columns, above = find_header(rows, reading.options)
    if not columns:
        raise NotTextError("empty")
    lines = head.splitlines(keepends=True)
    start, skipped = [0, 0, *ends][above : above + 2]
    # A quote that the header leaves open would hide the rows.
    list(_records([b"".join(lines[start:skipped])], start + 1, dialect, len(columns), [], reading))

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        report_header(rows, above, reading)
        body = chain([b"".join(lines[skipped:])], blocks)
        return _read(body, skipped + 1, dialect, len(columns), wanted, reading)

    padding = [""] * len(columns)
    return Sheet(columns, [(row + padding)[: len(columns)] for row in rows[above:]], read)


def _first_rows(head: bytes, dialect: _Dialect) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each ends."""
    rows, ends = [], []
    reader = dialect.reader([head], strict=False)
    with suppress(csv.Error):  # it is met again, and reported, when the rows are read
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _sniff(head: bytes, usual: str, options: Options) -> _Dialect:
    """The separator under which the rows best fit their header. Text is full of commas."""

    def tried(separator: str) -> tuple[tuple[bool, float, int], _Dialect]:
        dialect = _Dialect(separator).settled(head)
        rows, _ = _first_rows(head, dialect)
        columns, above = find_header(rows, options)
        top = max(above - 1, 0)
        table = [row for row in rows[top:] if row]
        if not table:
            return (False, 1, 0), dialect  # nothing but separators
        titles = sum(map(bool, rows[:top]))
        score = sum(len(row) == len(columns) for row in table) / (len(table) + titles / 4)
        later = next((row[1:] for row in table if len(row) > 1), [""])
        spaced = len(columns) > 1 and all(cell.startswith(" ") for cell in later)
        if len(columns) == 1:  # as any file has, under a separator that it lacks
            score /= 2
        elif spaced and above != 1:  # more likely the punctuation of sentences
            score /= 3
        elif not above and separator not in (usual, "\t"):
            score *= 0.9
        return (names_text(columns, options), score, len(columns)), replace(dialect, spaced=spaced)

    stated = re.match(rb'"?sep=([,;|\t:])"?[\r\n]', head)
    separators = stated[1].decode() if stated else dict.fromkeys(usual + ",;\t|")
    return max(map(tried, separators), key=lambda result: result[0])[1]


def _whole_records(block: bytes) -> tuple[bytes, bytes]:
    """Cut after the last line end that is outside quotes."""
    end, inside = len(block), block.count(b'"') % 2
    line_end = b"\n" if b"\n" in block else b"\r"
    while inside and end:
        start = block.rfind(line_end, 0, block.rfind(b'"', 0, end)) + 1
        inside ^= block.count(b'"', start, end) % 2
        end = start
    return block[:end], block[end:]


def _read(
    blocks: Iterator[bytes],
    line: int,
    dialect: _Dialect,
    width: int,
    wanted: Sequence[int],
    reading: FileReading,
) -> Iterator[Rows]:
    rest, seen_quote = b"", False
    for block in filter(None, blocks):
        if not seen_quote and (seen_quote := b'"' in block):
            dialect = dialect.settled(block)
        whole, rest = _whole_records(rest + block) if dialect.quoted else (block, b"")
        if not whole or dialect.spaced or not dialect.is_sound(whole):
            rest = whole + rest
            break
        count = whole.count(b"\n")
        if b"\r" in whole:
            count += whole.count(b"\r") - whole.count(b"\r\n")
        table = _parse(whole, dialect, width)
        if table is None:
            yield from gather(
                _records([whole], line, dialect, width, wanted, reading), reading.report
            )
        else:
            lines = line + np.arange(len(table))
            if len(table) != count + (not whole.endswith((b"\n", b"\r"))):
                breaks = (pc.count_substring_regex(c.combine_chunks(), r"\r\n?|\n") for c in table)
                inner = np.sum([np.from_dlpack(counts) for counts in breaks], axis=0)
                lines[1:] += np.cumsum(inner)[:-1]
            yield Rows([table[n].combine_chunks() for n in wanted], lines)
        line += count
    remainder = _records(chain([rest], blocks), line, dialect, width, wanted, reading)
    yield from gather(remainder, reading.report)


def _parse(block: bytes, dialect: _Dialect, width: int) -> pa.Table | None:
    """None if a row has too few cells or too many."""
    if block.startswith("\ufeff".encode()):  # Arrow would drop it
        return None
    names = [str(number) for number in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quoted and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
            ),
        )
    except pa.ArrowInvalid:
        return None


def _records(
    blocks: Iterable[bytes],
    first_line: int,
    dialect: _Dialect,
    width: int,
    wanted: Sequence[int],
    reading: FileReading,
) -> Iterator[Record]:
    reader = dialect.reader(blocks)
    needed = max(wanted, default=0) + 1
    while True:
        line = first_line + reader.line_num
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = first_line + reader.line_num - 1
            span = f", which runs on to line {last}," * (last > line)
            reading.malformed(line, f"a quoted cell{span} is not properly closed")
            continue
        if len(row) != width and not any(map(str.strip, row)):
            yield line, [None] * len(wanted)
        elif len(row) < needed or any(map(str.strip, row[width:])):
            hint = f" (a cell that holds {dialect.separator!r} needs quotes)" * (len(row) > width)
            reading.malformed(line, f"expected {width} cells but found {len(row)}{hint}")
        else:
            if len(row) < width:
                reading.report.remark("Rows with too few cells were counted", reading.at(line))
            yield line, [row[n] for n in wanted]
