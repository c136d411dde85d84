"""Every public function gives the same kind of result, whose `to_dict` is its command's JSON."""

import csv
import io
import json
import shlex
from datetime import UTC, datetime

import pytest

import tokcore
from tests.support import tokenizers as t
from tokcore.cli import COMMANDS
from tokcore.operations.capture.file import save_capture
from tokcore.operations.capture.record import Capture, CapturedSequence, Padding
from tokcore.result import Result, as_json

A, B = "mixtral-8x7b", str(t.MIXTRAL_FILE)
CHAT = [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": "4"}]
ROW = {"input_ids": [1, 2188, -100], "labels": [-100, 2188, -100]}
TEXT = "Le café est très bon à Noël"  # its file has a note that points at an option

# A public function, a call of it, what `to_dict` is given, and the command that prints the same.
CASES = [
    ("catalogue", tokcore.catalogue, {}, "list"),
    ("load", lambda: tokcore.load(A).tokenize("naïve"), {}, f"encode -t {A} naïve"),
    ("count_files", lambda: tokcore.count_files(A, "*.txt"), {}, f"count -t {A} -f *.txt"),
    ("truncate", lambda: tokcore.truncate(A, TEXT, 3), {}, f"truncate -t {A} 3 '{TEXT}'"),
    (
        "explain",
        lambda: tokcore.explain(A, "naïve cat"),
        {},
        f"encode -t {A} --explain 'naïve cat'",
    ),
    (
        "explain",
        lambda: tokcore.explain(A, "naïve cat"),
        {"word": "cat"},
        f"encode -t {A} --word cat 'naïve cat'",
    ),
    ("explain", lambda: tokcore.explain(A, "naïve").why(), {}, None),
    ("decode", lambda: tokcore.decode(A, ROW), {}, f"decode -t {A} '{json.dumps(ROW)}'"),
    ("compare", lambda: tokcore.compare([A, B], "room 12"), {}, f"compare -t {A} -t {B} 'room 12'"),
    (
        "compare",
        lambda: tokcore.compare([A, "mistral-tekken"], "नमस्ते").difference_table(),
        {},
        f"compare -t {A} -t mistral-tekken --differences 'नमस्ते'",
    ),
    ("stats", lambda: tokcore.stats(A, "a.txt"), {}, f"stats -t {A} a.txt"),
    (
        "stats",
        lambda: tokcore.stats(A, "a.txt"),
        {"details": True},
        f"stats -t {A} a.txt --details",
    ),
    (
        "stats",
        lambda: tokcore.stats(A, "chat.jsonl", conversation_column="messages"),
        {},
        f"stats -t {A} chat.jsonl --conversation-column messages",
    ),
    ("diff", lambda: tokcore.diff(A, A, "a.txt"), {}, f"diff {A} {A} a.txt"),
    (
        "extend",
        lambda: tokcore.extend(t.load(t.GPT2), "Noël", "a.txt"),
        {},
        f"extend -t {t.GPT2} --add Noël a.txt",
    ),
    (
        "extend",
        lambda: tokcore.extend(A, learn=20, eval="a.txt"),
        {},
        f"extend -t {A} --learn 20 --eval a.txt",
    ),
    ("train", lambda: tokcore.train(A, size=400), {}, f"train -t {A} --size 400"),
    ("chat", lambda: tokcore.chat(A, CHAT), {}, f"chat -t {A} chat.jsonl"),
    ("chat", lambda: tokcore.chat(A, CHAT), {"tokens": True}, f"chat -t {A} chat.jsonl --tokens"),
    (
        "compare_chats",
        lambda: tokcore.compare_chats([A, B], CHAT),
        {},
        f"chat -t {A} -t {B} chat.jsonl",
    ),
    ("audit", lambda: tokcore.audit(A, "chat.jsonl"), {}, f"audit -t {A} chat.jsonl"),
    ("count_chats", lambda: tokcore.count_chats(A, [CHAT, 5]), {}, None),
    ("vocab", lambda: tokcore.vocab(A, "light"), {}, f"vocab -t {A} light"),
    ("variants", lambda: tokcore.variants(A, "hi"), {}, f"vocab -t {A} hi --variants"),
    ("card", lambda: tokcore.card(A), {}, f"vocab -t {A} --card"),
    ("makeup", lambda: tokcore.makeup(A, "kind"), {}, f"vocab -t {A} --makeup kind"),
    ("overlap", lambda: tokcore.overlap([A, B]), {}, f"vocab -t {A} -t {B} --overlap"),
    ("load_capture", lambda: tokcore.load_capture("capture.json"), {}, None),
]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_bytes(TEXT.encode("cp1252"))
    (tmp_path / "chat.jsonl").write_text(json.dumps({"messages": CHAT}))
    sequences = [CapturedSequence([1], [2], Padding())]
    capture = Capture(A, datetime.now(UTC), sequences, {1: t.load(A).token(1)}, True, ["Seen."])
    save_capture(capture, tmp_path / "capture.json")


@pytest.mark.parametrize(
    ("call", "extras", "line"),
    [pytest.param(*case[1:], id=f"{case[0]}{n}") for n, case in enumerate(CASES)],
)
def test_a_result_keeps_the_contract(cli, call, extras, line):
    result = call()
    assert isinstance(result, Result)
    assert type(result.notes) is list and all(isinstance(note, str) for note in result.notes)
    frame = result.to_dataframe()
    assert (list(frame), len(frame)) == (list(result.columns), len(result.rows()))
    assert len(list(csv.DictReader(io.StringIO(result.to_csv())))) == len(frame) > 0
    assert json.loads(result.to_json()) == result.to_dict()
    if line:
        printed = cli(*shlex.split(line), "--format", "json")
        assert printed.json == result.to_dict(**extras)
        assert all(note[:20] in printed.err for note in result.notes)


def test_every_function_and_command_is_covered():
    functions = {name for name in tokcore.__all__ if name.islower()} - {"count"}  # gives numbers
    assert {case[0] for case in CASES} == functions
    assert {case[3].split()[0] for case in CASES if case[3]} == set(COMMANDS) - {"serve", "fetch"}


def test_json_holds_what_a_commands_arguments_can():
    value = {"file": "caf\udce9.txt", "window": 10**30}
    assert json.loads(as_json(value)) == value
