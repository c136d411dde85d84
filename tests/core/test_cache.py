"""The tokenizers and the turns that visitors share."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from streamlit.testing.v1 import AppTest

import tokcore
from tests.support import tokenizers as t
from tokcore.loading import Source, build
from tokcore.ui import cache, jobs


def mixtral(name):
    return Source(name, "path", name, "1", {"tokenizer.model": t.MIXTRAL_FILE}, vouched=True)


@pytest.fixture
def built(monkeypatch):
    """The names that were really loaded, from an empty cache."""
    names = []
    monkeypatch.setattr(cache, "build", lambda source: names.append(source.name) or build(source))
    monkeypatch.setattr(cache, "_alive", weakref.WeakKeyDictionary())
    cache._shared.clear()
    cache._recent.clear()
    return names


def test_ten_visitors_load_it_once(built):
    with ThreadPoolExecutor(10) as pool:
        loaded = set(pool.map(cache.tokenizer, [mixtral("one")] * 10))
    assert (len(loaded), built) == (1, ["one"])


def test_the_least_recently_used_is_freed_and_those_in_use_are_not(built, monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_CACHE_MB", "25")  # room for two
    held = {name: weakref.ref(cache.tokenizer(mixtral(name))) for name in ("a", "b", "a", "c")}
    gc.collect()
    assert [name for name, reference in held.items() if reference()] == ["a", "c"]
    in_use = [held["a"](), held["c"]()]
    with pytest.raises(tokcore.LimitError, match="Remove another"):
        cache.tokenizer(mixtral("d"))
    assert cache.tokenizer(mixtral("a")) is in_use[0]
    assert built == ["a", "b", "c", "d"]


def test_a_heavy_job_waits_its_turn_and_says_so(monkeypatch):
    def script():
        import streamlit as st

        from tokcore.ui import jobs

        with jobs.turn():
            st.text("ran")

    from streamlit.delta_generator import DeltaGenerator

    said, turns = [], threading.BoundedSemaphore(1)
    turns.acquire()
    monkeypatch.setattr(jobs, "_turns", turns)
    # The other job ends only once the visitor has been told.
    monkeypatch.setattr(
        DeltaGenerator, "info", lambda _, text, **__: (said.append(text), turns.release())
    )
    app = AppTest.from_function(script, default_timeout=60).run()
    assert "Waiting" in said[0]
    assert app.text[0].value == "ran"
    assert turns.acquire(blocking=False)
