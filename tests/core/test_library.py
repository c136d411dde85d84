"""What the public functions have in common."""

import json

import pytest

import tokcore
from tests.support import tokenizers as t

MIXTRAL = "mixtral-8x7b"
PATH = t.MIXTRAL_FILE
TEXT = "Hello there"
MESSAGES = [{"role": "user", "content": TEXT}]


def test_operations_take_a_path():
    ids = t.reference_ids(MIXTRAL, TEXT)
    template = "{{ messages[0].content }}"
    assert tokcore.decode(PATH, ids).text == TEXT
    assert tokcore.explain(PATH, TEXT).tokenization.ids == ids
    assert tokcore.chat(PATH, MESSAGES, template=template).ids == ids
    assert tokcore.vocab(PATH, ids[0], "id").rows()[0]["text"] == " Hello"
    for result in (
        tokcore.compare([PATH], TEXT),
        tokcore.stats(PATH, [TEXT]),
        tokcore.compare_chats(PATH, MESSAGES, template=template),
    ):
        assert (result.rows()[0]["tokenizer"], result.rows()[0]["tokens"]) == (str(PATH), len(ids))


@pytest.mark.parametrize("given", [None, 5, [], [None]])
def test_what_is_no_tokenizer_is_refused(given):
    with pytest.raises(tokcore.TokcoreError, match="tokenizer"):
        tokcore.stats(given, [TEXT])


def test_prices_must_go_by_tokenizer():
    with pytest.raises(tokcore.TokcoreError, match="dict"):
        tokcore.stats(t.load(MIXTRAL), [TEXT], prices=0.2)


def test_conversations_are_compared_from_a_file(tmp_path):
    (path := tmp_path / "chat.json").write_text(json.dumps(MESSAGES))
    expected = tokcore.compare_chats(t.load(MIXTRAL), MESSAGES).rows()
    assert tokcore.compare_chats(t.load(MIXTRAL), path).rows() == expected


def test_a_comparison_has_a_chart():
    chart = tokcore.compare([t.load(MIXTRAL)], TEXT).chart()
    assert chart.data["tokens"].tolist() == [len(t.reference_ids(MIXTRAL, TEXT))]


def test_a_long_tokenization_has_a_short_repr():
    shown = repr(t.load(MIXTRAL).tokenize("word " * 5_000))
    assert "5,001 tokens" in shown
    assert len(shown) < 200
