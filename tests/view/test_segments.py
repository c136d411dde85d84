from itertools import accumulate

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.data import cases
from tests.support.texts import texts
from tests.support.tokenizers import BERT_UNCASED, GPT2, SMOLLM, T5, VARIED, XLMR, load
from tokcore.operations.segments import from_ids, segments


def cut(name, text, **switches):
    return list(segments(load(name).tokenize(text, **switches)))


def shown(parts):
    return [(part.text, [token.id for token in part.tokens]) for part in parts]


def changed(parts):
    return [(part.text, change.kind) for part in parts for change in part.changes]


def case(kind, tokenizer):
    return next(c for c in cases(kind) if c["tokenizer"] == tokenizer)


@pytest.mark.parametrize("name", VARIED)
@settings(max_examples=80)
@given(text=texts(), add=st.booleans(), parse=st.booleans())
def test_segments_rebuild_the_text_and_hold_every_token_once(name, text, add, parse):
    whole = load(name).tokenize(text, add, parse)
    parts = list(segments(whole))
    assert "".join(part.text for part in parts) == text
    assert [token for part in parts for token in part.tokens] == whole.tokens
    assert {change for part in parts for change in part.changes} == set(whole.changes)
    graphemes = {0, *accumulate(map(len, regex.findall(r"\X", text)))}
    for part in parts:
        assert part.text or part.tokens
        assert part.start in graphemes
        for token in part.tokens:
            assert token.start is None or part.start <= token.start <= token.end <= part.end
        # No coarser than it must be: some token crosses each grapheme boundary between two tokens.
        spans = [(t.start, t.end) for t in part.tokens if t.start is not None]
        for position in graphemes:
            if spans and part.start < position < part.end:
                assert any(start < position < end for start, end in spans)


def test_the_bytes_of_a_character_are_grouped_under_it():
    example = cases("partial-utf8")[0]
    parts = cut(example["tokenizer"], example["input"])
    ids, data = example["expected"]["ids"], example["expected"]["bytes_hex"]
    assert shown(parts) == [("x", ids[:1]), (" ≠", ids[1:3]), (" y", ids[3:])]
    assert [token.bytes.hex() for token in parts[1].tokens] == data[1:3]


def test_readable_text_comes_with_its_raw_piece():
    example = case("raw-piece-display", GPT2)
    parts = cut(GPT2, example["input"])
    assert [part.text for part in parts] == example["expected"]["readable"]
    assert [part.tokens[0].piece for part in parts] == example["expected"]["raw_pieces"]


def test_a_lone_word_start_mark_has_no_width():
    example = case("offsets", XLMR)
    parts = cut(XLMR, example["input"])
    assert [part.text for part in parts] == ["", "猫", "が好き"]
    assert [part.tokens[0].piece for part in parts] == example["expected"]["pieces"]


def test_tokens_that_share_a_character_share_a_segment():
    example = case("offsets", GPT2)
    ids = example["expected"]["ids"]
    assert shown(cut(GPT2, example["input"])) == [
        ("ok", ids[:1]),
        (" 🦊", ids[1:4]),
        ("!", ids[4:]),
    ]


def test_a_dropped_character_has_a_segment_and_no_token():
    example = case("silent-drop", SMOLLM)
    parts = cut(SMOLLM, example["input"])
    assert shown(parts) == [("a", [81]), ("\x04", []), ("b", [82])]
    assert changed(parts) == [("\x04", "dropped")]


def test_unknown_characters_and_rewritten_whitespace_are_apart():
    found = changed(cut(T5, case("unk-and-whitespace", T5)["input"]))
    assert [text for text, kind in found if kind == "unknown"] == ["{", "}"]
    assert "".join(text for text, kind in found if kind == "rewritten") == "\n\t\n"


def test_a_rewritten_segment_says_what_it_became():
    parts = cut(XLMR, case("normalisation", XLMR)["input"])
    results = {part.text: part.changes[0].result for part in parts if part.changes}
    assert list(results) == ["²", " ½", "…"]
    assert results["²"] == "2"
    assert "1⁄2" in results[" ½"] and "..." in results["…"]


def test_inserted_tokens_stand_outside_the_text():
    parts = cut(BERT_UNCASED, " hi ", add_special=True)
    assert shown(parts) == [("", [101]), (" ", []), ("hi", [7632]), (" ", []), ("", [102])]


@pytest.mark.parametrize(
    "grapheme", ["👩🏽‍💻", "🇫🇷", "e\u0301", "\r\n", "क्षि", "\u1112\u1161\u11ab"]
)
def test_a_grapheme_is_never_cut(grapheme):
    (part,) = cut(GPT2, grapheme)
    assert len(part.tokens) > 1


def test_bare_ids_show_half_a_character_as_hex():
    ids = case("partial-utf8", GPT2)["input"]["decode_ids"]
    assert shown(segments(from_ids(load(GPT2), ids))) == [(r"\xe7", ids[:1]), (r"\x8c", ids[1:])]


def test_ids_with_no_token_keep_their_place():
    ids = [-100, 15496, 10**30, 12520, 99, 232, 60000]
    expected = [("", [-100]), ("Hello", [15496]), ("", [10**30]), (" 🦊", ids[3:6]), ("", [60000])]
    assert shown(segments(from_ids(load(GPT2), ids))) == expected


@pytest.mark.parametrize("name", ["llama-3", "mixtral-8x7b", T5])
@given(ids=st.lists(st.integers(-2, 300) | st.integers(0, 130_000), max_size=12))
def test_any_ids_are_each_shown_once(name, ids):
    whole = from_ids(load(name), ids)
    parts = list(segments(whole))
    assert [token.id for part in parts for token in part.tokens] == ids
    assert "".join(part.text for part in parts) == whole.text
