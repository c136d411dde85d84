"""A row for each document or example, streamed into CSV, JSON Lines or Parquet.

with RowsFile(path, inputs).writer({"file": str, "tokens": int, "codes": list}) as write:
    write([{"file": "a.jsonl", "tokens": 7, "codes": ["too-long"]}])
"""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import IO, TypeAlias

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.errors import TokcoreError
from tokcore.saving import OutputFile, StrPath
from tokcore.table import inert

ROWS_FORMATS = ("csv", "jsonl", "parquet")
# Each column's name and type: str, int, float, bool, or list for a list of words. Any may be None.
ColumnTypes = Mapping[str, type]
# Some rows, as dicts or as a table. Columns that the file does not have are left out.
SomeRows: TypeAlias = Sequence[Mapping[str, object]] | pa.Table
WriteRows = Callable[[SomeRows], None]

_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
}
_ROWS_AT_ONCE = 16_384


class RowsFile(OutputFile):
    """A file to save rows in, in the format that its extension names."""

    def __init__(self, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
        super().__init__(path, inputs)
        self.extension = self.path.suffix[1:].lower()
        if self.extension not in ROWS_FORMATS:
            raise TokcoreError(
                f"From the name {self.path}, tokcore cannot tell the format of the rows. "
                "End it in .csv, .jsonl or .parquet."
            )

    @contextmanager
    def writer(self, columns: ColumnTypes) -> Iterator[WriteRows]:
        """Yield a function that adds rows. The file appears only if the block does not raise."""
        with self.open() as stream, _writer(stream, self.extension, columns) as write:
            yield write

    def save(self, columns: ColumnTypes, parts: Iterable[SomeRows]) -> None:
        with self.writer(columns) as write:
            for part in parts:
                write(part)


def rows_download(extension: str, columns: ColumnTypes, parts: Iterable[SomeRows]) -> bytes:
    """Return a rows file for a page. A CSV has the byte-order mark by which Excel knows UTF-8."""
    stream = io.BytesIO()
    if extension == "csv":
        stream.write(codecs.BOM_UTF8)
    with _writer(stream, extension, columns) as write:
        for part in parts:
            write(part)
    return stream.getvalue()


@contextmanager
def _writer(stream: IO[bytes], extension: str, columns: ColumnTypes) -> Iterator[WriteRows]:
    """Yield a function that takes any number of rows, and writes them in blocks of one size."""
    schema = pa.schema({name: _ARROW_TYPES[kind] for name, kind in columns.items()})
    held = schema.empty_table()
    with closing(_SINKS[extension](stream, schema)) as sink:

        def write(rows: SomeRows) -> None:
            nonlocal held
            table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows, schema)
            held = pa.concat_tables([held, table.select(schema.names).cast(schema)])
            if held.column(0).num_chunks > 100:  # as when rows come one at a time
                held = held.combine_chunks()
            while len(held) >= _ROWS_AT_ONCE:
                sink.write_table(held[:_ROWS_AT_ONCE])
                held = held[_ROWS_AT_ONCE:]

        yield write
        sink.write_table(held)


class _CsvSink:
    """A list is its words with spaces between. Text that would run as a formula gets a `'`."""

    def __init__(self, stream: IO[bytes], schema: pa.Schema) -> None:
        from pyarrow import csv

        flat = pa.schema(
            {f.name: pa.string() if pa.types.is_list(f.type) else f.type for f in schema}
        )
        options = csv.WriteOptions(quoting_header="none")
        self._writer = csv.CSVWriter(stream, flat, write_options=options)

    def write_table(self, table: pa.Table) -> None:
        self._writer.write_table(pa.table(list(map(_cells, table.columns)), table.column_names))

    def close(self) -> None:
        self._writer.close()


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, " ")
    if not pa.types.is_string(column.type):
        return column
    distinct = column.unique().drop_null()
    safe = pa.array(map(inert, distinct.to_pylist()), pa.string())
    return safe.take(pc.index_in(column, distinct))


class _JsonLinesSink:
    def __init__(self, stream: IO[bytes], schema: pa.Schema) -> None:
        self._stream = stream

    def write_table(self, table: pa.Table) -> None:
        self._stream.writelines(orjson.dumps(row) + b"\n" for row in table.to_pylist())

    def close(self) -> None:
        """Do nothing, since the format has no ending."""


def _parquet_sink(stream: IO[bytes], schema: pa.Schema) -> "pa.parquet.ParquetWriter":
    from pyarrow import parquet

    return parquet.ParquetWriter(stream, schema)


_SINKS = {"csv": _CsvSink, "jsonl": _JsonLinesSink, "parquet": _parquet_sink}
