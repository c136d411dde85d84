"""Spans, bytes, kinds, and what was lost or rewritten."""

from itertools import groupby

import pytest
from hypothesis import given, settings

import tokcore
from tests.support import tokenizers as t
from tests.support.data import in_many_languages
from tests.support.texts import texts


def spans(name, text, **switches):
    return [(token.start, token.end) for token in t.load(name).tokenize(text, **switches).tokens]


def changes(name, text):
    return [(c.kind, text[c.start : c.end], c.result) for c in t.load(name).tokenize(text).changes]


def decoded_as_typed(tokenizer, ids):
    """SentencePiece encodes each stretch between control tokens as a text of its own."""
    if tokenizer.library != "sentencepiece":
        return tokenizer.decode(ids)
    stretches = groupby(ids, lambda i: tokenizer.token(i).kind == "special")
    return "".join(tokenizer.decode(stretch) for _, stretch in stretches)


@pytest.mark.parametrize("name", [*t.VARIED, t.BERT, t.ROBERTA, t.XLMR, t.XLMR_MODEL])
@settings(max_examples=150)
@given(text=texts())
def test_every_character_is_in_a_token_or_accounted_for(name, text):
    tokenizer = t.load(name)
    result = tokenizer.tokenize(text)
    assert result.ids == tokenizer.encode(text)
    assert result.lossless == (decoded_as_typed(tokenizer, result.ids) == text)
    assert list(result.starts) == sorted(result.starts)
    assert all(0 <= token.start <= token.end <= len(text) for token in result.tokens)
    covered = {i for part in [*result.tokens, *result.changes] for i in range(part.start, part.end)}
    assert all(text[i] == " " for i in set(range(len(text))) - covered)


@pytest.mark.parametrize("name", [t.BERT, t.XLMR, t.T5, t.GPT2, t.T5_MODEL, "mixtral-8x7b"])
@given(text=texts(special=False))
def test_applying_the_changes_gives_the_decoded_text(name, text):
    tokenizer = t.load(name)
    result = tokenizer.tokenize(text)
    if all(change.kind != "unknown" for change in result.changes):
        edited = text
        for change in reversed(result.changes):
            edited = edited[: change.start] + change.result + edited[change.end :]
        native = t.native(name)
        assert edited == native.decode(result.ids)


@pytest.mark.parametrize("name", [t.BERT, t.BERT_MULTILINGUAL, t.T5])
def test_lost_characters_match_the_librarys_unknown_spans(name):
    native, unknown = t.native(name), t.load(name).info.roles["unk"]
    ours = theirs = 0
    for text in in_many_languages(15):
        encoding = native.encode(text, add_special_tokens=False)
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        lost = {i for token, span in tokens if token == unknown for i in range(*span)}
        lost |= {i for i, c in enumerate(text) if not native.normalizer.normalize_str(c)}
        theirs += sum(not text[i].isspace() for i in lost)
        ours += t.load(name).tokenize(text).lost
    assert theirs > 500
    assert ours == pytest.approx(theirs, rel=0.005)  # the offsets miss the odd composed mark


def test_spans_where_the_librarys_offsets_mislead():
    assert spans(t.GPT2, "ok 🦊!") == [(0, 2), (2, 4), (3, 4), (3, 4), (4, 5)]
    assert spans(t.XLMR, "猫が好き") == [(0, 0), (0, 1), (1, 4)]
    assert spans(t.ROBERTA, "a b") == [(0, 1), (1, 3)]
    assert spans(t.XLMR, "\x01abc d") == [(1, 3), (3, 4), (4, 6)]
    assert spans("mixtral-8x7b", "a🦊") == [(0, 1), *[(1, 2)] * 4]
    assert spans(t.BERT, "a cat", add_special=True) == [(None, None), (0, 1), (2, 5), (None, None)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (t.SMOLLM, "a\x04b", [("dropped", "\x04", "")]),
        (t.SMOLLM, "a\U00040000b", [("dropped", "\U00040000", "")]),
        (t.BERT, "a\x00b", [("dropped", "\x00", "")]),
        (t.BERT, "a " + "x" * 200, [("unknown", "x" * 200, "")]),
        (t.BERT, "a [UNK] b", []),
        (t.BERT_UNCASED, "Café", [("rewritten", "C", "c"), ("rewritten", "é", "e")]),
        (t.XLMR, "cafe\u0301", [("rewritten", "e\u0301", "é")]),
        (t.XLMR, "LL\u0323\x01 a", [("unknown", "L\u0323", ""), ("dropped", "\x01", "")]),
        (t.XLMR_MODEL, "m² 𓀀𓀁", [("rewritten", "²", "2"), ("unknown", "𓀀𓀁", "")]),
        (t.T5, "x {\n\ty", [("unknown", "{", ""), ("rewritten", "\n\t", " ")]),
        ("mixtral-8x7b", "a▁b", [("rewritten", "▁", " ")]),
        ("mixtral-8x7b", " a</s>  b", []),
    ],
)
def test_changes(name, text, expected):
    assert changes(name, text) == expected


def test_rewriting_is_not_loss():
    assert t.load(t.BERT_UNCASED).tokenize("ÉCOLE\n\nOK").lost == 0
    assert t.load(t.T5).tokenize("ab {}").lost_share == 0.5


def test_kinds_do_not_depend_on_spelling():
    kinds = {token.piece: token.kind for token in t.load(t.T5).tokenize("chunk{</s>").tokens}
    assert kinds == {"▁chunk": "normal", "<unk>": "unknown", "</s>": "special"}
    assert [token.kind for token in t.load("llama-3").tokenize("a🦊").tokens][-1] == "byte"


@pytest.mark.parametrize("name", t.VARIED)
def test_lone_surrogates_are_replaced_and_reported(name):
    result = t.load(name).tokenize("a\ud83db")
    assert result.ids == t.reference_ids(name, "a\ufffdb")
    assert "1 lone surrogate" in result.notes[0]
    assert not result.lossless


@pytest.mark.parametrize("name", t.VARIED)
@pytest.mark.parametrize("bad", [-100, 999_999, 2**40])
def test_decode_names_an_id_with_no_token(name, bad):
    with pytest.raises(tokcore.TokcoreError, match=f"id {bad}"):
        t.load(name).decode([5, bad])


def test_decode_keeps_specials_and_shows_half_a_character_as_hex():
    assert t.load(t.GPT2).decode([437, 50256]) == "end<|endoftext|>"
    assert t.load(t.GPT2).decode([163, 234]) == "\\xe7\\x8c"
    assert t.load(t.T5_MODEL).decode(t.load(t.T5_MODEL).encode("x { y")) == "x <unk> y"


def test_ids_can_have_gaps():
    tokenizer = t.load("cl100k_base")
    assert tokenizer.vocab_size == len(list(tokenizer.vocabulary())) == 100_261
    assert 100_256 not in tokenizer
    assert 100_276 in tokenizer


def test_a_run_that_the_library_refuses_is_a_clear_error():
    with pytest.raises(tokcore.TokcoreError, match="long run"):
        t.load(t.GPT2_RANKS).encode(" " * 1_000_000 + "x")


def test_dataframe_keeps_spans_whole_beside_inserted_tokens():
    frame = t.load(t.BERT).tokenize("a", add_special=True).to_dataframe()
    assert frame["id"].tolist() == t.native(t.BERT).encode("a").ids
    assert frame["start"].dtype == "Int64"
