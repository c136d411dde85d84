"""A SentencePiece model converted to tokenizer.json, in the layouts of Llama 2 and its heirs."""

import json
import shutil

import pytest
from hypothesis import given
from tokenizers import Tokenizer, normalizers

import tokcore
from tests.support import tokenizers as t
from tests.support.texts import texts

MIXTRAL = "mixtral-8x7b"


@pytest.fixture(scope="module", params=["Metaspace", "Prepend"])
def converted(request, tmp_path_factory):
    from transformers import AutoTokenizer

    folder = tmp_path_factory.mktemp("converted")
    shutil.copyfile(t.MIXTRAL_FILE, folder / "tokenizer.model")
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    native = Tokenizer.from_str(AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str())
    if request.param == "Prepend":
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        native.normalizer, native.pre_tokenizer = normalizers.Sequence(steps), None
    native.save(str(folder / "tokenizer.json"))
    return tokcore.load(folder / "tokenizer.json"), native


def test_a_word_start_mark_is_a_space(converted):
    tokenizer, native = converted
    for piece in ("▁the", "the", "▁", "▁▁▁▁"):
        assert tokenizer.token(native.token_to_id(piece)).text == piece.replace("▁", " ")
    found = tokcore.vocab(tokenizer, " the", "exact").rows()
    assert [row["id"] for row in found] == [native.token_to_id("▁the")]


def test_spans_are_those_of_the_model_it_came_from(converted):
    text = "Hello, naïve 🦊 world"
    assert converted[0].tokenize(text).tokens == t.load(MIXTRAL).tokenize(text).tokens


@given(text=texts())
def test_lossless_means_that_the_library_gives_the_text_back(converted, text):
    tokenizer, native = converted
    result = tokenizer.tokenize(text)
    assert result.ids == native.encode(text, add_special_tokens=False).ids
    assert result.lossless == (native.decode(result.ids, skip_special_tokens=False) == text)
