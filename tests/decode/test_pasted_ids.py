import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokcore import TokcoreError
from tokcore.operations.pasted_ids import parse_ids, parse_labels


@pytest.mark.parametrize(
    "text",
    [
        "[15496, -100, 995]",
        "15496,-100,995",
        " 15496  -100\t995 ",
        "15496; −100; 995;",
        "\ufeff15496\r\n-100\r\n\r\n995\r\n",
        "(15496, -100, 995,)",
        '["15496", "-100", "995"]',
        "15496.0\n-100.0\n995.0",
        "tensor([[15496,  -100,\n   995]], device='cuda:0', dtype=torch.int32)",
        "torch.LongTensor([15496, -100, 995])",
        "array([15496,  -100,   995], shape=(3,), dtype=int32)",
        "[15496  -100   995]",
        "[np.int64(15496), np.int64(-100), np.int64(995)]",
        "[tensor(15496, device='cuda:0'), tensor(-100), tensor(995)]",
        "<tf.Tensor: shape=(1, 3), dtype=int32, numpy=array([[15496, -100, 995]], dtype=int32)>",
        "tf.Tensor([15496 -100 995], shape=(3,), dtype=int32)",
        "{'attention_mask': tensor([[1, ..., 1]]), 'input_ids': tensor([[15496, -100, 995]])}",
        '{"text": "input_ids = [7]", "labels": [1], "input_ids": [15496, -100, 995]}',
        '{"ids": [15496, -100, 995], "count": 3, "tokens": [{"id": 4}]}',
        "input_ids = [15496, -100, 995]",
        "Token IDs: 15496 -100 995",
        "Out[3]: [15496, -100, 995]",
        "My ids\n\ninput_ids\n15496\n-100\n995",
        "```python\n[15496, -100, 995]\n```",
        'id,text\n15496,"1,\n2"\n-100,\n,\n995,...\n',
        "Tokens of run 7\n\nPiece;ID\nHello;15496\n;-100\n7;995",
    ],
)
def test_every_way_of_writing_ids_reads_the_same(text):
    assert parse_ids(text) == [[15496, -100, 995]]


@pytest.mark.parametrize(
    "text",
    [
        "[[1, 2], [3]]",
        "[[1 2]\n [3]]",
        "[tensor([1, 2]), tensor([3])]",
        '{"input_ids": [1, 2], "labels": [9]}\n{"input_ids": [3], "labels": [9]}',
        'id,Input ids,attention_mask\n7,"[1, 2]","[1, 1]"\n8,[3],[1]',
        '{"tokens":[{"id":1,"piece":"]\u2028"},{"id":2,"piece":[7]}]}\n{"tokens":[3]}',
        " 1 -> 'a'\n 2 -> 'b'\nTotal number of tokens: 2\n 3 -> 'c'\nTotal number of tokens: 1",
        "sequence,id,text\n1,1,a\n1,2,b\n2,3,c",
    ],
)
def test_a_batch_keeps_its_sequences_apart(text):
    assert parse_ids(text) == [[1, 2], [3]]


@pytest.mark.parametrize("text", ["", " \n", "[]", "tensor([], dtype=torch.int64)"])
def test_no_ids(text):
    assert parse_ids(text) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (repr(np.arange(2000)), "in place of some ids"),
        ("{'input_ids': tensor([[1, 2,  ..., 9]])}", "in place of some ids"),
        ("1 2…", "in place of some ids"),
        ("[1, 2, 3", "cut short"),
        ("{'input_ids': [1, 2", "cut short"),
        ("1 2.5", "“2.5” is not an id"),
        ("[1.5496e+04]", "is not an id"),
        ("1, two, 3", "“two” is not an id"),
        ("Hello world", "“Hello” is not an id"),
        ("torch.Size([1, 5])", "is not an id"),
        ("{'attention_mask': [1, 1]}", "is not an id"),
        ("0    15496\n1      995\ndtype: int64", "is not an id"),
        ("15,496\n995", "one id or two"),
        ("1,023", "“023” is not an id"),
        ("9" * 5000, "is not an id"),
    ],
)
def test_what_would_give_a_wrong_text_is_refused(text, cause):
    with pytest.raises(TokcoreError, match=cause):
        parse_ids(text)


@given(
    st.lists(st.lists(st.integers(-100, 300_000), min_size=9, max_size=9), min_size=1, max_size=4),
    st.sampled_from([json.dumps, np.array, lambda b: repr(np.int32(b)), lambda b: {"ids": b}]),
)
def test_print_outs_read_back(batch, show):
    assert parse_ids(str(show(batch))) == batch


FRAGMENTS = [
    *"[](){},;:='\"\\\n\r\t -.`<>\x00\ud800٣",
    *("1", "42", "-100", "...", "id", "input_ids", "sequence", "tensor", "dtype=", "tf.Tensor"),
    *(" -> '", "\nTotal number of tokens: ", "tokens", "labels"),
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=16).map("".join))
def test_any_text_gives_ids_that_it_holds_or_a_message(text):
    parse_labels(text)
    with suppress(TokcoreError):
        assert all(str(abs(i)) in text.replace("`", "") for row in parse_ids(text) for i in row)


@pytest.mark.parametrize(
    "unit", ["[", "a", "a ", "a\n", '"\\', "ids=[", "tensor(1,", "a:", " ", "1"]
)
def test_long_runs_neither_recurse_nor_backtrack(unit):
    with pytest.raises(TokcoreError):
        parse_ids(f"x{unit * 50_000}(")
