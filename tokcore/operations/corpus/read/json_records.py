"""JSON and JSON Lines. A key inside an object is a column named `outer.inner`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.json

from tokcore.operations.corpus.read.columns import names_text
from tokcore.operations.corpus.read.contents import unix_line_ends, whole_lines
from tokcore.operations.corpus.read.report import FileReading, MalformedError, NotTextError, Report
from tokcore.operations.corpus.read.rows import SAMPLE_ROWS, Record, Rows, Sheet, gather, line_edges
from tokcore.text import clean

Values = Iterator[tuple[int, object]]  # each with its line

_SPACE = re.compile(r"[ \t\n]*")
_DEPTH = 3  # of the objects whose keys are offered as columns


class NotRecordsError(MalformedError):
    """Sound JSON that is no table, such as a settings file."""


class _Number(float):
    """Remembers its spelling, so that `1e5` is counted as it was typed."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


_DECODER = json.JSONDecoder(parse_float=_Number)


def open_sheet(chunks: Iterator[bytes], line_by_line: bool, reading: FileReading) -> Sheet:
    chunks = map(unix_line_ends, chunks)
    head = b"".join(islice(chunks, 2))
    first, _, others = head.lstrip().partition(b"\n")
    if not first:
        raise NotTextError("empty")
    chunks = chain([head], chunks)
    if others.strip() and _is_json(first):
        return _open_lines(chunks, reading)
    if line_by_line and not first.startswith(b"[") and first.strip() != b"{":
        return _open_lines(chunks, reading)
    values = _stream(chunks, reading)
    sample = list(islice(values, SAMPLE_ROWS))
    key = None
    if len(sample) == 1 and not first.startswith(b"["):
        key, inner = _unwrap(sample[0][1], reading)
        values = ((0, record) for record in inner)
        sample = list(islice(values, SAMPLE_ROWS))
    paths, sheet = _describe([value for _, value in sample])

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        if key is not None:
            reading.report.remark(f"The records were taken from the key {key!r}", reading.name)
        chosen = [paths[n] for n in wanted]
        return gather(_records(chain(sample, values), chosen, reading), reading.report)

    return replace(sheet, read=read)


def _is_json(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(line.decode())
        return True
    return False


def _open_lines(chunks: Iterator[bytes], reading: FileReading) -> Sheet:
    blocks = whole_lines(chunks)
    head = b"".join(islice(blocks, 2))
    peek = replace(reading, report=Report())
    sample = (value for _, value in _lines(head, 1, peek) if value is not None)
    paths, sheet = _describe(list(islice(sample, SAMPLE_ROWS)))

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        chosen = [paths[n] for n in wanted]
        simple = all(len(path) == 1 for path in chosen) and sheet.nested.isdisjoint(wanted)
        line = 1
        for block in chain([head], blocks):
            starts = line_edges(block)[:-1]
            objects = (np.frombuffer(block, np.uint8)[starts] == ord("{")).all()
            cells = _parse(block, [path[0] for path in chosen]) if simple and objects else None
            if cells and len(cells[0]) == len(starts):
                yield Rows(cells, line + np.arange(len(starts)))
            else:
                records = _records(_lines(block, line, reading), chosen, reading)
                yield from gather(records, reading.report)
            line += len(starts)

    return replace(sheet, read=read)


def _parse(block: bytes, keys: Sequence[str]) -> list[pa.Array] | None:
    """None for what Arrow cannot give as text: numbers, lone surrogates, malformed lines."""
    try:
        schema = pa.schema(dict.fromkeys(keys, pa.large_string()))
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None
    return [table[key].combine_chunks() for key in keys]


def _lines(block: bytes, first_line: int, reading: FileReading) -> Values:
    for line, data in enumerate(block.removesuffix(b"\n").split(b"\n"), first_line):
        try:
            # Files that were joined with `cat` keep a byte-order mark each.
            value = _DECODER.decode(data.decode("utf-8-sig")) if data.strip() else None
        except (ValueError, RecursionError) as error:
            reading.malformed(line, _cause(error))
        else:
            yield line, value


def _cause(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()})"
    return "JSON that is nested too deeply, or has too long a number"


def _stream(chunks: Iterator[bytes], reading: FileReading) -> Values:
    """The items of an array, or values that follow each other, without holding them all."""
    text, at, line = "", 0, 1

    def extend() -> bool:
        """Doubles what is held, so that one long value is not parsed over and over."""
        nonlocal text, at
        parts = []
        for chunk in chunks:
            parts.append(chunk.decode())
            if sum(map(len, parts)) >= len(text) - at:
                break
        if parts:
            text, at = "".join([text[at:], *parts]), 0
        return bool(parts)

    def advance(end: int) -> str:
        """Move on to the next character that is not a space, and give it."""
        nonlocal at, line
        while True:
            end = space.end() if (space := _SPACE.match(text, end)) else end
            line, at = line + text.count("\n", at, end), end
            if at < len(text) or not extend():
                return text[at : at + 1]
            end = 0

    def broken(cause: str, end: int) -> MalformedError:
        place = reading.at(line + text.count("\n", at, end))
        return MalformedError(f"{place}: {cause}. Correct it, or read it as text (--as-text).")

    array = advance(0) == "["
    mark = advance(at + array)
    while mark != ("]" if array else ""):
        try:
            value, end = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            cut_short = error.msg.startswith("Unterminated") or error.pos > len(text) - 16
            if cut_short and extend():
                continue
            raise broken(_cause(error), error.pos) from None
        except (ValueError, RecursionError) as error:
            raise broken(_cause(error), at) from None
        if end > len(text) - 3 and extend():  # a number may go on
            continue
        yield line, value
        mark = advance(end)
        if array and mark == ",":
            mark = advance(at + 1)
        elif array and mark != "]":
            raise broken("not valid JSON (expecting ',' or ']')", at)
    if array and advance(at + 1):
        raise broken("not valid JSON (there is more after the array)", at)


def _unwrap(value: object, reading: FileReading) -> tuple[str | None, list[object]]:
    """The records in a file's one object: itself, its columns, or a list under a key."""
    if not isinstance(value, dict):
        raise NotRecordsError
    if names_text(list(value), reading.options):
        parts = list(value.values())
        if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
            return None, [{name: value[name][row] for name in value} for row in parts[0]]
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts) and (
            not reading.options.conversation_column
        ):
            return None, [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
        return None, [value]
    lists = [k for k, v in value.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) != 1:
        raise NotRecordsError
    beside = {key: inner for key, inner in value.items() if key != lists[0]}
    if not names_text(list(value[lists[0]][0]), reading.options) and len(str(beside)) > 200:
        raise NotRecordsError  # such as a package's description, with a list of its authors
    return lists[0], list(value[lists[0]])


def _describe(sample: Sequence[object]) -> tuple[list[tuple[str, ...]], Sheet]:
    paths = list(dict.fromkeys(path for value in sample for path in _paths(value, ())))[:1000]
    if not paths:
        raise NotTextError("no records")
    rows = [[_follow(value, path) for path in paths] for value in sample]
    nested = [
        n
        for n, column in enumerate(zip(*rows, strict=True))
        if isinstance(next((cell for cell in column if cell is not None), None), list | dict)
    ]
    return paths, Sheet(
        [clean(".".join(path) or "value")[0] for path in paths],
        [[clean(_text(cell) or "")[0] for cell in row] for row in rows],
        lambda _: iter(()),
        frozenset(nested),
    )


def _paths(value: object, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(value, dict) and len(above) < _DEPTH:
        for key, inner in value.items():
            yield from _paths(inner, (*above, key))
    elif above or value is not None:
        yield above


def _follow(value: object, path: Sequence[str]) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return value.spelling if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _records(
    values: Iterable[tuple[int, object]], paths: Sequence[tuple[str, ...]], reading: FileReading
) -> Iterator[Record]:
    for number, (line, value) in enumerate(values, 1):
        cells = [_follow(value, path) for path in paths]
        if paths[0] and not isinstance(value, dict | None):
            reading.malformed(line or number, "not an object like the other records")
        elif isinstance(cells[0], list | dict) and not reading.options.conversation_column:
            reading.malformed(line or number, "a list or object in place of the text")
        else:
            if isinstance(cells[0], list) and paths[0]:
                # Messages keep their whole record: its tools may be in none of the first rows.
                cells[0] = {
                    **cast("dict[str, object]", _follow(value, paths[0][:-1])),
                    "messages": cells[0],
                }
            yield line or number, [_text(cell) for cell in cells]
