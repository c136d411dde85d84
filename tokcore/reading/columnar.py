"""Tables whose columns have types: Parquet and Arrow files, Arrow tables and DataFrames."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.reading.containers import UploadBudget
from tokcore.reading.contents import FileReading, SkippedFileError
from tokcore.reading.files import CHUNK
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import (
    BATCH_ROWS,
    Rows,
    Sheet,
    as_strings,
    cell_text,
    nested,
    without_nulls,
)
from tokcore.text import clean

if TYPE_CHECKING:
    import pandas as pd

# Given the numbers of some columns, it yields their cells from the start, some rows at a time.
ColumnReader = Callable[[Sequence[int]], Iterator[list[pa.Array]]]

_SAMPLE_ROWS = 20
_MOST_ROWS = 16_384
_FRAME_STARTS = (b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18")  # of Zstandard and LZ4


@dataclass(frozen=True)
class ArrowRows(Rows):
    columns: Sequence[str]
    arrays: dict[int, pa.Array]  # only of the columns that were read

    def texts(self, column: int, report: ReadingReport) -> pa.LargeStringArray:
        array = self.arrays[column]
        if not _is_flat(array.type):
            return as_strings(array.to_pylist(), report)
        # A slice is copied first, or the cast would take time for all the rows before it.
        return pa.concat_arrays([array]).cast(pa.large_string())

    def records(self) -> list[Any]:
        names = [self.columns[n] for n in self.arrays]
        cells = (array.to_pylist(maps_as_pydicts="lossy") for array in self.arrays.values())
        rows = (dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True))
        return [nested(without_nulls(row).items()) for row in rows]


def open_parquet(reading: FileReading) -> list[Sheet]:
    import pyarrow.parquet as pq  # which is slow to import

    stream, budget = reading.open_seekable(), reading.budget
    about = pq.read_metadata(stream)
    groups = [about.row_group(n).total_byte_size for n in range(about.num_row_groups)]
    if budget:
        budget.charge(sum(groups))
        budget.check_piece(max(groups, default=0))
    leaves = [about.schema.column(n).path for n in range(about.num_columns)]
    # One entry of a dictionary can fill every row, so an upload's stay dictionaries until measured.
    coded = leaves if budget else None
    file = pq.ParquetFile(
        stream, metadata=about, pre_buffer=False, buffer_size=CHUNK, read_dictionary=coded
    )
    step = min(_MOST_ROWS, max(1, CHUNK * about.num_rows // max(sum(groups), 1)))
    columns = [leaf.name for field in file.schema_arrow for leaf in field.flatten()]

    def read(wanted: Sequence[int], rows: int = step) -> Iterator[list[pa.Array]]:
        names = [columns[n] for n in wanted]
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names)), use_threads=False):
            table = _flattened(batch)
            yield [table[name].chunk(0) for name in names]

    first = next(read(range(len(columns)), min(step, _SAMPLE_ROWS)), [])
    return [_sheet(reading.file.name, columns, first, read, budget)]


def open_arrow(reading: FileReading) -> list[Sheet]:
    """Return the table of an Arrow file, which may be in the stream format or in Feather's."""
    stream = reading.open_seekable()
    # Arrow unpacks a batch whole, and does not say beforehand how large it will be.
    if reading.budget:
        data = stream.read()
        compressed = any(start in data for start in _FRAME_STARTS)
        if compressed or re.search(r"_view|run_end", str(list(_open_ipc(stream).schema.types))):
            raise SkippedFileError("packed Arrow, which cannot be uploaded; save it as Parquet")
    return [arrow_sheet(reading.file.name, partial(_ipc_batches, stream), reading.budget)]


def whole_batches(reading: FileReading) -> Iterable[pa.RecordBatch]:
    """Return a Parquet or Arrow file's rows as they are stored, with every column."""
    import pyarrow.parquet as pq

    stream = reading.open_seekable()
    if reading.file.extension in ("arrow", "feather"):
        return _ipc_batches(stream)
    file = pq.ParquetFile(stream, pre_buffer=False, buffer_size=CHUNK)
    batches: Iterable[pa.RecordBatch] = file.iter_batches(BATCH_ROWS, use_threads=False)
    return batches


def _open_ipc(stream: IO[bytes]) -> Any:
    stream.seek(0)
    is_stream = stream.read(6) != b"ARROW1"
    stream.seek(0)
    return pa.ipc.open_stream(stream) if is_stream else pa.ipc.open_file(stream)


def _ipc_batches(stream: IO[bytes]) -> Iterable[pa.RecordBatch]:
    file = _open_ipc(stream)
    is_stream = isinstance(file, pa.RecordBatchReader)
    return file if is_stream else map(file.get_batch, range(file.num_record_batches))


def arrow_sheet(
    name: str, batches: Callable[[], Iterable[pa.RecordBatch]], budget: UploadBudget | None = None
) -> Sheet:
    def read(wanted: Sequence[int]) -> Iterator[list[pa.Array]]:
        for table in map(_flattened, filter(len, batches())):
            yield [table.column(n).chunk(0) for n in wanted]

    top = next(
        (_flattened(batch[:_SAMPLE_ROWS]) for batch in batches() if len(batch)), pa.table([])
    )
    return _sheet(name, top.column_names, [column.chunk(0) for column in top], read, budget)


def frame_sheet(frame: pd.DataFrame, report: ReadingReport) -> Sheet:
    import pandas as pd

    def cells(column: pd.Series, report: ReadingReport) -> pa.Array:
        if isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow":
            return pa.chunked_array(pa.array(column)).combine_chunks()
        pairs = zip(column, column.isna(), strict=True)
        values = ["" if missing else str(v) if type(v) is bool else v for v, missing in pairs]
        return as_strings([v if type(v) is str else without_nulls(v) for v in values], report)

    def read(wanted: Sequence[int]) -> Iterator[list[pa.Array]]:
        return _in_steps(
            len(frame), lambda rows: [cells(frame.iloc[rows, n], report) for n in wanted]
        )

    top = [frame.iloc[:_SAMPLE_ROWS, n] for n in range(frame.shape[1])]
    names = [clean(str(name))[0] for name in frame.columns]
    sheet = _sheet("the DataFrame", names, [cells(column, ReadingReport()) for column in top], read)
    holding = (
        n
        for n, column in enumerate(top)
        if any(isinstance(cell, list | tuple | dict | np.ndarray) for cell in column)
    )
    return replace(sheet, nested=frozenset(holding))


def list_sheet(name: str, texts: Sequence[str | None], report: ReadingReport) -> Sheet:
    def read(_: Sequence[int]) -> Iterator[list[pa.Array]]:
        return _in_steps(len(texts), lambda rows: [as_strings(texts[rows], report)])

    return _sheet(name, ["text"], [], read)


def _in_steps(length: int, convert: Callable[[slice], list[pa.Array]]) -> Iterator[list[pa.Array]]:
    """Yield Python's rows as arrays, as many at a time as make about a chunk."""
    start, step = 0, _SAMPLE_ROWS
    while start < length:
        yield (arrays := convert(slice(start, start + step)))
        start += step
        step = min(_MOST_ROWS, max(1, step * CHUNK // sum(array.nbytes for array in arrays)))


def _sheet(
    name: str,
    columns: Sequence[str],
    first: list[pa.Array],
    read_columns: ColumnReader,
    budget: UploadBudget | None = None,
) -> Sheet:
    """Return a sheet. An upload's `budget` is told how far it expands, before it does."""

    def read(wanted: Sequence[int]) -> Iterator[ArrowRows]:
        if budget:
            for arrays in read_columns(wanted):
                budget.charge(sum(map(_expanded_size, arrays)))
        line = 1
        for arrays in read_columns(wanted):
            count, size = len(arrays[0]), sum(map(_expanded_size, arrays))
            step = min(_MOST_ROWS, max(1, count * 2 * CHUNK // max(size, 1)))
            for start in range(0, count, step):
                part = {n: a.slice(start, step) for n, a in zip(wanted, arrays, strict=True)}
                yield ArrowRows(line + np.arange(start, min(start + step, count)), columns, part)
            line += count

    if budget:
        budget.charge(sum(map(_expanded_size, first)))
    holding = frozenset(n for n, array in enumerate(first) if not _is_flat(array.type))
    shown = [[cell_text(cell)[:500] for cell in array.to_pylist()] for array in first]
    return Sheet(name, columns, list(zip(*shown, strict=True)), read, holding)


def _flattened(batch: pa.RecordBatch) -> pa.Table:
    """Return the batch, checked for damage, with a column for each field of a struct."""
    batch.validate(full=True)
    return pa.Table.from_batches([batch]).flatten()


def _is_flat(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _expanded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        entries = array.dictionary
        entries = entries if "binary" in str(entries.type) else entries.cast(pa.large_string())
        return int(pc.sum(pc.binary_length(entries).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_expanded_size, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray) and not isinstance(array, pa.MapArray):
        return _expanded_size(array.flatten())
    return max(int(array.nbytes), len(array))  # a column of nulls takes no bytes at all
