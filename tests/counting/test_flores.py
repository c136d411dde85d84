"""All of FLORES-200, against the reference libraries' own objects."""

from functools import cache

import numpy as np
import pytest

from tests.counting.support import batch, flat, load
from tests.support.data import flores
from tests.support.tokenizers import BERT, GPT2, T5, XLMR, native, reference_ids
from tokcore.counting.count import count
from tokcore.counting.encoder import Encoder
from tokcore.counting.reference import Reference
from tokcore.operations.corpus.ranking import Ranking
from tokcore.ragged import Lists

pytestmark = pytest.mark.slow

NAMES = [GPT2, "o200k_base", "llama-3", "mixtral-8x7b", BERT, XLMR, T5]


@cache
def languages():
    return {name: rows["text"].tolist() for name, rows in flores().groupby("language")}


@cache
def rows():
    batches = [batch(texts, [name] * len(texts)) for name, texts in languages().items()]
    report = Ranking(count(batches, [load(name) for name in NAMES]), parallel="eng_Latn")
    assert not report.notes
    return {(row["tokenizer"], row["group"]): row for row in report.groups}


def expected_ids(name, texts):
    if load(name).library != "tokenizers":
        return [reference_ids(name, text) for text in texts]
    return [found.ids for found in native(name).encode_batch_fast(texts, add_special_tokens=False)]


@pytest.mark.parametrize("name", NAMES)
def test_ids_and_tokens_in_each_language(name):
    assert len(languages()) == 204
    encoder = Encoder(Reference(load(name)), fast=True)
    for language, texts in languages().items():
        expected, row = Lists.of(expected_ids(name, texts)), rows()[name, language]
        assert row["engine"] != "reference"
        assert row["tokens"] == len(expected.values), language
        found = encoder.encode(flat(texts), np.zeros(len(texts), bool))
        assert found.ids.equal(expected).all(), language
        lost = [load(name).tokenize(text).lost for text in texts[:20]]
        assert found.lost.lengths[:20].tolist() == lost, language


def test_thai_and_chinese():
    assert rows()[BERT, "tha_Thai"]["rank"] is None
    assert rows()[T5, "tha_Thai"]["rank"] is None
    assert rows()[XLMR, "tha_Thai"]["rank"] == 1
    assert 1 < rows()[XLMR, "zho_Hans"]["fertility"] < 2
