"""The clean file, the rows file, and the gate."""

import gzip
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import tokcore
from tests.chat.support import SUM, model_folder, turns
from tests.support.tokenizers import SMOLLM, load

ROWS = [
    {"instruction": "Say é", "output": "é,\n“two” lines", "score": 0.5},
    {"instruction": "Say nothing", "output": "", "score": 1.5},
    {"instruction": "=Count", "output": "1", "score": None},
]


def kept(tmp_path, name, files, **options):
    (folder := tmp_path / "in").mkdir()
    for file, data in files.items():
        (folder / file).write_bytes(data)
    tokcore.audit(load(SMOLLM), folder, keep=tmp_path / name, **options)
    return (tmp_path / name).read_bytes()


def test_json_lines_keep_their_bytes(tmp_path):
    good = '{ "output":"\\u00e9", "instruction" : "é\u2028", "n": 1e5}'.encode()
    bad = json.dumps(ROWS[1]).encode()
    files = {
        "a.jsonl": good + b"\r\n\r\n" + bad + b"\r\n" + good,
        "b.jsonl.gz": gzip.compress(bad + b"\n" + good + b"\n"),
    }
    assert kept(tmp_path, "out.jsonl", files) == good + b"\r\n" + (good + b"\n") * 2


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_stays_an_array(tmp_path, indent):
    data = json.dumps([*ROWS, None, 5, {**ROWS[0], "id": "\ud800"}], indent=indent).encode()
    found = json.loads(kept(tmp_path, "out.json", {"a.json": data}))
    assert found == [ROWS[0], ROWS[2], {**ROWS[0], "id": "\ud800"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_keeps_its_header_separator_and_encoding(tmp_path, encoding):
    def written(rows):
        return (
            pd.DataFrame(rows).to_csv(sep=";", index=False, lineterminator="\r\n").encode(encoding)
        )

    found = kept(tmp_path, "out.csv", {"a.csv": written(ROWS), "b.csv": written(ROWS[::-1])})
    assert found == written([ROWS[0], ROWS[2], ROWS[2], ROWS[0]])


@pytest.mark.parametrize("title", ["", "Exported in May\n\n"])
def test_a_shapes_keys_are_a_header_above_short_cells(tmp_path, title):
    (path := tmp_path / "a.csv").write_text(f"{title}Instruction,Output\nAdd,3\nSize,Big\n")
    assert list(tokcore.audit(load(SMOLLM), path).clean) == [True, True]


def test_parquet_keeps_its_schema(tmp_path):
    table = pa.Table.from_pylist(ROWS).append_column("image", pa.array([b"\xff"] * 3))
    parquet.write_table(table.replace_schema_metadata({"made": "here"}), stream := io.BytesIO())
    found = kept(
        tmp_path, "out.parquet", dict.fromkeys(["a.parquet", "b.parquet"], stream.getvalue())
    )
    found = parquet.read_table(io.BytesIO(found))
    assert found == table.take([0, 2, 0, 2]) and found.schema.metadata[b"made"] == b"here"


def test_only_the_rows_that_were_read_are_kept(tmp_path):
    data = pd.DataFrame(ROWS[::2] * 2).to_csv(index=False)
    found = kept(tmp_path, "out.csv", {"a.csv": data.encode()}, max_rows=3)
    assert len(pd.read_csv(io.BytesIO(found))) == 3


def test_a_table_in_memory_is_filtered_by_the_result():
    frame = pd.DataFrame(ROWS)
    assert frame[tokcore.audit(load(SMOLLM), frame).clean].index.tolist() == [0, 2]
    with pytest.raises(tokcore.TokcoreError, match="no file of rows"):
        tokcore.audit(load(SMOLLM), frame, keep="never.jsonl")


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return "audit", "-t", SMOLLM, "train.jsonl"


def test_the_gate(cli, train, tmp_path):
    outcome = cli(*train, "--rows", "rows.parquet")
    assert outcome.status == 0 and "empty-answer in 1 example" in outcome.out
    codes = pd.read_parquet("rows.parquet")["codes"].map(list).tolist()
    assert codes == [[], ["empty-answer"], []]
    statuses = {"too-long": 0, "empty-answer": 1, "any": 1, "pad-is-eos": 1, "no-such": 2}
    assert {code: cli(*train, "--fail-on", code).status for code in statuses} == statuses
    assert cli(*train, "--fail-on", "any", "--keep", "clean.jsonl").status == 1
    assert cli("audit", "-t", SMOLLM, "clean.jsonl", "--fail-on", "any").status == 0
    never_stops = model_folder(tmp_path / "model", {"eos_token_id": 0})
    assert cli("audit", "-t", never_stops, "clean.jsonl", "--fail-on", "no-stop-token").status == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--keep train.jsonl", "would overwrite the input"),
        ("--rows train.jsonl", "would overwrite the input"),
        ("--keep a.parquet", "Name the file a.jsonl"),
        ("--keep a.jsonl --rows a.jsonl", "Name two files"),
        ("--max-length 0", "above 0"),
        ("--conversation-column chat", "no column 'chat'"),
    ],
)
def test_what_is_refused_writes_nothing(cli, train, tmp_path, options, cause):
    outcome = cli(*train, *options.split())
    assert outcome.status == 2 and cause in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["train.jsonl"]


def test_a_column_with_another_name_is_asked_for(cli, tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps({"dialog": SUM, "id": 1}))
    assert "(--conversation-column)" in cli("audit", "-t", SMOLLM, path).err
    found = cli("audit", "-t", SMOLLM, path, "--conversation-column", "dialog", "--format", "json")
    assert (found.json["examples"], found.json["findings"]) == (1, [])


def test_standard_input_is_json(cli):
    arguments = ("audit", "-t", SMOLLM, "-", "--format", "json")
    assert cli(*arguments, stdin=json.dumps(ROWS).encode()).json["clean_rows"] == 2
    assert "line 1: not valid JSON" in cli(*arguments, stdin=b"some\nwords").err


def test_any_example_can_be_found_again(tmp_path):
    pair = {"prompt": turns("Hi"), "chosen": SUM[1:], "rejected": turns("", "No, thanks.")[1:]}
    (path := tmp_path / "a.jsonl").write_text(f"\n{{broken\n{json.dumps(pair)}")
    result = tokcore.audit(load(SMOLLM), path)
    assert result.source(0) == "{broken\n"
    counts = [tokcore.chat(load(SMOLLM), result.source(n)).count for n in (1, 2)]
    assert counts == result.counts.lengths.tolist()
