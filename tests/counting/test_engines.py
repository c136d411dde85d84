"""The fast paths and the cuts against the library, one whole text at a time."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from tests.counting.support import VARIANTS, batch, flat, generated, load, unflat
from tests.support import tokenizers as real
from tests.support.data import FAMILIES, in_many_languages
from tokcore.backends import cuts
from tokcore.counting import bpe, words
from tokcore.counting.encoder import Encoder
from tokcore.counting.reference import Reference

cut = import_module("tokcore.counting.cut")

QUICK = ["llama-3", "mixtral-8x7b", real.GPT2, real.SMOLLM, real.BERT_UNCASED, real.T5]
WORDS = [real.BERT, real.BERT_UNCASED, real.BERT_MULTILINGUAL, real.XLMR, real.T5]
WORDS += ["split by Whitespace"]
REFERENCE = [real.XLMR_MODEL, real.T5_MODEL, "with a prefix space", "like E5", "unfamiliar"]
NEVER_CUT = [real.XLMR_MODEL, real.T5_MODEL, "unfamiliar", "with a new pattern"]  # below 1 MB
OTHERS = ["llama-4", "mistral-tekken", "o200k_base", "cl100k_base", "p50k_base", real.ROBERTA]
EVERY = list(dict.fromkeys([*QUICK, *WORDS, *REFERENCE, *OTHERS, *VARIANTS, *FAMILIES]))
QUICK_OR_SLOW = [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in EVERY]
FAST = [name for name in EVERY if name not in REFERENCE]


@pytest.fixture(autouse=True)
def _unchecked(monkeypatch):
    """Without the run's own check, so that a difference shows here, with its text."""
    monkeypatch.setattr(Encoder, "_agrees", lambda *_: True)


def encode(encoder, texts):
    return encoder.encode(flat(texts), np.zeros(len(texts), bool))


def assert_same_ids(name, texts, found, parse_special=True):
    for text, ids in zip(texts, unflat(found), strict=True):
        assert [ids] == load(name).encode_many([text], parse_special), ascii(text)


@pytest.mark.parametrize("name", QUICK_OR_SLOW)
def test_generated_text_whole_and_cut(name, monkeypatch):
    tokenizer, texts = load(name), generated(600)
    encoder = Encoder(Reference(tokenizer), fast=True)
    found = encode(encoder, texts)
    engines = dict.fromkeys(REFERENCE, "reference") | dict.fromkeys(WORDS, "distinct words")
    assert found.engine == (engines | {"with a new pattern": "fastokens"}).get(name, "gigatoken")
    assert_same_ids(name, texts, found.ids)
    lost = [tokenizer.tokenize(text).lost for text in texts]
    assert found.lost.lengths.tolist() == lost
    assert encode(Encoder(Reference(tokenizer), fast=False), texts).lost.lengths.tolist() == lost

    monkeypatch.setattr(cuts, "PIECE", 4)
    texts = generated(150, length=300, seed=1)
    (part,) = filter(None, cut.Cutter([tokenizer]).parts([batch(texts)]))
    assert part.resumed.any() == (name not in NEVER_CUT)
    documents = np.append(np.flatnonzero(~part.resumed), len(part.resumed))
    assert_same_ids(name, texts, encoder.encode(part.texts, part.resumed).ids.merged(documents))


@pytest.mark.parametrize("name", QUICK_OR_SLOW)
@pytest.mark.parametrize("parse_special", [True, False])
def test_encode_cuts_a_long_text_without_changing_ids(name, parse_special, monkeypatch):
    for constant, value in {"WHOLE": 10, "PIECE": 1, "CHECKED_PIECE": 100}.items():
        monkeypatch.setattr(cuts, constant, value)
    for text in generated(100, length=300, seed=3):
        whole = load(name).encode_many([text], parse_special)
        assert [load(name).encode(text, parse_special=parse_special)] == whole, ascii(text)


@pytest.mark.parametrize("name", ["mixtral-8x7b", real.BERT_UNCASED, real.T5])
def test_typed_special_tokens_as_text(name):
    texts = generated(200, seed=2)
    found = encode(Encoder(Reference(load(name), parse_special=False), fast=True), texts)
    assert_same_ids(name, texts, found.ids, parse_special=False)


def test_recent_characters_are_doubted_even_if_python_knows_them(monkeypatch):
    monkeypatch.setattr(bpe, "unicodedata", SimpleNamespace(category=lambda _: "Lo"))
    monkeypatch.setattr(bpe, "_unsettled", bpe._unsettled.__wrapped__)
    texts = [f"a{c}B{c}1 {c}'s.{c}{c}  {c}\n" for c in "\u088f\u0c5c\U00010940"]  # of Unicode 17
    found = encode(Encoder(Reference(load(real.GPT2)), fast=True), texts)
    assert_same_ids(real.GPT2, texts, found.ids)


def test_words_are_encoded_once_until_memory_is_full(monkeypatch):
    seen, original = [], words.DistinctWords._encode

    def spy(engine, new):
        seen.extend(new.array.to_pylist())
        return original(engine, new)

    monkeypatch.setattr(words.DistinctWords, "_encode", spy)
    monkeypatch.setattr(words, "MOST_WORDS", 2)
    encoder = Encoder(Reference(load(real.T5)), fast=True)
    for text in ("one two one", "two three", "three one"):
        assert_same_ids(real.T5, [text], encode(encoder, [text]).ids)
    assert seen == ["one", "two", "three", "three", "one"]


@pytest.mark.parametrize("name", [real.BERT, real.T5])
def test_a_word_that_vanishes_cannot_hide_one_that_splits(name, monkeypatch):
    monkeypatch.setattr(Encoder, "_agrees", lambda *_: True)
    texts = [f"w{n}" for n in range(400)]
    texts[150:154] = ["\u200b", "a\u200bb", "\ufeff", "▁c"]
    found = encode(Encoder(Reference(load(name)), fast=True), texts)
    assert_same_ids(name, texts, found.ids)


def assert_engine_agrees(name, texts):
    reference = Reference(load(name), threads=2)
    found, expected = encode(Encoder(reference, fast=True), texts), reference.encode(flat(texts))
    assert found.engine != "reference"
    if not found.ids.equal(expected).all():
        assert_same_ids(name, texts, found.ids)
        pytest.fail("the batch call differs from `encode`")


@pytest.mark.slow
@pytest.mark.parametrize("name", FAST)
def test_sweep_of_unicode(name):
    """The first two planes in full; beyond them, characters come in long runs of one class."""
    points = [*range(0xD800), *range(0xE000, 0x20000), *range(0x20000, 0x110000, 251)]
    points += range(0xE0000, 0xE01F0)
    # Han, Hangul and private use are such runs too.
    uniform = {*range(0x3400, 0xA000), *range(0xAC00, 0xD7A0), *range(0xE000, 0xF8FF)}
    characters = [chr(point) for point in points if point not in uniform or point % 53 == 0]
    assert_engine_agrees(name, [f"a{c}B{c}1 {c}'s.{c}{c}  {c}\n" for c in characters])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FAST if name not in WORDS])
def test_every_token_as_text(name):
    pieces = [token.text for token in load(name).vocabulary() if token.kind == "normal"]
    joined = ["".join(pieces[start : start + 7]) for start in range(0, len(pieces), 7)]
    assert_engine_agrees(name, pieces + joined)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAST)
def test_a_stretch_of_every_language(name):
    assert_engine_agrees(name, in_many_languages(20))
