"""Parquet files and DataFrames, whose columns have types."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tokcore.operations.corpus.read.containers import Budget
from tokcore.operations.corpus.read.contents import CHUNK
from tokcore.operations.corpus.read.report import Report
from tokcore.operations.corpus.read.rows import Rows, Sheet, strings
from tokcore.text import clean, readable

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_ROWS = 20
_MOST_ROWS = 16_384


def open_parquet(stream: IO[bytes], budget: Budget | None) -> Sheet:
    """An upload's `budget` is told how far the file expands, before it does."""
    about = pq.read_metadata(stream)
    groups = [about.row_group(n).total_byte_size for n in range(about.num_row_groups)]
    stored = sum(groups)
    leaves = [about.schema.column(n).path for n in range(about.num_columns)]
    # One entry of a dictionary can fill every row, so an upload's stay dictionaries until measured.
    file = pq.ParquetFile(
        stream,
        metadata=about,
        pre_buffer=False,
        buffer_size=CHUNK,
        read_dictionary=leaves if budget else None,
    )
    step = min(_MOST_ROWS, max(1, CHUNK * about.num_rows // max(stored, 1)))
    fields = [leaf for field in file.schema_arrow for leaf in field.flatten()]

    def batches(wanted: Sequence[int], rows: int) -> Iterator[list[pa.Array]]:
        names = [fields[n].name for n in wanted]
        for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names)), use_threads=False):
            table = pa.Table.from_batches([batch]).flatten()
            table.validate(full=True)
            yield [table[name].chunk(0) for name in names]

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        if budget:
            for arrays in batches(wanted, step):
                budget.charge(sum(map(_expanded_size, arrays)))
        line = 1
        for arrays in batches(wanted, step):
            count = len(arrays[0])
            part = max(1, count * 2 * CHUNK // max(sum(map(_expanded_size, arrays)), 1))
            for start in range(0, count, part):
                cells = [_as_text(array.slice(start, part)) for array in arrays]
                yield Rows(cells, line + start + np.arange(len(cells[0])))
            line += count

    if budget:
        budget.charge(stored)
        budget.hold(max(groups, default=0))
    first = next(batches(range(len(fields)), min(step, _SAMPLE_ROWS)), [])
    if budget:
        budget.charge(sum(map(_expanded_size, first)))
    nested = frozenset(n for n, field in enumerate(fields) if not _is_flat(field.type))
    shown = [[text or "" for text in _as_text(array, 500).to_pylist()] for array in first]
    return Sheet([field.name for field in fields], list(zip(*shown, strict=True)), read, nested)


def _is_flat(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return not (pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _expanded_size(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return sum(map(_expanded_size, array.flatten()))
    if isinstance(array, pa.ListArray | pa.LargeListArray) and not isinstance(array, pa.MapArray):
        return _expanded_size(array.flatten())
    return int(array.nbytes)


def _as_text(array: pa.Array, preview: int | None = None) -> pa.LargeStringArray:
    """With `preview`, any column will do, a picture's bytes too, and cells are cut short."""
    if _is_flat(array.type) and not preview:
        return array.cast(pa.large_string())
    texts = (_text(value) for value in array.to_pylist())
    return strings([text and text[:preview] for text in texts], Report())


def _text(value: object) -> str | None:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, bytes):
        return readable(value)
    return None if value is None else str(value)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def open_frame(frame: pd.DataFrame, report: Report) -> Sheet:
    import pandas as pd

    def cells(column: pd.Series, report: Report) -> pa.LargeStringArray:
        if isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow":
            return pa.chunked_array(pa.array(column)).combine_chunks().cast(pa.large_string())
        pairs = zip(column, column.isna(), strict=True)
        return strings([None if missing else _text(value) for value, missing in pairs], report)

    def read(wanted: Sequence[int]) -> Iterator[Rows]:
        start, step = 0, _SAMPLE_ROWS
        while start < len(frame):
            arrays = [cells(frame.iloc[start : start + step, n], report) for n in wanted]
            yield Rows(arrays, start + 1 + np.arange(len(arrays[0])))
            start += step
            step = min(_MOST_ROWS, max(1, step * CHUNK // sum(array.nbytes for array in arrays)))

    first = [frame.iloc[:_SAMPLE_ROWS, n] for n in range(frame.shape[1])]
    shown = [[text or "" for text in cells(column, Report()).to_pylist()] for column in first]
    nested = frozenset(
        n
        for n, column in enumerate(first)
        if any(isinstance(value, list | tuple | dict | np.ndarray) for value in column)
    )
    names = [clean(str(name))[0] for name in frame.columns]
    return Sheet(names, list(zip(*shown, strict=True)), read, nested)
