import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcore
from tests.support.data import cases
from tests.support.texts import texts
from tests.support.tokenizers import (
    BERT_UNCASED,
    GPT2,
    T5_MODEL,
    VARIED,
    load,
    native,
    reference_ids,
)
from tokcore.operations.pairs import Pair, pairs, read_pairs, spelling


def case(kind):
    (found,) = (c for c in cases(kind) if "decode_ids" in c["input"])
    return tokcore.decode(load(found["tokenizer"]), found["input"]["decode_ids"]), found["expected"]


def test_half_a_character_is_hex_and_said_to_be_incomplete():
    result, expected = case("partial-utf8")
    assert result.text.replace("\\x", "") == expected["bytes_hex"]
    assert "incomplete" in result.notes[0]


def test_an_id_that_only_the_model_has_is_marked_with_both_sizes():
    result, expected = case("vocab-size")
    assert result.invalid_ids == expected["invalid_ids"]
    assert result.text == expected["transformers"]["returns"]
    assert f"{expected['tokenizer_len']:,} tokens" in result.notes[0]
    assert f"{expected['config_vocab_size']:,} rows" in result.notes[0]


def test_bad_ids_are_marked_and_the_rest_decoded():
    result, expected = case("invalid-id")
    assert (result.text, result.invalid_ids) == (expected["valid_text"], expected["invalid_ids"])
    assert list(result.to_dataframe()["kind"]) == ["normal", "no token", "masked"]


def test_it_says_when_the_text_encodes_to_other_ids():
    letters = [native(GPT2).token_to_id(piece) for piece in ("H", "ello")]
    result = tokcore.decode(load(GPT2), letters)
    assert (result.text, result.round_trips) == ("Hello", False)
    assert f"{reference_ids(GPT2, 'Hello')} for {letters}" in result.notes[0]


@pytest.mark.parametrize("name", VARIED)
def test_a_tokenizers_own_ids_need_no_note(name):
    tokenizer = load(name)
    result = tokcore.decode(tokenizer, tokenizer.encode("hello world", add_special=True))
    assert "hello world" in result.text
    assert result.round_trips and not result.notes


def test_the_space_after_a_control_token_shows():
    tokenizer = load("mixtral-8x7b")
    marked, bare = [1, 2188, 2, 2188], [1, 1838, 2, 1838]
    assert native("mixtral-8x7b").decode(marked) != native("mixtral-8x7b").decode(bare)
    assert tokenizer.decode(marked) == "<s> user</s> user"
    assert tokenizer.decode(bare) == "<s>user</s>user"
    assert tokenizer.decode([*marked, 243]) == "<s> user</s> user\\xf0"
    assert tokcore.decode(tokenizer, marked).source == "<s>user</s>user"
    assert not tokcore.decode(tokenizer, marked).notes
    assert "From token 4 on" in tokcore.decode(tokenizer, [1, 2188, 2, 1838]).notes[0]


@pytest.mark.parametrize("name", ["mixtral-8x7b", T5_MODEL])
@given(ids=st.lists(st.integers(300, 30_000), min_size=2, max_size=6))
def test_around_a_control_token_the_text_is_the_librarys(name, ids):
    ids.insert(len(ids) // 2, load(name).info.roles["eos"])
    assert load(name).decode(ids).replace("</s>", "") == native(name).decode(ids)


@given(text=texts().filter(lambda text: "▁" not in text and "<unk>" not in text))
def test_typed_control_tokens_are_no_rewrite_and_come_back(text):
    tokens = load("mixtral-8x7b").tokenize(text)
    result = tokcore.decode(load("mixtral-8x7b"), tokens.ids)
    assert tokens.lossless and result.round_trips and result.source == text


@pytest.mark.parametrize("name", ["llama-3", "mixtral-8x7b"])
def test_part_of_a_character_is_not_encoded_as_its_hex(name):
    ids = reference_ids(name, "a \\xf0 🦊")[:-1]
    assert tokcore.decode(load(name), ids).source == "a \\xf0 \ufffd"


@pytest.mark.parametrize("name", VARIED)
@settings(max_examples=30)
@given(ids=st.lists(st.integers(-101, 60_000) | st.integers(), max_size=12))
def test_any_ids_decode_and_each_has_a_row(name, ids):
    result = tokcore.decode(load(name), ids)
    assert [row["id"] for row in result.rows()] == ids
    assert result.invalid_ids == [i for i in ids if i not in load(name)]
    assert result.notes or result.round_trips


@pytest.mark.parametrize(
    "ids",
    [
        np.array([[9906], [1917]]),
        [np.array([9906]), (np.int32(1917),)],
        {"input_ids": [[9906], [1917]]},
        "[[9906], [1917]]",
    ],
)
def test_a_batch_gives_a_text_for_each_sequence(ids):
    result = tokcore.decode(load("llama-3"), ids)
    assert [sequence.text for sequence in result.sequences] == ["Hello", " world"]


@pytest.mark.parametrize("ids", [[1.5], ["1"], [1, [2]], {"labels": [1]}, None, [[[1]]]])
def test_what_is_not_ids_is_refused(ids):
    with pytest.raises(tokcore.TokcoreError, match="whole numbers"):
        tokcore.decode(load("llama-3"), ids)


def test_each_side_of_an_edited_table_is_read_on_its_own():
    tokenizer, find = load(GPT2), native(GPT2).token_to_id
    rows = pairs(tokcore.decode(tokenizer, [find("Hello"), find("Ġworld"), -100]).sequences[0])
    rows[0] = rows[0]._replace(id=find("Good"))
    rows[1] = rows[1]._replace(piece="Ġthere")
    edited = read_pairs(tokenizer, [*rows, Pair(" you", None), Pair("no such piece", None)])
    assert edited.from_pieces.ids == reference_ids(GPT2, "Hello there you")
    assert (edited.from_pieces.text, edited.from_ids.text) == ("Hello there you", "Good world")
    assert "no such piece" in edited.notes[0]


@pytest.mark.parametrize("name", ["llama-3", "mixtral-8x7b", BERT_UNCASED])
def test_no_two_tokens_are_spelled_alike(name):
    assert len(set(map(spelling, load(name).vocabulary()))) == load(name).vocab_size


def test_the_command_decodes_the_rest_and_exits_0(cli):
    outcome = cli("decode", "-t", "mixtral-8x7b", "-100,22557,99999", "--format", "json")
    assert outcome.status == 0
    assert outcome.json["text"] == native("mixtral-8x7b").decode([22557])
    assert outcome.json["invalid_ids"] == [-100, 99999]
    assert "99999" in outcome.err


def test_the_command_takes_several_arguments(cli):
    assert cli("decode", "-t", "mixtral-8x7b", 22557, -100, 1526).out == "Hello world\n"


@pytest.mark.parametrize("output_format", ["json", "csv", "ids"])
def test_the_command_reads_what_encode_writes(cli, output_format):
    text = 'ids = [1],\n"x" ... 猫\r\n'
    encoded = cli("encode", "-t", "mixtral-8x7b", "--format", output_format, text).out
    assert cli("decode", "-t", "mixtral-8x7b", stdin=encoded.encode()).out == f"{text}\n"


def test_the_command_refuses_an_elided_print_out(cli):
    outcome = cli("decode", "-t", "mixtral-8x7b", "tensor([1, ..., 2])")
    assert (outcome.status, outcome.out) == (2, "")
    assert "tolist()" in outcome.err


def test_decoded_text_cannot_drive_a_terminal(cli, monkeypatch):
    ids = str(reference_ids("mixtral-8x7b", "a\x1b[2J\nb"))
    assert cli("decode", "-t", "mixtral-8x7b", ids).out == "a\x1b[2J\nb\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("decode", "-t", "mixtral-8x7b", ids).out == "a\\x1b[2J\nb\n"
