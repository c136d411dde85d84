"""Folders of tables, Arrow, and the objects of the `datasets` library."""

import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest

import tokcore
from tests.corpus.support import RECORDS, TEXTS, as_arrow, as_csv, as_zip, notes, texts, write
from tests.support.tokenizers import load, reference_ids
from tokcore import TokcoreError
from tokcore.reading import Corpus, Options, Upload

COMPANIONS = {
    "README.md": "# A data set",
    "LICENSE": "Free to use.",
    "datapackage.json": json.dumps({"resources": [{"text": "Not a row of it."}]}),
    "version.json": json.dumps({"version": 2}),
}
TABLES = {
    "data/a.csv": as_csv(),
    "license.json": json.dumps(RECORDS),
    "dataset_train.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_data_sets_readme_and_metadata_are_not_data(table, tmp_path):
    files = {table: TABLES[table], **COMPANIONS}
    write(tmp_path, files)
    for source in (tmp_path, Upload("a.zip", as_zip(files))):
        found = Corpus(source)
        assert list(found.texts()) == TEXTS
        assert "Skipped 4 files: a data set's README or metadata" in notes(found)
    assert len(list(Corpus([tmp_path / "README.md", tmp_path / table]).texts())) == 1 + len(TEXTS)


def test_a_source_tree_keeps_every_file_whole(tmp_path):
    files = {"README.md": "# A tool", "a.js": "run()", "b.js": "stop()", "c.json": '{"code": "E1"}'}
    write(tmp_path, files)
    assert list(Corpus(tmp_path).texts()) == list(files.values())
    write(tmp_path, {"c.json": "{}", "d.json": "{}", "e.json": "{}", "f.json": "{}"})
    assert len(list(Corpus(tmp_path).texts())) == 7


def test_a_data_set_beside_a_source_tree_is_still_read_as_tables(tmp_path):
    write(
        tmp_path, {"src/a.py": "a", "src/b.py": "b", "data/a.csv": "id,phrase\n1,Good day to you"}
    )
    assert list(Corpus([tmp_path / "src", tmp_path / "data"]).texts())[2:] == ["Good day to you"]


def test_compressed_arrow_is_read_from_a_path_only(tmp_path):
    data = as_arrow(RECORDS, pa.ipc.new_file, compression="zstd")
    write(tmp_path, {"a.feather": data})
    assert list(Corpus(tmp_path).texts()) == TEXTS
    with pytest.raises(TokcoreError, match="save it as Parquet"):
        texts("a.feather", data)


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view(), pa.dictionary("int8", "string")])
def test_arrow_tables_and_arrays(kind):
    column = pa.chunked_array([TEXTS, [], [None, *TEXTS]], kind)
    table = pa.table({"id": range(len(column)), "text": column})
    for source in (table, table.combine_chunks().to_batches()[0], column, {"a": table}):
        documents = list(Corpus(source).documents())
        assert [d.text for d in documents] == TEXTS * 2
        assert documents[-1].line == len(column)


def test_rows_in_memory_come_in_few_batches_with_their_places():
    rows = [str(n) for n in range(1, 100_001)]
    for source in (rows, pd.DataFrame({"text": rows}), pa.table({"text": rows})):
        batches = list(Corpus(source))
        assert len(batches) < 10
        assert [text for batch in batches for text in batch.texts.to_pylist()] == rows
        assert [str(line) for batch in batches for line in batch.lines] == rows


def test_the_datasets_library_is_not_imported():
    code = (
        "import sys; from tokcore.reading import Corpus;"
        "list(Corpus({'a': ['b']})); sys.exit('datasets' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_real_data_sets_in_memory_and_on_disk(tmp_path):
    import datasets

    train = datasets.Dataset.from_list(RECORDS)
    splits = datasets.DatasetDict(train=train, test=train.select([4, 0]))
    expected = [("train", text) for text in TEXTS] + [("test", TEXTS[4]), ("test", TEXTS[0])]
    splits.save_to_disk(tmp_path, num_shards={"train": 2, "test": 1})
    datasets.load_from_disk(tmp_path).map(lambda row: row)  # which leaves copies in the folder
    assert list(tmp_path.glob("*/cache-*.arrow"))
    for source in (splits, tmp_path):
        assert sorted((d.group, d.text) for d in Corpus(source).documents()) == sorted(expected)
    for source in (train.with_format("numpy"), train.to_iterable_dataset(), train["text"]):
        assert list(Corpus(source).texts()) == TEXTS
    by_language = Corpus(train, Options(group_by="language")).documents()
    assert [d.group for d in by_language] == [record["language"] for record in RECORDS]
    (total,) = tokcore.stats(load("mixtral-8x7b"), train).totals
    assert total["tokens"] == sum(len(reference_ids("mixtral-8x7b", text)) for text in TEXTS)
