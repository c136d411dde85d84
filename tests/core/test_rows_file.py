"""Rows files, read back by other libraries."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tokcore.errors import TokcoreError
from tokcore.rows_file import ROWS_FORMATS, RowsFile, rows_download

COLUMNS = {"file": str, "line": int, "side": str, "codes": list}
ROWS = [
    {"file": '=HYPERLINK("x")', "line": 1, "side": None, "codes": ["too-long", "no-stop"]},
    {"file": 'नमस्ते, "a"\nb', "line": None, "side": "chosen", "codes": []},
]
AS_CSV = [
    {"file": '\'=HYPERLINK("x")', "line": "1", "side": "", "codes": "too-long no-stop"},
    {"file": 'नमस्ते, "a"\nb', "line": "", "side": "chosen", "codes": ""},
]


def read(data, extension):
    if extension == "csv":
        return list(csv.DictReader(io.StringIO(data.decode(), newline="")))
    if extension == "jsonl":
        return list(map(json.loads, data.splitlines()))
    return pq.read_table(io.BytesIO(data)).to_pylist()


@pytest.mark.parametrize("extension", ROWS_FORMATS)
def test_rows_come_back_in_order_however_they_were_given(extension, tmp_path):
    path = tmp_path / f"rows.{extension.upper()}"
    with RowsFile(path).writer(COLUMNS) as write:
        for row in ROWS * 60:
            write([{**row, "other": 1}])
        write([])
        write(pa.Table.from_pylist(ROWS * 9_000))
    assert read(path.read_bytes(), extension) == (AS_CSV if extension == "csv" else ROWS) * 9_060


@pytest.mark.parametrize("extension", ROWS_FORMATS)
def test_a_download_is_the_same_file_and_may_be_empty(extension):
    mark = b"\xef\xbb\xbf" if extension == "csv" else b""
    data = rows_download(extension, COLUMNS, [ROWS[:1], ROWS[1:]])
    assert data.startswith(mark)
    assert read(data.removeprefix(mark), extension) == (AS_CSV if extension == "csv" else ROWS)
    assert read(rows_download(extension, COLUMNS, []), extension) == []


@pytest.mark.parametrize("extension", ROWS_FORMATS)
def test_rows_are_streamed_and_a_failure_leaves_nothing(extension, tmp_path):
    output = RowsFile(tmp_path / f"rows.{extension}")
    with pytest.raises(KeyboardInterrupt), output.writer({"line": int}) as write:
        write(pa.table({"line": range(50_000)}))
        assert next(tmp_path.iterdir()).stat().st_size > 100_000
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_another_extension_and_an_input_are_refused(tmp_path):
    with pytest.raises(TokcoreError, match=r"End it in \.csv, \.jsonl or \.parquet"):
        RowsFile(tmp_path / "rows.xlsx")
    (path := tmp_path / "data.csv").write_text("text\n")
    with pytest.raises(TokcoreError, match="overwrite the input"):
        RowsFile(path, [path])
