"""Whole runs: streaming, cuts, the check on engines, failure, progress and cancelling."""

import gc
import subprocess
import sys
import threading
import weakref
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tokcore
from tests.counting.support import batch, everything, generated, load, streamed
from tests.support.data import FAMILIES
from tests.support.tokenizers import BERT, GPT2, T5, T5_MODEL, reference_ids
from tokcore.counting import bpe, words
from tokcore.counting.count import count
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.ranking import Ranking
from tokcore.reading import Upload

counting = import_module("tokcore.counting.count")

LINES = [f"Line {n} of the text, 第{n}行。" for n in range(300)]
TEXT = "\n".join(LINES)


class Watched:
    def __init__(self, batches):
        self.batches, self.passes = batches, 0

    def __iter__(self):
        self.passes += 1
        return iter(self.batches)


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1_000), st.integers(1, 4_000))
def test_documents_that_arrive_in_any_stretches(tiny, seed, step):
    documents = generated(4, length=2_000, seed=seed)
    batches = [some for text in documents for some in streamed(text, max(step, 20))]
    tokenizers = [load(name) for name in ("llama-3", "mixtral-8x7b", BERT)]
    results = count(batches, tokenizers, engine="reference", add_special=True)
    # An unfamiliar pipeline is never cut.
    (whole,) = count([batch(documents)], [load("unfamiliar")])
    for tokenizer, result in zip(tokenizers, results, strict=True):
        assert result.total.size == whole.total.size
        lengths = result.total.lengths
        assert lengths.values.repeat(lengths.documents).tolist() == sorted(
            len(tokenizer.encode(text, add_special=True)) for text in documents
        )
        assert result.total.lost == sum(tokenizer.tokenize(text).lost for text in documents)
        assert sum(document.lost for document in result.lossy) == result.total.lost
        assert {d.characters for d in result.worst} == set(map(len, documents))


def test_a_long_document_shows_where_it_loses_text(tiny):
    (result,) = count(streamed("fine words " * 900 + "{ lost } " + "fine " * 900, 700), [load(T5)])
    (document,) = result.lossy
    assert (document.lost, document.whole) == (2, False)
    assert "{" in document.text
    assert result.worst[0].text.startswith("fine words")


def test_so_does_one_that_was_not_cut():
    (result,) = count([batch(["fine words " * 3_000 + "{"])], [load(T5)], engine="reference")
    assert result.lossy[0].text.endswith("{")


def test_engines_agree_on_everything_and_text_is_read_once(tiny):
    batches = Watched([batch(LINES, [str(n % 7) for n in range(300)]), *streamed(TEXT, 999)])
    tokenizers = [load(name) for name in (GPT2, BERT, T5)]
    fast = count(batches, tokenizers)
    assert batches.passes == 1
    assert [result.engine for result in fast] == ["gigatoken", *["distinct words"] * 2]
    slow = count(batches, tokenizers, engine="reference")
    assert {result.engine for result in slow} == {"reference"}
    assert everything(fast) == everything(slow)
    apart = [count(batches, [each], engine="reference")[0] for each in tokenizers]
    assert everything(apart)[0] == everything(slow)[0]


def test_small_input_starts_no_engine():
    tokenizers = [load(GPT2), load(BERT)]
    assert [each.engine for each in count([batch(LINES)], tokenizers)] == ["reference"] * 2
    engines = [each.engine for each in count([batch(LINES)] * 25, tokenizers)]
    assert engines == ["reference", "distinct words"]


def test_without_gigatoken_the_reference_runs(tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "gigatoken", None)
    assert count([batch(LINES)], [load(GPT2)])[0].engine == "reference"


def test_an_engine_is_renewed_and_then_released(tiny, monkeypatch):
    engines, original = [], bpe.BpeEngine._renew

    def spy(engine):
        engines.append(weakref.ref(engine))
        return original(engine)

    monkeypatch.setattr(bpe.BpeEngine, "_renew", spy)
    monkeypatch.setattr(bpe, "LIFETIME", 15_000)
    gc.disable()
    try:
        (result,) = count(streamed(TEXT, 999), [load(GPT2)])
        assert len(engines) > 1
        assert not any(engine() for engine in engines)
    finally:
        gc.enable()
    assert result.total.tokens == len(reference_ids(GPT2, TEXT))


@pytest.mark.parametrize("how", ["lies", "lies later", "crashes"])
@pytest.mark.parametrize(("name", "engine"), [(GPT2, bpe.BpeEngine), (T5, words.DistinctWords)])
def test_a_faulty_engine_is_caught(tiny, monkeypatch, name, engine, how):
    honest, calls = engine.encode, []

    def faulty(self, texts):
        calls.append(texts)
        if how == "crashes":
            raise RuntimeError("broken")
        ids, lost = honest(self, texts)
        lying = how == "lies" or len(calls) > 2
        return ids._replace(values=ids.values ^ lying), lost

    monkeypatch.setattr(engine, "encode", faulty)
    batches = streamed(TEXT, 999)
    (result,) = count(batches, [load(name)])
    assert result.engine == "reference"
    assert "counted again on the reference" in result.notes[0]
    assert result.total.tokens == len(reference_ids(name, TEXT))
    assert everything([result]) == everything(count(batches, [load(name)], engine="reference"))


def test_text_with_no_place_to_cut_is_exact_and_noted(tiny, monkeypatch):
    monkeypatch.setattr(counting, "LONG_PIECE", 5_000)
    (result,) = count(streamed("ab" * 5_000, 700), [load(GPT2)], engine="reference")
    assert result.total.tokens == len(reference_ids(GPT2, "ab" * 5_000))
    assert "encoded in one piece" in result.notes[0]
    cut, uncut = count(streamed(TEXT, 700), [load(BERT), load(T5_MODEL)])
    assert not cut.notes
    assert T5_MODEL in uncut.notes[0]
    assert uncut.total.tokens == len(reference_ids(T5_MODEL, TEXT))


def test_one_tokenizers_failure_leaves_the_rest():
    text = " " * 1_000_000 + "x"  # too long a run for tiktoken's pattern
    report = Ranking(count([batch([text])], [load("llama-3"), load(BERT)], engine="reference"))
    assert [failure.name for failure in report.failures] == ["llama-3"]
    assert [(row["tokenizer"], row["tokens"]) for row in report.totals] == [(BERT, 1)]
    assert "could not encode" in report.notes[0]


def test_progress_and_cancelling(tiny, monkeypatch):
    monkeypatch.setattr(counting, "_TICK", 0.001)
    seen = []
    count(streamed(TEXT, 999), [load(BERT)], progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == (1, len(TEXT.encode()), 1)

    def cancel(progress):
        assert threading.current_thread() is threading.main_thread()
        if progress.bytes:
            raise KeyboardInterrupt

    endless = (batch(LINES) for _ in iter(int, 1))
    with pytest.raises(KeyboardInterrupt):
        count(endless, [load(BERT)], progress=cancel)
    assert not [thread for thread in threading.enumerate() if "tokcore-count" in thread.name]


@pytest.mark.slow
def test_counting_does_not_import_pandas():
    load(BERT)
    script = f"""
import sys, tokcore
tokenizers = list(map(tokcore.load, ["llama-3", "mixtral-8x7b", {BERT!r}]))
tokcore.stats(tokenizers, ["Many words, 很多词。 " * 150_000])
tokcore.count(tokenizers[2], "Many words, 很多词。 " * 150_000)
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unknown_engine():
    with pytest.raises(TokcoreError, match="auto or reference"):
        count([], [], engine="quick")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FAMILIES, "like Qwen 3.5"])
def test_an_upload_of_one_long_text_counts_with_each_real_family(name):
    tokenizer, line = load(name), "def count(text):\n    return len(text)  # 数一数\n\n"
    times = 8_000_000 // len(line.encode())
    (total,) = tokcore.stats(tokenizer, Upload("long.txt", line.encode() * times)).totals
    once, twice = (len(tokenizer.native.encode(line * n, add_special_tokens=False)) for n in (1, 2))
    assert (total["tokens"], total["engine"]) == (once + (twice - once) * (times - 1), "gigatoken")
