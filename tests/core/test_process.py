"""Closed streams, Ctrl-C and a lack of memory end a command without a traceback."""

import os
import subprocess
import sys

import pytest

from benchmarks.harness import TOKCORE
from tests.support.hub import tiny_tokenizer
from tokcore.errors import library_errors

COUNT = "count -t ./model.json"
NOTED = "encode -t ./model.json --format ids other"  # which is unknown, and a note says so


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.json").write_bytes(tiny_tokenizer())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"{COUNT} <&-", (0, "0\n", 0)),
        (f"{COUNT} hello >&-", (0, "", 0)),
        (f"{COUNT} <&- >&- 2>&-", (0, "", 0)),
        (f"{COUNT} hello >/dev/full", (2, "", 1)),
        (f"{COUNT} hello 1</dev/null", (2, "", 1)),
        (f"{NOTED} 2>&-", (0, "[0]\n", 0)),
        (f"{NOTED} 2>/dev/full", (0, "[0]\n", 0)),
        ("encode 2>&-", (2, "", 0)),
    ],
)
def test_a_closed_or_full_stream(line, expected):
    command = ["sh", "-c", f'"$0" -m tokcore {line}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == expected


def test_a_reader_that_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*TOKCORE, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


INTERRUPTED = """
import signal, sys
from tokcore.cli import main

def plainly():
    signal.raise_signal(signal.SIGINT)

def disguised():  # as by an extension module
    try:
        plainly()
    except KeyboardInterrupt:
        pass
    raise ImportError

def swallowed():
    type("Finalised", (), {{"__del__": lambda _: plainly()}})()

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, details: event == "import" and details[0] == "{}" and {}())
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("module", "how"),
    [("tokcore.errors", "plainly"), ("regex", "disguised"), ("numpy", "swallowed")],
)
def test_ctrl_c_during_an_import(module, how):
    command = [sys.executable, "-c", INTERRUPTED.format(module, how), "vocab", "-t", "./model.json"]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="limits memory as Linux does")
def test_input_that_is_too_large_for_memory():
    line = f'ulimit -d 500000; "$0" -m tokcore {COUNT} </dev/zero'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "not enough memory" in done.stderr


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        ImportError("libarrow.so: failed to map segment from shared object"),
        RuntimeError("can't start new thread"),
    ],
    ids=repr,
)
def test_a_lack_of_memory_is_not_blamed_on_the_files(cli, monkeypatch, error):
    def run(_):
        with library_errors("It cannot be read", "Check the files."):
            raise error

    monkeypatch.setattr("tokcore.cli.list.run", run)
    assert "not enough memory" in cli("list").err
