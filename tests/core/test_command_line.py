"""The command line's frame, `count`, `list` and `serve`."""

import csv
import io
import subprocess
import sys
from itertools import count

import pytest

from tests.support import tokenizers as t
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
        (["count", "x"], b"", "-t"),
        (["serve", "--data", "nowhere"], b"", "does not exist"),
        (["serve", "--port", "70000"], b"", "port"),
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


@pytest.mark.parametrize(
    ("redirection", "expected"), [("<&-", (0, "0\n", 0)), ("text >/dev/full", (2, "", 1))]
)
def test_closed_input_and_a_full_disk_give_no_traceback(redirection, expected):
    line = f'"$0" -m tokcore count -t {MIXTRAL} {redirection}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == expected


def test_extend_shows_progress(cli, monkeypatch):
    t.load(t.GPT2)
    monkeypatch.setattr("tokcore.cli.output.monotonic", count(step=60).__next__)
    assert "document: " in cli("extend", "-t", t.GPT2, "--add", "xyzq", "-", stdin=b"a").err


def test_a_path_may_start_with_a_dash(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-a.txt").write_text("Hello")
    assert cli("stats", "-t", MIXTRAL, "-a.txt", "--chart", "-chart.json").status == 0
    assert (tmp_path / "-chart.json").exists()
