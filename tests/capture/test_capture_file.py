"""The fixture is a stored format: a new version gets a new fixture, and this one stays."""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

from tests.support.data import ROOT
from tokcore import LimitError, TokcoreError
from tokcore.operations.capture import load_capture, read_capture
from tokcore.operations.capture.file import save_capture

FIXTURE = ROOT / "tests/fixtures/capture-v1.json"
V1 = json.loads(FIXTURE.read_bytes())


def test_a_version_1_file_is_read():
    capture = load_capture(FIXTURE)
    assert capture.ids[0] == [15496, 11, 995, 163, 234, 104]
    assert [(r["role"], r["text"]) for r in capture.rows() if r["sequence"] == 2] == [
        ("padding", "<|endoftext|>"),
        ("prompt", "Hi"),
        ("generated", "!"),
        ("generated", "\n"),
        ("generated", "<|endoftext|>"),
        ("padding", "<|endoftext|>"),
    ]


def test_what_is_saved_is_version_1_and_private(tmp_path):
    save_capture(load_capture(FIXTURE), tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes()) == V1
    assert os.name != "posix" or (tmp_path / "a.json").stat().st_mode & 0o077 == 0


def test_saving_replaces_the_file_under_a_reader(tmp_path):
    path = tmp_path / "a.json"
    path.write_text("old")
    os.link(path, tmp_path / "held")
    save_capture(load_capture(FIXTURE), path)
    assert (tmp_path / "held").read_text() == "old"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_reads_the_same(encoding):
    assert read_capture(FIXTURE.read_text("utf-8").encode(encoding)) == load_capture(FIXTURE)


def changed(**fields):
    return json.dumps(V1 | fields).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a capture"),
        (b"[1, 2]", "not a capture"),
        (b"[" * 100_000, "not a capture"),
        (FIXTURE.read_bytes()[:300], "not a capture"),
        (changed(version=2), "Upgrade tokcore"),
        (changed(sequences=[]), "no sequences"),
        (changed(tokenizer="\ud800"), "damaged"),
        (changed(sequences=[{"prompt": [True], "generated": [], "padding": [0] * 3}]), "0.prompt"),
        (changed(sequences=[{"prompt": [1], "generated": [], "padding": [2, 0, 0]}]), "padding"),
        (changed(tokens={"1": {"piece": "a", "bytes": "zz", "kind": "normal"}}), "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_its_cause(data, cause):
    with pytest.raises(TokcoreError, match=cause):
        read_capture(data)


def test_a_folder_and_a_file_that_unfolds_past_the_limit_are_refused(tmp_path, monkeypatch):
    with pytest.raises(TokcoreError, match="no file"):
        load_capture(tmp_path)
    monkeypatch.setenv("TOKCORE_LIMIT_UPLOAD_MB", "1")
    long = {"1": {"piece": "a" * 2000, "bytes": "61", "kind": "normal"}}
    many = [{"prompt": [1] * 2000, "generated": [], "padding": [0, 0, 0]}]
    with pytest.raises(LimitError):
        read_capture(changed(tokens=long, sequences=many))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.data())
def test_a_file_with_any_value_replaced_is_shown_or_refused(data):
    place = content = json.loads(json.dumps(V1))
    while True:
        key = data.draw(st.sampled_from(list(place if type(place) is dict else range(len(place)))))
        if not place[key] or not isinstance(place[key], dict | list) or data.draw(st.booleans()):
            break
        place = place[key]
    place[key] = data.draw(VALUES)
    with suppress(TokcoreError):
        capture = read_capture(json.dumps(content).encode())
        assert [row["id"] for row in capture.rows()] == [i for row in capture.ids for i in row]


def test_a_stranger_sees_a_capture_only_inside_a_data_folder(monkeypatch):
    monkeypatch.setenv("TOKCORE_CAPTURE", str(FIXTURE))
    monkeypatch.delenv("TOKCORE_DATA", raising=False)
    # AppTest has no browser to draw the token view in.
    monkeypatch.setattr("tokcore.ui.view.show", lambda *args, **options: None)
    app = AppTest.from_string("from tokcore.ui.tokenize import capture\ncapture.show()")
    assert not app.run(timeout=60).metric and "No capture yet" in app.markdown[0].value
    assert not app.text_input[0].set_value(str(FIXTURE)).run(timeout=60).metric
    assert "TOKCORE_DATA" in app.text[0].value
    monkeypatch.setenv("TOKCORE_DATA", str(FIXTURE.parent))
    app.text_input[0].set_value("").run(timeout=60)
    assert [metric.value for metric in app.metric] == ["6", "2", "4"]
