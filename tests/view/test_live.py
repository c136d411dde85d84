import copy
import threading

import pytest
import streamlit as st

from tests.support.tokenizers import load, reference_ids
from tokcore.loading.catalogue import catalogue
from tokcore.ui import state
from tokcore.ui.examples import EXAMPLES, PRESETS
from tokcore.ui.state import Switches
from tokcore.ui.view import attempts


def test_a_slow_tokenizer_holds_up_no_other_and_gathers_no_queue(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    quick, real = load("llama-3"), load("mixtral-8x7b")
    slow, release, asked = copy.copy(real), threading.Event(), []

    def tokenize(text, *switches):
        asked.append(text)
        release.wait(30)
        return real.tokenize(text, *switches)

    slow.tokenize = tokenize
    for text in ("one", "one two", "one two three"):
        monkeypatch.setattr(state, "text", text.__str__)
        ready, working = attempts.every([quick, slow], Switches())
        assert ready.tokenization.ids == reference_ids("llama-3", text)
        assert working.tokenization is None
    release.set()
    assert attempts.one(slow, Switches()).tokenization.ids == reference_ids("mixtral-8x7b", text)
    assert asked == ["one", "one two three"]


@pytest.mark.parametrize("example", EXAMPLES["compare"], ids=lambda example: example.title)
def test_each_examples_pair_differs_tellingly(example):
    fewer, more = sorted(len(reference_ids(name, example.text)) for name in example.tokenizers)
    assert more > 1.2 * fewer


def test_presets_name_catalogue_entries():
    assert {name for names in PRESETS.values() for name in names} <= catalogue().entries.keys()
