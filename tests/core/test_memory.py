"""The budget of memory: what is let go, what runs at once, and what is refused."""

import pickle
import sys

import pytest

import tokcore
from tests.counting.support import batch, everything
from tests.support.data import real_family
from tests.support.tokenizers import SMOLLM, load, reference_ids
from tokcore import memory
from tokcore.counting.count import count
from tokcore.counting.passes import next_pass
from tokcore.limits import MB
from tokcore.loading import TRUSTED, build, locate
from tokcore.loading.trial import auto_may_differ
from tokcore.ui import cache

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the budget is kept on Linux only")
PAIR = ("llama-3", "mixtral-8x7b")


@pytest.fixture
def room(monkeypatch):
    """Sets how many megabytes are free, with nothing to let go of."""
    monkeypatch.setattr(memory, "evictors", [])
    return lambda megabytes: monkeypatch.setattr(memory, "room", lambda: megabytes * MB)


@pytest.mark.parametrize(
    ("megabytes", "expected"),
    [
        (2_000, (2, True, True)),
        (560, (1, True, True)),
        (300, (1, True, False)),
        (100, (2, False, False)),
        (75, (1, False, False)),
    ],
)
def test_fewer_engines_run_at_once_down_to_none(room, megabytes, expected):
    room(megabytes)
    planned = next_pass(list(map(load, PAIR)), fast=True, apart=True)
    assert (len(planned.tokenizers), planned.fast, planned.apart) == expected


def test_the_counts_are_the_same_in_any_room(room, monkeypatch):
    monkeypatch.setattr("tokcore.counting.encoder.break_even", lambda tokenizer: 1)
    tokenizers, texts = [load("mixtral-8x7b"), load("mistral-tekken")], ["Some text.", "More 猫"]
    found = []
    for megabytes in (300, 100, 75):
        room(megabytes)
        found.append(count([batch(texts)], tokenizers))
    assert [results[1].engine for results in found] == ["gigatoken", "reference", "reference"]
    assert everything(found[0]) == everything(found[1]) == everything(found[2])
    assert found[0][0].total.tokens == sum(len(reference_ids("mixtral-8x7b", t)) for t in texts)


def test_what_cannot_fit_is_refused_before_it_starts(room, monkeypatch):
    room(10)
    monkeypatch.setattr(cache, "build", lambda source: pytest.fail("it was loaded"))
    with pytest.raises(tokcore.LimitError, match=r"Loading Llama-4 needs about .*MEMORY_MB"):
        cache.tokenizer(locate("Llama-4", TRUSTED))
    with pytest.raises(tokcore.LimitError, match="Counting needs about"):
        tokcore.stats(load("llama-3"), ["text"])


def test_room_is_made_before_the_work_and_no_more_than_it_needs(monkeypatch):
    held = [b"x" * 60 * MB for _ in range(3)]
    monkeypatch.setattr(memory, "evictors", [lambda: bool(held and held.pop())])
    memory.make_room(10**15)
    held += [b"x" * 60 * MB for _ in range(3)]
    monkeypatch.setenv("TOKCORE_LIMIT_MEMORY_MB", str(memory.used() // MB + 50))
    with memory.reserving(60 * MB, "It", ""):
        assert len(held) == 2


def test_a_shrunken_tokenizer_does_all_that_it_did():
    tokenizer, text = tokcore.load("mistral-tekken"), "It is unbelievably good"
    before = tokcore.explain(tokenizer, text).why().rows(), dict(tokenizer.ranks)
    assert tokenizer.shrink() and not tokenizer.shrink()
    assert (tokcore.explain(tokenizer, text).why().rows(), dict(tokenizer.ranks)) == before
    assert pickle.loads(pickle.dumps(tokenizer)).encode(text) == reference_ids(tokenizer.name, text)


@pytest.mark.slow
def test_autotokenizer_is_checked_on_a_skeleton():
    for name, differs in ((load(SMOLLM).name, True), (str(real_family("qwen3")), False)):
        source = locate(name, TRUSTED)
        assert auto_may_differ(source, build(source)) == differs
