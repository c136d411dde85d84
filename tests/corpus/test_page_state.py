"""What the page counts, and when; Streamlit's test runner can watch that, and a browser cannot."""

import threading

import pytest
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest

from tests.support.data import ROOT
from tokcore.ui import state
from tokcore.ui.corpus import job


@pytest.fixture
def counted(monkeypatch):
    calls, real = [], job.count

    def count(corpus, tokenizers, **options):
        calls.append([tokenizer.name for tokenizer in tokenizers])
        return real(corpus, tokenizers, **options)

    monkeypatch.setattr(job, "count", count)
    return calls


def test_only_a_new_tokenizer_is_counted(counted, monkeypatch):
    monkeypatch.setenv("TOKCORE_DEFAULT_TOKENIZERS", "mixtral-8x7b")
    app = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=60)
    app.switch_page("pages/corpus.py").run()
    app.selectbox(key="corpus_metric").set_value("premium").run()
    assert counted == [["mixtral-8x7b"]]
    app.multiselect(key="pick_many").set_value(["mixtral-8x7b", "llama-3"]).run()
    assert counted == [["mixtral-8x7b"], ["llama-3"]]
    assert not app.exception
    assert any("llama-3 is best" in text.value for text in app.text)
    # A stranger, on a server with no data folders.
    kinds = app.segmented_control(key="corpus_kind").options
    assert kinds == ["Sample", "Paste", "Upload", "Hub data set"]


def test_adding_a_tokenizer_does_not_restart_a_count(counted, monkeypatch):
    count, rerun, go_on = job.count, threading.Event(), threading.Event()

    def held(*arguments, **options):
        result = count(*arguments, **options)
        assert go_on.wait(60)
        return result

    def progress(*_):
        if not rerun.is_set():
            rerun.set()
            state.set_tokenizers(["mixtral-8x7b", "llama-3"])
            st.rerun()  # as a click on any widget does
        go_on.set()

    monkeypatch.setattr(job, "count", held)
    monkeypatch.setattr(DeltaGenerator, "progress", progress)
    monkeypatch.setenv("TOKCORE_DEFAULT_TOKENIZERS", "mixtral-8x7b")
    app = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=60)
    app.switch_page("pages/corpus.py").run()
    assert rerun.is_set()
    assert counted == [["mixtral-8x7b"], ["llama-3"]]
    assert not app.exception
    assert any("llama-3 is best" in text.value for text in app.text)
