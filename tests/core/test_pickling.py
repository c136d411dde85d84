"""Tokenizers and tokenizations cross to other processes, as `datasets.map` needs."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

import tokcore
from tests.support.tokenizers import BERT, GPT2, T5, T5_MODEL, load, reference_ids

# Under auto:, T5's scores decide the run of dashes by their last bit.
TEXT = "Hello, wörld 猫 ------- </s>"


@pytest.mark.parametrize("name", ["llama-3", "mixtral-8x7b", GPT2, BERT, T5_MODEL, f"auto:{T5}"])
def test_a_copy_behaves_as_the_original(name):
    original = load(name)
    tokcore.explain(original, TEXT).why(), tokcore.vocab(original, "a"), original.cuts
    copy = pickle.loads(pickle.dumps(original))
    assert isinstance(copy, tokcore.Tokenizer) and copy.info == original.info
    plain = TEXT.removesuffix("</s>")
    assert copy.encode(plain) == reference_ids(name, plain)
    for switches in ((True, True), (False, False)):
        assert copy.tokenize(TEXT, *switches).tokens == original.tokenize(TEXT, *switches).tokens


def test_a_tokenization_goes_without_its_tokenizer():
    tokens = load("llama-3").tokenize(TEXT, add_special=True)
    data = pickle.dumps(tokens)
    assert len(data) < 5_000
    assert pickle.loads(data).rows() == tokens.rows()


@pytest.mark.slow
def test_a_pool_of_processes():
    texts = [f"line {n}" for n in range(4)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = list(pool.map(load("mixtral-8x7b").tokenize, texts))
    assert [each.ids for each in found] == [reference_ids("mixtral-8x7b", t) for t in texts]
