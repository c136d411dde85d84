"""Writing some of a corpus's rows again, unchanged and in the format that they came in."""

import codecs
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore.errors import TokcoreError
from tokcore.reading import columnar, json_records
from tokcore.reading.containers import UploadBudget, damage_errors
from tokcore.reading.contents import FileReading
from tokcore.reading.corpus import Corpus
from tokcore.reading.files import File, split_name
from tokcore.reading.formats import TABLES
from tokcore.reading.report import ReadingReport

_SAME = {"ndjson": "jsonl", "pq": "parquet", "feather": "arrow", "tab": "tsv"}
_WRITTEN = ("jsonl", "json", "csv", "tsv", "parquet", "arrow")


class Selection(NamedTuple):
    """Every row of one file that was read, in order."""

    file: str
    lines: NDArray[np.integer]
    kept: NDArray[np.bool_]


def kept_format(corpus: Corpus | None, path: Path | None = None) -> str:
    """Return the format in which a corpus's rows are kept. Raise if `path` names another."""
    found = {
        _SAME.get(file.extension, file.extension) for file in (corpus.tables if corpus else ())
    }
    if len(found) != 1 or not found <= set(_WRITTEN):
        raise TokcoreError(
            f"Rows are kept in their own format, which must be one of: {', '.join(_WRITTEN)}. "
            f"The input is {' and '.join(sorted(found)) or 'no file of rows'}. Convert it, or "
            "choose its rows by the result's table."
        )
    (own,) = found
    suffix = path.suffix[1:].lower() if path else ""
    if suffix and _SAME.get(suffix, suffix) != own:
        name = f"{split_name(Path(str(path)).name)[0]}.{own}"
        raise TokcoreError(f"Rows are kept in their own format, {own}. Name the file {name}.")
    return own


def write_kept(corpus: Corpus, selections: Sequence[Selection], stream: IO[bytes]) -> None:
    """Write the kept rows of all the files as one file."""
    if corpus.has_changed():
        raise TokcoreError("The input has changed since it was read. Read it again.")
    files = {file.name: file for file in corpus.files}
    sources = [(files[selection.file], selection) for selection in selections]
    kind = kept_format(corpus)
    if kind in ("parquet", "arrow"):
        _write_batches(kind, [_kept_batches(corpus, *source) for source in sources], stream)
    elif kind.startswith("json") and not all(_is_by_line(corpus, file) for file, _ in sources):
        values = chain.from_iterable(_kept_values(corpus, *source) for source in sources)
        stream.write(b"[")
        for n, value in enumerate(values):
            text = (",\n" if n else "\n") + json.dumps(value, ensure_ascii=False)
            stream.write(text.encode(errors="backslashreplace"))  # a lone surrogate, as it was
        stream.write(b"\n]\n")
    else:
        _write_lines(corpus, sources, not kind.startswith("json"), stream)


def _reading(corpus: Corpus, file: File) -> FileReading:
    return FileReading(file, corpus.options, ReadingReport(), None)


def _is_by_line(corpus: Corpus, file: File) -> bool:
    with (reading := _reading(corpus, file)).closing:
        return json_records.layout(reading)[0]


def _kept_values(corpus: Corpus, file: File, selection: Selection) -> Iterator[object]:
    with (reading := _reading(corpus, file)).closing:
        (sheet,) = json_records.open_sheets(reading)
        records = (record for rows in sheet.read([0]) for record in rows.records())
        values = (record for record in records if record is not None)
        yield from (value for value, kept in zip(values, selection.kept, strict=False) if kept)


def _kept_batches(corpus: Corpus, file: File, selection: Selection) -> Iterator[pa.RecordBatch]:
    with damage_errors(file.name), (reading := _reading(corpus, file)).closing:
        start = 0
        if file.uploaded:  # the columns that were not read must not expand without limit either
            (sheet,) = TABLES[file.extension](replace(reading, budget=UploadBudget()))
            next(sheet.read(range(len(sheet.columns))))
        for batch in columnar.whole_batches(reading):
            kept = selection.kept[start : start + len(batch)]
            yield batch[: len(kept)].filter(pa.array(kept))
            if (start := start + len(batch)) >= len(selection.kept):
                return


def _write_batches(kind: str, files: list[Iterator[pa.RecordBatch]], stream: IO[bytes]) -> None:
    from pyarrow import parquet

    batches = chain.from_iterable(files)
    first = next(batches)
    start = parquet.ParquetWriter if kind == "parquet" else pa.ipc.new_stream
    with closing(start(stream, first.schema)) as writer:
        for batch in chain([first], batches):
            if not batch.schema.equals(first.schema):
                raise _unlike_error()
            writer.write_batch(batch)


def _write_lines(
    corpus: Corpus, sources: list[tuple[File, Selection]], has_header: bool, stream: IO[bytes]
) -> None:
    """Copy each kept row's lines. A row runs up to the next, and a header up to the first."""
    encodings = list(corpus.report.encodings)
    encode = codecs.getincrementalencoder(encodings[0] if len(encodings) == 1 else "utf-8")().encode
    first_header = None
    for file, selection in sources:
        header, rows = "", dict(zip(selection.lines.tolist(), selection.kept.tolist(), strict=True))
        is_kept, last = None, _last_line(corpus, file, int(selection.lines[-1]))
        for number, line in enumerate(islice(file_lines(corpus, file), last), 1):
            if number == 1 and first_header is not None:
                line = line.removeprefix("\ufeff")
            if is_kept is None and number in rows and has_header:
                if first_header is None:
                    stream.write(encode(header))
                elif header.split() != first_header.removeprefix("\ufeff").split():
                    raise _unlike_error()
                first_header = header
            is_kept = rows.get(number, is_kept)
            if is_kept is None:
                header += line
            elif is_kept and (has_header or number in rows):
                stream.write(encode(line if line.endswith(("\n", "\r")) else f"{line}\n"))
        first_header = first_header or ""


def _last_line(corpus: Corpus, file: File, start: int) -> int | None:
    """Return where the last row that was read ends, or None if it ends the file."""
    if not corpus.report.stopped_at:
        return None
    with (reading := _reading(corpus, file)).closing:
        (sheet,) = TABLES[file.extension](reading)
        starts = (int(line) for rows in sheet.read([0]) for line in rows.lines)
        return next((line - 1 for line in starts if line > start), None)


def file_lines(corpus: Corpus, file: File) -> Iterator[str]:
    """Yield a text file's lines as they stand, with their ends."""
    with (reading := _reading(corpus, file)).closing:
        next(reading.text(), None)  # which finds the encoding
        yield from io.TextIOWrapper(reading.open(), reading.report.encoding, newline="")


def _unlike_error() -> TokcoreError:
    return TokcoreError(
        "The files' columns differ, so they cannot be kept as one. Give each alone."
    )
