import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus.support import (
    HEADER,
    RECORDS,
    ROWS,
    TEXTS,
    as_csv,
    as_xlsx,
    chunks_of,
    corpus,
    notes,
    texts,
)
from tokcore import LimitError, TokcoreError
from tokcore.reading import Corpus, Options, QuestionError

TABLE = [HEADER, *ROWS]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "clean.csv": as_csv(),
    "semicolons.CSV": as_csv(delimiter=";"),
    "tabs.csv": as_csv(delimiter="\t"),
    "bars.csv": as_csv(delimiter="|"),
    "clean.tsv": as_csv(delimiter="\t"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "mac.csv": as_csv(lineterminator="\r"),
    "excel.csv": as_csv().encode("utf-8-sig"),
    "ansi.csv": as_csv(delimiter=";").encode("cp1252"),
    "unicode.csv": as_csv(delimiter="\t").encode("utf-16"),
    "sep.csv": "sep=;\n" + as_csv(delimiter=";"),
    "title.csv": "Survey results,,\n,,\n" + as_csv(),
    "details.csv": "# Exported: Monday, noon\nSource,the web\n\n" + as_csv(),
    "gaps.csv": as_csv([HEADER, [], *ROWS[:2], ["  "], ["", "", ""], *ROWS[2:], [], []]),
    "capitals.csv": as_csv([["ID ", "Language ", "TEXT "], *ROWS]),
    "trailing.csv": as_csv([[*row, ""] for row in TABLE]),
    "spaced.csv": "id, language, text\n" + as_csv(ROWS).replace(",English,", ", English, "),
    "pandas.csv": pd.DataFrame(RECORDS).to_csv(),
    "clean.jsonl": JSONL,
    "windows.jsonl": JSONL.replace("\n", "\r\n\r\n").encode("utf-16"),
    "array.jsonl": json.dumps(RECORDS),
    "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "lines.json": JSONL,
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "lists.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "clean.xlsx": as_xlsx(Data=TABLE),
    "title.xlsx": as_xlsx(Data=[[], [None, "Survey"], [], *([None, *row] for row in TABLE)]),
    "notes.xlsx": as_xlsx(Notes=[["Read me"], ["Collected in June."]], Data=TABLE),
    "clean.parquet": pd.DataFrame(RECORDS).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(name):
    documents = corpus(name, SAVED[name], group_by="language").documents()
    assert [[d.group, d.text] for d in documents] == [row[1:] for row in ROWS]


CELLS = st.lists(st.sampled_from(["a", "é", "🦊", ",", ";", "\t", '"', "\n", "\r\n", " ", "\\"]))
COLUMN = st.lists(CELLS.map("".join), max_size=12).map(lambda cells: ["first", "second", *cells])


@settings(max_examples=150)
@given(COLUMN, st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n"]), st.integers(24, 80))
def test_any_csv_cells_come_back_with_their_lines(cells, separator, end, size):
    lines, data = [], f"id{separator}text{end}"
    for number, cell in enumerate(cells):
        lines.append(data.count("\n") + 1)
        data += as_csv([[number, cell]], delimiter=separator, lineterminator=end)
    with chunks_of(size):
        found = [(d.line, d.text) for d in corpus("a.csv", data, encoding="utf-8").documents()]
    assert found == [(line, cell) for line, cell in zip(lines, cells, strict=True) if cell]


@settings(max_examples=100)
@given(COLUMN, st.sampled_from(["a.json", "a.jsonl"]), st.booleans(), st.integers(8, 80))
def test_any_json_strings_come_back(cells, name, escaped, size):
    records = [json.dumps({"n": 1.5, "text": cell}, ensure_ascii=escaped) for cell in cells]
    data = "[" + ",\n".join(records) + "]" if name == "a.json" else "\n".join(records)
    with chunks_of(size):
        found = [(d.line, d.text) for d in corpus(name, data, encoding="utf-8").documents()]
    assert found == [(line, cell) for line, cell in enumerate(cells, 1) if cell]


def test_quotation_marks_in_an_unquoted_tsv_are_text():
    lines = ["plain"] * 30 + ['"Stop," she said.', '"Never closed', 'a 5" disk']
    data = "id\ttext\n" + "".join(f"1\t{line}\n" for line in lines)
    assert texts("a.tsv", data) == lines
    with chunks_of(64):
        assert texts("a.tsv", data) == lines


@pytest.mark.parametrize(
    "layout", ["text\n{}\n{}", "phrase\n{}\n{}", "n;phrase\n1;{}\n2;{}", "{}\n{}"]
)
def test_commas_in_sentences_are_not_separators(layout):
    sentences = ["Well, it is a fine day.", "Yes, so it seems to me."]
    assert texts("a.csv", layout.format(*sentences)) == sentences


def test_a_line_of_spaces_is_an_empty_row_in_a_table_of_one_column():
    assert texts("a.csv", "text\n a\n  \nb\n") == [" a", "b"]


def test_a_very_long_cell_is_read():
    long = "word " * 500_000
    assert texts("a.csv", as_csv([["id", "text"], [1, long + '"'], [2, "b"]])) == [long + '"', "b"]


def test_a_table_without_a_header_loses_no_row():
    assert texts("a.tsv", as_csv(ROWS, delimiter="\t"), text_columns=("3",)) == TEXTS
    assert texts("a.csv", "cat\ndog\n", header=False) == ["cat", "dog"]
    assert texts("a.csv", "cat\ndog\n", header=True) == ["dog"]
    with pytest.raises(QuestionError, match="header=False"):
        texts("a.csv", "cat\ndog\n")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", 'id,text\n1,"a\nb"\n2,one, two\n3,c\n', "line 4: expected 2 cells but found 3"),
        ("a.csv", "id,text\n1,a\n2\n3,c\n", "line 3: expected 2 cells but found 1"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,c\n', "line 3: a quoted cell, which runs on to line 4"),
        ("a.csv", 'id,text\n1,a\n2,"Stop" she said\n', "line 3: a quoted cell is not"),
        ("a.csv", "```csv\ntext\na\n", "line 1: a Markdown code fence"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b\n{"text": "c"}', "line 3: not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}', "line 2: a list or object"),
        ("a.jsonl", '{"text": "a"}\n"b"', "line 2: not an object"),
    ],
)
def test_a_malformed_record_is_named_with_its_line(name, data, message):
    with pytest.raises(TokcoreError, match=message):
        texts(name, data)
    assert f"1 record: malformed ({name}, {message}" in notes(
        corpus(name, data, skip_malformed=True)
    )


@pytest.mark.parametrize("data", ['[\n"a",\n"b" "c"]', '[\n"a",\n"b"', '[\n"a"\n] x'])
def test_a_broken_json_array_is_named_with_its_line(data):
    with pytest.raises(TokcoreError, match="line 3: not valid JSON"):
        texts("a.json", data)


def test_an_open_quote_in_the_header_is_an_error():
    with pytest.raises(TokcoreError, match="line 1: a quoted cell"):
        texts("a.csv", '"text\na\nb')


def test_json_numbers_keep_their_spelling():
    assert texts("a.jsonl", '{"text": 1e5}\n{"text": 1.50}\n{"text": 7}') == ["1e5", "1.50", "7"]


@pytest.mark.parametrize("escape", ["\\ud83e", "\\udd8a"])
def test_lone_surrogates_are_replaced_and_reported(escape):
    found = corpus("a.jsonl", f'{{"text": "a{escape}"}}\n{{"text": "\\ud83e\\udd8a"}}\n')
    assert list(found.texts()) == ["a\ufffd", "🦊"]
    assert "Replaced 1 lone surrogate" in notes(found)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_nested_keys_are_columns(name):
    records = [{"text": "a", "meta": {"lang": "en"}}, {"text": "b", "meta": {"lang": None}}]
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), data)
    data = data.getvalue() if name == "a.parquet" else "\n".join(map(json.dumps, records))
    documents = corpus(name, data, group_by="meta.lang").documents()
    assert [d.group for d in documents] == ["en", "(no value)"]


def test_json_that_is_no_table_is_text():
    data = json.dumps({"name": "thing", "scripts": {"test": "run"}}, indent=2)
    assert texts("package.json", data) == [data]


def test_the_text_column_is_picked_only_when_obvious():
    assert texts("a.csv", "n,code,phrase\n1,en,Good morning to you\n") == ["Good morning to you"]
    with pytest.raises(TokcoreError, match="Which column"):
        texts("a.csv", "English,Thai\nGood day,สวัสดีครับ วันนี้อากาศดีมาก เราไปเดินเล่นกันไหม\n")
    for header in ("English,French", "review,reply"):
        with pytest.raises(TokcoreError, match=f"Which column.*{header.replace(',', ', ')}"):
            texts("a.csv", f"{header}\nGood morning,Bon matin\n")
    with pytest.raises(TokcoreError, match=r"no column 'body'. Choose among: id, language, text"):
        texts("a.csv", as_csv(), text_columns=("body",))
    with pytest.raises(TokcoreError, match=r"2 columns called 'text'.*1 or 2"):
        texts("a.csv", "text,text\na,b\n", text_columns=("text",))


def test_several_text_columns_are_groups():
    found = corpus("a.csv", "key,English,Thai\nhi,Hello,สวัสดี\n", text_columns=("english", "Thai"))
    assert [(d.group, d.text) for d in found.documents()] == [
        ("English", "Hello"),
        ("Thai", "สวัสดี"),
    ]


def test_what_is_left_out_is_reported():
    said = notes(corpus("a.csv", "Survey,,\nid,lang,text\n1,en,a\n2,en,\n\n"))
    assert "1 row: above the header" in said
    assert "2 rows: nothing in column 'text' (a.csv, line 4" in said
    assert "1 sheet: other columns (notes.xlsx, sheet Notes)" in notes(
        corpus("notes.xlsx", SAVED["notes.xlsx"])
    )


def test_sheets_that_are_alike_are_groups():
    data = as_xlsx(English=[["text"], ["Hello"]], Thai=[["text"], ["สวัสดี"], [12.0]])
    assert [(d.group, d.text) for d in corpus("ui.xlsx", data).documents()] == [
        ("ui: English", "Hello"),
        ("ui: Thai", "สวัสดี"),
        ("ui: Thai", "12"),
    ]


def test_groups_ignore_spaces_and_accent_storage_and_are_limited(monkeypatch):
    found = corpus("a.csv", "g,text\né,a\n e\u0301 ,b\nÉ,c\n", group_by="g")
    assert [d.group for d in found.documents()] == ["é", "é", "É"]
    assert "almost alike" in notes(found)
    monkeypatch.setenv("TOKCORE_LIMIT_GROUPS", "1")
    with pytest.raises(LimitError, match="group column"):
        list(found)


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_a_dataframe(dtype):
    frame = pd.DataFrame({"text": pd.Series([*TEXTS * 9, None], dtype=dtype), 7: 1})
    documents = list(Corpus(frame, Options(group_by="7")).documents())
    assert [(d.group, d.text) for d in documents] == [("1", text) for text in TEXTS * 9]
