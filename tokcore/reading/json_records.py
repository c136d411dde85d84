"""JSON and JSON Lines. A key inside an object is a column named `outer.inner`.

The standard library parses both: orjson refuses NaN and lone surrogates, and respells numbers.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from tokcore import row_keys
from tokcore.ragged import Integers
from tokcore.reading.columns import TableQuestionError, are_phrases, listed, names_text, plain_name
from tokcore.reading.contents import (
    FileReading,
    MalformedError,
    SkippedFileError,
    unix_line_ends,
    whole_lines,
)
from tokcore.reading.options import Options
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import SAMPLE_ROWS, Rows, Sheet, as_strings, gather
from tokcore.text import clean
from tokcore.wording import option

KeyPath = tuple[str, ...]
Parsed = Iterator[tuple[Sequence[int] | Integers, list[Any]]]  # batches of lines and their values

_SPACE = re.compile(r"[ \t\n]*")
_DEPTH = 3  # of the objects whose keys are offered as columns
_MOST_COLUMNS = 1000


class NotRecordsError(MalformedError):
    """The file is sound JSON but no table, as a settings file is."""


@dataclass(frozen=True)
class JsonRows(Rows):
    paths: Sequence[KeyPath]  # of each column
    values: list[Any]

    def cells(self, column: int) -> list[Any]:
        cells = self.values
        for key in self.paths[column]:
            try:
                cells = [cell.get(key) for cell in cells]
            except AttributeError:
                cells = [cell.get(key) if isinstance(cell, dict) else None for cell in cells]
        return cells

    def texts(self, column: int, report: ReadingReport) -> pa.LargeStringArray:
        return as_strings(self.cells(column), report)

    def records(self) -> list[Any]:
        return self.values


def layout(reading: FileReading) -> tuple[bool, str]:
    """Return whether the file has a record on each line, and its first character."""
    first, _, others = unix_line_ends("".join(islice(reading.text(), 2))).lstrip().partition("\n")
    if not first:
        raise SkippedFileError("empty")
    opens_value = reading.file.extension == "json" or first[0] == "[" or first.strip() == "{"
    return not opens_value or bool(others.strip() and _is_json(first)), first[0]


def open_sheets(reading: FileReading) -> list[Sheet]:
    name, options = reading.file.name, reading.options
    peek = replace(reading, report=ReadingReport())  # what it meets is met again, and reported then
    by_line, opening = layout(peek)
    parse: Callable[[FileReading], Parsed] = _by_line if by_line else _by_value
    sample, key, unsure = list(islice(_values(parse(peek)), SAMPLE_ROWS)), "", False
    if not by_line and opening != "[" and len(sample) == 1:
        records, key, unsure = _unwrap(sample[0], options)
        parse, sample = partial(gather, list(enumerate(records, 1))), records[:SAMPLE_ROWS]
    paths = _column_paths(sample, _values(parse(peek)), options)
    if not paths and peek.report.malformed:
        line, cause = peek.report.malformed[0]
        raise MalformedError(
            f"{reading.at(line)}: {cause}, and so is every line. Correct the file."
        )
    if not paths:
        raise SkippedFileError("no records")
    columns = [clean(_name(path))[0] for path in paths]

    def read(wanted: Sequence[int]) -> Iterator[JsonRows]:
        reading.report.encoding = peek.report.encoding
        if key:
            reading.report.remark(f"The records were taken from the key {key!r}", name)
        for lines, values in parse(reading):
            yield _sound(JsonRows(lines, paths, values), wanted, reading)

    shown = JsonRows([], paths, sample)
    cells = [shown.texts(n, peek.report).to_pylist() for n in range(len(paths))]
    firsts = (next((c for c in shown.cells(n) if c is not None), None) for n in range(len(paths)))
    nested = frozenset(n for n, cell in enumerate(firsts) if isinstance(cell, list | dict))
    question = TableQuestionError(
        f"Is {name} a text, or does it hold records? It is one object, with: {listed(columns)}. "
        "Read it as text"
        + option("as_text", True)
        + ", or name one or more as the text column"
        + option("text_column")
        + ".",
        ("as_text", True),
    )
    rows = list(zip(*cells, strict=True))
    return [Sheet(name, columns, rows, read, nested, question if unsure else None)]


def _is_json(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(line)
        return True
    return False


def _values(batches: Parsed) -> Iterator[Any]:
    return (value for _, values in batches for value in values if value is not None)


def _leaves(value: object, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict) and len(above) < _DEPTH:
        for key, inner in value.items():
            yield from _leaves(inner, (*above, key))
    else:
        yield above, value


def _name(path: KeyPath) -> str:
    return ".".join(path) or "value"


def _column_paths(sample: list[Any], every: Iterator[Any], options: Options) -> list[KeyPath]:
    """Return the sample's columns, and any that the user named, however late it first appears."""
    paths = list(dict.fromkeys(path for value in sample for path, _ in _leaves(value)))
    del paths[_MOST_COLUMNS:]
    missing = {plain_name(name) for name in options.all_columns if not name.isdecimal()}
    missing -= {plain_name(_name(path)) for path in paths}
    if options.conversation_column:  # which may be an object, or lie within a request
        missing -= {plain_name(key) for path in paths for key in path}
    later = (path for value in every for path, _ in _leaves(value))
    while missing and (path := next(later, None)) is not None:
        if (name := plain_name(_name(path))) in missing:
            missing.remove(name)
            paths.append(path)
    return paths


def _unwrap(whole: object, options: Options) -> tuple[list[Any], str, bool]:
    """Return the records in a file's one value, their key, and whether this reading is in doubt."""
    if not isinstance(whole, dict):
        raise NotRecordsError
    if options.conversation_column and not set(map(plain_name, whole)).isdisjoint(row_keys.SHAPES):
        return [whole], "", False
    if not options.conversation_column and (records := _from_columns(whole, options)):
        return records, "", False
    leaves = {_name(path): value for path, value in _leaves(whole)}
    own = [key for key in leaves if names_text([key], options)]
    if own and options.columns:
        return [whole], "", False
    lists = {k: v for k, v in leaves.items() if isinstance(v, list) and v and type(v[0]) is dict}
    rest = {key: value for key, value in leaves.items() if key not in lists}
    inner = {f"{key}.{name}": name for key, records in lists.items() for name in records[0]}
    if len(lists) == 1 and not (options.columns and names_text(inner, options)):
        ((key, records),) = lists.items()
        # An article with its comments is no table of comments, nor a package one of its authors.
        has_text = any(are_phrases([str(rest[name])]) for name in own if name in rest)
        if options.columns or not (has_text or len(str(rest)) > len(str(records[:SAMPLE_ROWS]))):
            return records, key, False
    if not names_text([*leaves, *inner, *inner.values()], options):
        raise NotRecordsError
    # Every key is offered as a column, and those of the lists' records as `list.key`.
    rows = range(max(map(len, lists.values()), default=1))
    records = [{key: items[n] for key, items in lists.items() if n < len(items)} for n in rows]
    return [rest | records[0], *records[1:]], "", True


def _from_columns(whole: dict[str, Any], options: Options) -> list[Any]:
    """Return the rows of an object that holds a table by column, as pandas writes it, or none."""
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in whole.values()]
    if not columns or not all(type(c) is dict and c.keys() == columns[0].keys() for c in columns):
        return []
    numbered = all(str(row).isdecimal() for row in columns[0])
    flat = not any(type(cell) is dict for column in columns for cell in column.values())
    if not (names_text(whole, options) or (numbered and flat and len(columns) > 1)):
        return []
    return [dict(zip(whole, (c[row] for c in columns), strict=True)) for row in columns[0]]


def _sound(rows: JsonRows, wanted: Sequence[int], reading: FileReading) -> JsonRows:
    """Return the rows without those that are malformed, which are reported."""
    options = reading.options
    if options.conversation_column:  # whatever is no conversation is found to be so later
        return rows
    columns = [rows.cells(n) for n in wanted[: len(options.text_columns) or 1]]
    if all(set(map(type, column)) == {str} for column in columns):
        return rows
    kept = []
    for n, (line, value) in enumerate(zip(rows.lines, rows.values, strict=True)):
        if rows.paths[wanted[0]] and not isinstance(value, dict | None):
            reading.malformed(line, "not an object like the other records")
        elif any(isinstance(column[n], list | dict) for column in columns):
            reading.malformed(line, "a list or object in place of the text")
        else:
            kept.append(n)
    return JsonRows([rows.lines[n] for n in kept], rows.paths, [rows.values[n] for n in kept])


def _decoder(options: Options) -> json.JSONDecoder:
    """Return a decoder that leaves `1e5` as it was typed, unless a chat template will see it."""
    return json.JSONDecoder(parse_float=None if options.conversation_column else str)


def _cause(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').lower()})"
    return "JSON that is nested too deeply, or has too long a number"


def _by_line(reading: FileReading) -> Parsed:
    """Yield the values of JSON Lines. A blank line gives None."""
    decode, start = _decoder(reading.options).decode, 1

    def one_by_one(lines: list[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, start):
            try:
                # Files that were joined with `cat` keep a byte-order mark each.
                yield number, decode(line.removeprefix("\ufeff")) if line.strip() else None
            except (ValueError, RecursionError) as error:
                reading.malformed(number, _cause(error))

    for block in whole_lines(map(unix_line_ends, reading.text())):
        block, values, reading.held = block.removesuffix("\n"), [], 0
        with suppress(ValueError, RecursionError):  # one call for all the lines is twice as quick
            values = decode("[" + block.replace("\n", ",") + "]")
        end = start + block.count("\n") + 1
        if len(values) == end - start:
            yield np.arange(start, end), values
        else:
            yield from gather(one_by_one(block.split("\n")), reading)
        start = end


def _by_value(reading: FileReading) -> Parsed:
    return gather(_stream(reading), reading)


def _stream(reading: FileReading) -> Iterator[tuple[int, Any]]:
    """Yield the items of an array, or values that follow each other, without holding them all."""
    chunks, decoder = map(unix_line_ends, reading.text()), _decoder(reading.options)
    text, at, line = "", 0, 1

    def extend() -> bool:
        """Double what is held, so that one long value is not parsed over and over."""
        nonlocal text, at
        parts = []
        for chunk in chunks:
            parts.append(chunk)
            if sum(map(len, parts)) >= len(text) - at:
                break
        if parts:
            text, at = "".join([text[at:], *parts]), 0
        return bool(parts)

    def advance(end: int) -> str:
        """Move on to the next character that is not a space, and return it."""
        nonlocal at, line
        while True:
            end = space.end() if (space := _SPACE.match(text, end)) else end
            line, at = line + text.count("\n", at, end), end
            if at < len(text) or not extend():
                return text[at : at + 1]
            end = 0

    def broken(cause: str, end: int) -> MalformedError:
        place = reading.at(line + text.count("\n", at, end))
        advice: str = "Correct it, or read it as text" + option("as_text", True) + "."
        advice = "Correct it." if reading.options.conversation_column else advice
        return MalformedError(f"{place}: {cause}. " + advice)

    array = advance(0) == "["
    mark = advance(at + array)
    while mark != ("]" if array else ""):
        try:
            value, end = decoder.raw_decode(text, at)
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
