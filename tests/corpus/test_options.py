"""How each front names a reading option, and refuses one that applies to nothing."""

import pickle
import re

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import tokcore
from tests.corpus.support import HEADER, RECORDS, as_arrow, as_csv, as_xlsx, write
from tests.support.tokenizers import load
from tokcore.wording import option, spelled, without_pointers

MIXTRAL = "mixtral-8x7b"
FILES = {
    "a.txt": "one\ntwo\n",
    "a.csv": as_csv(),
    "a.jsonl": '{"text": "one"}\n{"text": "two"}\n',
    "settings.json": '{"port": 80,\n"debug": true}',
    "a.xlsx": as_xlsx(one=[HEADER, ["1", "English", "Hello there"]]),
    "a.arrow": as_arrow(RECORDS),
    "set/a.arrow": as_arrow(RECORDS),
    "set/README.md": "About",
    "words.csv": "cat\ndog\n",
    "broken.jsonl": '{"text": "one"}\n{\n',
    "latin.txt": "Le café est très bon à Noël".encode("cp1252"),
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("a.txt --header", "--header"),
        ("a.jsonl a.arrow --no-header", "--no-header"),
        ("a.csv --header --as-text", "--header"),
        ("--header", "--header"),
        ("a.txt a.xlsx --as-text", "--as-text"),
        ("a.csv a.jsonl --unit line", "--unit line"),
        ("set --unit file", "--unit file"),
        ("a.arrow --encoding utf-8", "--encoding utf-8"),
        ("a.txt a.csv --header --unit line", None),
        ("a.csv a.xlsx --header --as-text", None),
        ("a.jsonl --as-text --unit line --encoding utf-8", None),
        ("settings.json --unit line", None),
        ("set --as-text", None),
    ],
)
def test_an_option_must_apply_to_some_of_the_input(cli, line, refused):
    status, out, err = cli("stats", "-t", MIXTRAL, "--engine", "reference", *line.split())
    assert (status, bool(out)) == ((2, False) if refused else (0, True))
    assert (f"({refused}) applies to none of the input" in err) == bool(refused)


def test_python_refuses_by_keyword():
    assert tokcore.stats(load(MIXTRAL), ["a\nb"], unit="line").totals[0]["documents"] == 2
    with pytest.raises(tokcore.TokcoreError, match=r"\(unit='line'\) applies to none"):
        tokcore.stats(load(MIXTRAL), pd.DataFrame(RECORDS), unit="line")


def test_each_front_spells_an_option_for_itself(cli):
    err = cli("stats", "-t", MIXTRAL, "words.csv").err
    assert "column names (--header) or data (--no-header)?" in err
    with pytest.raises(tokcore.TokcoreError, match=r"\(header=True\) or data \(header=False\)"):
        tokcore.diff(load(MIXTRAL), load(MIXTRAL), "words.csv")
    found = tokcore.diff(load(MIXTRAL), load(MIXTRAL), "words.csv", header=False)
    assert "Read 2 documents" in found.notes[0]
    assert "name its encoding (--encoding)." in cli("stats", "-t", MIXTRAL, "latin.txt").err
    assert "(encoding=)." in tokcore.stats(load(MIXTRAL), "latin.txt").notes[-1]
    assert "catalogue (tokcore list)" in cli("count", "-t", "auto:", "x").err
    with pytest.raises(tokcore.LoadError, match=r"catalogue \(tokcore\.catalogue\)"):
        tokcore.load("auto:")


def test_a_pointer_outlasts_pickling_and_users_text_is_never_one():
    error = tokcore.TokcoreError("a (b=) (--b)" + option("b") + ".")
    message = str(pickle.loads(pickle.dumps(error)))
    assert message == "a (b=) (--b) (b=)."
    assert spelled("x " + message, lambda pointer: pointer.name) == "x a (b=) (--b) (b)."
    assert without_pointers(message) == "a (b=) (--b)."


def picker():
    import streamlit as st

    from tokcore.reading import Paths
    from tokcore.ui.corpus import preview

    st.session_state.corpus = preview.show("picked", Paths((st.session_state.path,)), True, False)


def test_the_page_points_at_its_widgets_and_offers_only_what_applies():
    app = AppTest.from_function(picker, default_timeout=60)

    def open_file(path):
        app.session_state.path = path
        return " ".join(text.value for text in app.run().text)

    assert "skip malformed records (under “Reading”)." in open_file("broken.jsonl")
    assert not app.radio
    assert not re.search("--|=", open_file("words.csv"))
    app.radio(key="picked_header").set_value("Data").run()
    assert app.session_state.corpus.options.header is False
    app.checkbox(key="picked_as_text").check().run()
    app.segmented_control(key="picked_unit").set_value("line").run()
    assert list(app.session_state.corpus.texts()) == ["cat", "dog"]
    open_file("a.arrow")
    assert len(list(app.session_state.corpus.texts())) == len(RECORDS)
    assert not app.exception
