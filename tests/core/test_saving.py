"""Output is saved whole or not at all, never over an input, and before anything is printed."""

import errno
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import tokcore
from benchmarks.harness import TOKCORE
from tests.support.hub import tiny_tokenizer
from tokcore import TokcoreError
from tokcore.saving import OutputFile, OutputFolder

STATS = ("stats", "-t", "./model")
EXTEND = ("extend", "-t", "./model", "--add", "there")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("model", "data/inner", "linked"):
        Path(folder).mkdir(parents=True)
    Path("model/tokenizer.json").write_bytes(tiny_tokenizer())
    Path("broken.json").write_text("{}")
    for name in ("d.json", "data/inner/e.json", "data/.hidden.json"):
        Path(name).write_text('["hello there", "world"]')
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("d.json")
    Path("soft.json").symlink_to("d.json")
    Path("zip.json").symlink_to("a.zip")
    Path("linked/d.json").symlink_to("../d.json")
    Path("hard.json").hardlink_to("d.json")


@pytest.mark.parametrize(
    "command",
    [
        (*STATS, "d.json", "--chart", "d.json"),
        (*STATS, "d.json", "--chart", "data/../d.json"),
        (*STATS, "d.json", "--chart", "soft.json"),
        (*STATS, "soft.json", "--chart", "d.json"),
        (*STATS, "d.json", "--chart", "hard.json"),
        (*STATS, "d.*", "--chart", "d.json"),
        (*STATS, "*.zip", "--chart", "zip.json"),
        (*STATS, "data", "--chart", "data/inner/e.json"),
        (*STATS, "data", "--chart", "data/.hidden.json"),
        (*STATS, "linked", "--chart", "d.json"),
        (*STATS, "--chart", "model/tokenizer.json"),
        (*STATS, "-t", "broken.json", "d.json", "--chart", "broken.json"),
        ("stats", "-t", "model/tokenizer.json#cl100k_base", "--chart", "model/tokenizer.json"),
        (*EXTEND, "data", "-o", "data"),
    ],
    ids=" ".join,
)
def test_an_input_is_refused_before_the_work(cli, monkeypatch, command):
    monkeypatch.setattr(f"tokcore.cli.{command[0]}.{command[0]}", None)
    before = contents()
    status, out, err = cli(*command)
    assert (status, out) == (2, "")
    assert "would overwrite the input" in err
    assert contents() == before


def test_redirected_input_is_refused():
    with Path("d.json").open() as file:
        line = [*TOKCORE, *STATS, "-", "--chart", "d.json"]
        done = subprocess.run(line, stdin=file, capture_output=True, text=True)
    assert "would overwrite the input" in done.stderr


def test_an_extension_does_not_hide_its_base():
    Path("model/tokenizer.json").rename("model/mine.json")
    with pytest.raises(TokcoreError, match="would overwrite the input"):
        tokcore.extend("model/mine.json", "there", ["hello"]).save("model")


def test_a_chart_may_be_new_in_an_input_folder_or_replace_another(cli):
    for chart in ("data/chart.json", "broken.json", "new/folder/chart.json"):
        assert cli(*STATS, "data/inner", "--chart", chart).status == 0
        assert json.loads(Path(chart).read_text())["layer"]
    assert cli(*STATS, "data/inner", "--chart", "data/inner/chart.json").status == 0


@pytest.mark.parametrize(
    ("command", "saved"),
    [
        ((*STATS, "--chart", "chart.json"), "chart.json"),
        ((*EXTEND, "-o", "out"), "out/tokenizer_config.json"),
        ((*EXTEND, "-o", "out.zip"), "out.zip"),
    ],
)
def test_output_is_saved_before_anything_is_printed(cli, monkeypatch, command, saved):
    class Reader(io.StringIO):
        def write(self, text):
            assert Path(saved).exists()
            return super().write(text)

    monkeypatch.setattr(sys, "stdout", reader := Reader())
    assert cli(*command, "d.json").status == 0
    assert reader.getvalue()


@pytest.mark.parametrize(
    "command",
    [(*STATS, "--chart", "broken.json"), (*EXTEND, "-o", "a/b"), (*EXTEND, "-o", "b.zip")],
)
def test_a_full_disk_leaves_everything_as_it_was(cli, monkeypatch, command):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    before = contents()
    status, out, err = cli(*command, "d.json")
    assert (status, out, contents()) == (2, "", before)
    assert "cannot be saved: No space left" in err


def test_a_folder_gets_all_of_its_files_or_none():
    before = contents()
    for folder in ("data", "new/folder"):
        with pytest.raises(TypeError):
            OutputFolder(folder).write({"first": b"1", "second": "not bytes"})
    with pytest.raises(TokcoreError, match="would overwrite the input"):
        OutputFolder(".", ["d.json"]).write({"first": b"1", "d.json": b"2"})
    assert contents() == before


def test_a_stream_appears_only_when_it_is_whole():
    before = contents()
    with pytest.raises(KeyboardInterrupt), OutputFile("broken.json").open() as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert contents() == before
    with OutputFile("broken.json").open() as stream, io.TextIOWrapper(stream) as text:
        print("row", file=text, flush=True)
        assert Path("broken.json").read_text() == "{}"
    assert contents() == before | {Path("broken.json"): b"row\n"}


def test_links_permissions_and_pipes_stay():
    Path("d.json").chmod(0o640)
    OutputFile("soft.json").write(b"new")
    assert Path("soft.json").is_symlink()
    assert (Path("d.json").read_bytes(), Path("d.json").stat().st_mode & 0o777) == (b"new", 0o640)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        OutputFile("pipe").write(b"through")
        assert reader.read() == b"through"


@pytest.mark.parametrize(
    ("kind", "path", "cause"),
    [
        (OutputFile, "data", "It is a folder"),
        (OutputFile, "d.json/a/b.csv", "d.json is not a folder"),
        (OutputFile, "x" * 300, "too long"),
        (OutputFolder, "", "is empty"),
        (OutputFolder, "d.json", "It is a file"),
    ],
)
def test_a_place_that_cannot_be_written_is_refused_at_once(kind, path, cause):
    with pytest.raises(TokcoreError, match=cause):
        kind(path)
