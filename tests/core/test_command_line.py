"""The command line's frame, `count`, `list` and `serve`."""

import csv
import io
import os
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import pytest

import tokcore
from tests.support import tokenizers as t
from tests.support.data import ROOT
from tokcore.cli import COMMANDS
from tokcore.table import to_csv

MIXTRAL = "mixtral-8x7b"
TEXT = "\ufeffone\r\ntwo 猫\n"


def test_count_takes_text_exactly_as_given(cli, tmp_path):
    (tmp_path / "a.txt").write_bytes(TEXT.encode())
    expected = (0, f"{len(t.reference_ids(MIXTRAL, TEXT))}\n", "")
    assert cli("count", "-t", MIXTRAL, TEXT) == expected
    assert cli("count", "-t", MIXTRAL, "--file", tmp_path / "a.txt") == expected
    assert cli("count", "-t", MIXTRAL, stdin=TEXT.encode()) == expected
    assert cli("count", "-t", MIXTRAL, "").out == "0\n"


def test_count_takes_several_files_and_every_format(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, names = {"short": TEXT, "long": TEXT * 3}, [MIXTRAL, "llama-3"]
    for file, text in texts.items():
        Path(file).write_bytes(text.encode())
    short, long = ([len(t.reference_ids(n, text)) for n in names] for text in texts.values())
    totals = [a + b for a, b in zip(short, long, strict=True)]
    one = ("count", "-t", MIXTRAL, "-f", "short", "-f", "long")
    files = [{"file": "long", "tokens": long[0]}, {"file": "short", "tokens": short[0]}]
    record = {"tokenizer": MIXTRAL, "total": totals[0], "files": files}
    assert cli(*one, "--format", "json").json == record
    assert cli(*one, "--format", "csv").out.split() == [
        *("tokenizer,file,tokens", f"{MIXTRAL},long,{long[0]}", f"{MIXTRAL},short,{short[0]}")
    ]
    assert cli("count", "-t", MIXTRAL, TEXT, "--format=json").json["total"] == short[0]

    both = ("count", "-t", MIXTRAL, "-t", "llama-3", "-f", "short")
    assert cli(*both).out == f"{short[0]}\n{short[1]}\n"
    table = ["file", *names, "long", *long, "short", *short, "total", *totals]
    assert cli(*both, "-f", "long").out.split() == list(map(str, table))
    assert [each["total"] for each in cli(*both, "-f", "long", "--format=json").json] == totals


@pytest.mark.parametrize("command", ["count", "encode", "compare", "decode"])
def test_text_that_names_a_file_is_refused(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    line = (command, "-t", MIXTRAL)
    as_text = cli(*line, "1234")
    Path("1234").write_text("5 6 7")
    Path("src").mkdir()
    status, out, err = cli(*line, "1234")
    assert (status, out) == (2, "")
    assert "-f 1234" in err
    assert "after --" in err
    assert "is a folder" in cli(*line, "src").err
    assert cli(*line, "--", "1234") == as_text
    assert cli(*line, "-f", "1234") == cli(*line, "5 6 7")


@pytest.mark.parametrize("text", [".", "/", "..", "x" * 5000, "a\nb"], ids=lambda text: text[:5])
def test_text_that_is_only_by_chance_a_path_is_counted(cli, text):
    assert cli("count", "-t", MIXTRAL, text).json == len(t.reference_ids(MIXTRAL, text))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("encode -f a -f b", "--file is given twice"),
        ("compare -f a -f b", "--file is given twice"),
        ("decode -f a -f b", "--file is given twice"),
        ("chat -f a -f b", "--file is given twice"),
        ("count x --format json --format csv", "--format is given twice"),
        ("extend --add-file a --add-file b", "--add-file is given twice"),
        ("extend --add x --add-file=", "--add-file is empty"),
        ("stats --header --no-header", "contradict"),
        ("stats --price 1 --price 2", "--price is given twice"),
        (f"stats --price {MIXTRAL}=1 --price {MIXTRAL}=2", f"twice for {MIXTRAL}"),
        ("stats --metric tokens --format json", "--metric does not apply"),
        ("stats --metric tokens --conversation-column c", "--metric does not apply"),
        ("chat --var a=1 --var a=2", "--var is given twice for a"),
        ("chat -t llama-3 --context-window 9", "--context-window does not apply"),
        ("chat -t llama-3 --tokens", "--tokens does not apply"),
        ("chat -t llama-3 --check-auto", "--check-auto does not apply"),
        (f"compare x --differences --baseline {MIXTRAL}", "--baseline does not apply"),
        ("vocab --card --limit 0", "--limit does not apply with --card"),
        ("vocab --overlap --kind byte", "--kind does not apply"),
        ("vocab --makeup kind --desc", "--descending does not apply"),
        ("vocab x --variants --mode contains", "--mode does not apply"),
        ("vocab x --logit-bias 0 -i", "--ignore-case does not apply"),
        ("vocab x --logit-bias 0 --format csv", "--format does not apply"),
        ("vocab --mode regex", "without a query"),
        ("vocab 5 --mode id -i", "--ignore-case does not apply"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(cli, line, cause):
    status, out, err = cli(
        *line.split(), "-t", MIXTRAL, stdin=b'[{"role": "user", "content": "a"}]'
    )
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_same_value_twice_loses_nothing(cli):
    assert cli("count", "-t", MIXTRAL, "x", "--format=json", "--format", "json").status == 0


def test_a_metric_shows_for_a_single_group_too(cli, tmp_path):
    line = ("stats", "-t", MIXTRAL, "-", "--metric", "bytes_per_token")
    assert "Bytes per token" in cli(*line, "--chart", tmp_path / "c.json", stdin=b"Hello").out
    assert "Bytes per token" in (tmp_path / "c.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "variable", "address"),
    [
        ([], "192.0.2.1", "127.0.0.1"),
        (["--shared"], "", "127.0.0.1"),
        (["--shared"], "192.0.2.1", "192.0.2.1"),
        (["--shared", "--address", "192.0.2.2"], "192.0.2.1", "192.0.2.2"),
    ],
)
def test_serve_listens_on_loopback_unless_told(cli, monkeypatch, arguments, variable, address):
    monkeypatch.setattr(os, "environ", os.environ | {"STREAMLIT_SERVER_ADDRESS": variable})
    monkeypatch.setattr("streamlit.web.cli.main", streamlit := Mock())
    assert cli("serve", *arguments).status == 0
    assert f"--server.address={address}" in streamlit.call_args.args[0]


def test_the_image_gives_an_address():
    assert "STREAMLIT_SERVER_ADDRESS=0.0.0.0" in (ROOT / "Dockerfile").read_text()


def test_a_vocab_result_iterates_over_its_rows(monkeypatch):
    monkeypatch.setattr("tokcore.operations.vocabulary.search._ROWS_AT_ONCE", 3)
    found = tokcore.vocab(t.load(MIXTRAL), "light").sorted("length")
    rows = found.rows()
    assert len(rows) > 3
    assert (list(found), found[0], found[-1]) == (rows, rows[0], rows[-1])
    with pytest.raises(IndexError):
        found[len(rows)]


def test_count_switches(cli):
    assert cli("count", "-t", MIXTRAL, "</s>").json == 1
    assert cli("count", "-t", MIXTRAL, "</s>", "--add-special").json == 2
    literal = len(t.reference_ids(MIXTRAL, "</s>"))
    assert cli("count", "-t", MIXTRAL, "</s>", "--no-parse-special").json == literal


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["count", "-t", "./nowhere", "x"], b"", "not found"),
        (["count", "-t", MIXTRAL, "--file", "nowhere.txt"], b"", "nowhere.txt"),
        (["count", "-t", MIXTRAL, "--file", "a", "x"], b"", "both"),
        (["count", "-t", MIXTRAL], b"caf\xe9 noir", "not UTF-8"),
        (["count", "-t", MIXTRAL, "--fromat", "json"], b"", "no option --fromat"),
        (["count", "-t", MIXTRAL, "two", "words"], b"", "quotes"),
        (["encode", "x"], b"", "-t"),
        (["count", "x", "--exclude", "y"], b"", "without -f"),
        (["serve", "--data", "nowhere"], b"", "does not exist"),
        (["serve", "--port", "70000"], b"", "port"),
        (["serve", "--address", "127.0.0.1"], b"", "without --shared"),
        (["count", "-t", MIXTRAL, __file__, __file__], b"", "after -f"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(cli, arguments, stdin, cause):
    status, out, err = cli(*arguments, stdin=stdin)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_notes_go_to_stderr(cli):
    text = "word " * 300
    t.load(t.MINILM)
    status, out, err = cli("count", "-t", t.MINILM, text)
    assert (status, out) == (0, f"{len(t.reference_ids(t.MINILM, text))}\n")
    assert "truncation" in err


def test_list_in_each_format(cli):
    names = [row["name"] for row in cli("list", "--format", "json").json]
    assert {*t.EMBEDDED, "o200k_base", t.GPT2, t.XLMR} <= set(names)
    assert [
        r["name"] for r in csv.DictReader(io.StringIO(cli("list", "--format=csv").out))
    ] == names
    assert [line.split()[0] for line in cli("list").out.splitlines()[1:]] == names


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_examples(cli, command):
    assert f"tokcore {command}" in cli(command, "--help").out.partition("examples:")[2]


def test_csv_keeps_formulas_as_text():
    rows = [{"a": cell} for cell in ("=1+1", " @x", "-", "a=b", -1)]
    assert to_csv(["a"], rows).splitlines() == ["a", "'=1+1", "' @x", "'-", "a=b", "-1"]


@pytest.mark.parametrize("text", ["->", "-ing", "-hello", "-t is a flag", "---", "-1", "-5%", " -"])
def test_text_may_start_with_a_dash(cli, text):
    expected = t.reference_ids(MIXTRAL, text)
    assert cli("encode", "-t", MIXTRAL, text, "--format", "ids").json == expected
    assert cli("encode", text, "--format=ids", "-t", MIXTRAL).json == expected


@pytest.mark.parametrize("text", ["--format", "-t", "--", "--a=b", "plain"])
def test_anything_is_text_after_two_dashes(cli, text):
    found = cli("encode", f"-t{MIXTRAL}", "--format", "ids", "--", text)
    assert found.json == t.reference_ids(MIXTRAL, text)


def test_an_options_value_may_start_with_a_dash(cli):
    t.load(t.GPT2)
    found = cli(
        "extend", "-t", t.GPT2, "--add", "->>", "--add=--", "--format=json", "-", stdin=b"a"
    )
    assert {row["token"] for row in found.json["added"]} == {"->>", "--"}


def test_file_names_the_input_of_every_command(cli, tmp_path):
    (path := tmp_path / "a.txt").write_text('[{"role": "user", "content": "Hi"}]')
    for command in ("stats", "chat"):
        found = cli(command, "-t", MIXTRAL, "--file", path)
        assert found.status == 0
        assert found == cli(command, "-t", MIXTRAL, path)


def test_a_premium_needs_its_reference(cli):
    status, out, err = cli("stats", "-t", MIXTRAL, "--metric", "premium", "-", stdin=b"a")
    assert (status, out) == (2, "")
    assert "--parallel" in err


def test_piped_text_is_not_silently_swapped_for_the_sample(cli):
    assert "sample corpus" in cli("stats", "-t", MIXTRAL, stdin=b"Hello").err


def test_extend_shows_progress(cli, monkeypatch):
    t.load(t.GPT2)
    monkeypatch.setattr("tokcore.cli.output.monotonic", count(step=60).__next__)
    assert "document: " in cli("extend", "-t", t.GPT2, "--add", "xyzq", "-", stdin=b"a").err


def test_a_path_may_start_with_a_dash(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-a.txt").write_text("Hello")
    assert cli("stats", "-t", MIXTRAL, "-a.txt", "--chart", "-chart.json").status == 0
    assert (tmp_path / "-chart.json").exists()
