import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokcore
from tests.support.tokenizers import GPT2, load, native, reference_ids

IDS = [15496, 11, 995, 0]  # GPT-2's for "Hello, world!"
ROW = {"input_ids": IDS, "attention_mask": [1] * 4, "labels": [15496, -100, 995, 0]}


def decode(row):
    return tokcore.decode(load(GPT2), row)


@pytest.mark.parametrize(
    "form",
    [
        dict,
        str,
        json.dumps,
        lambda row: {key: np.array([value]) for key, value in row.items()},
        lambda row: str({key: np.array([value]) for key, value in row.items()}),
        lambda row: pd.DataFrame([row]).to_csv(),
        lambda row: decode(row).to_csv(),
    ],
)
def test_a_row_shows_what_it_trains_on_in_any_form(form):
    result = decode(form(ROW))
    (labels,) = result.labels
    assert (result.text, result.notes) == ("Hello, world!", [])
    assert (labels.trained, labels.texts) == (3, ["Hello", " world!"])
    assert labels.summary == "The labels train on 3 of 4 tokens."
    assert list(result.to_dataframe()["label"]) == ROW["labels"]


@pytest.mark.parametrize(
    ("given", "texts", "remark"),
    [
        ([-100] * 4, [], "train on nothing"),
        ([-100, 995, 0, 50256], [" world!<|endoftext|>"], "already shifted"),
        ([-100, -100, 612, -100], [" there"], "differ from the input's ids"),
        ([17250, -100], ["Hi"], "differ from the input's ids"),
    ],
)
def test_labels_that_do_not_repeat_the_ids_are_said_not_to(given, texts, remark):
    (labels,) = decode(ROW | {"labels": given}).labels
    assert labels.texts == texts and remark in labels.summary


@given(st.lists(st.booleans(), min_size=9, max_size=9))
def test_the_texts_are_the_librarys_for_the_unmasked_ids(mask):
    ids = reference_ids(GPT2, "It is a long way,\nhe said")
    given = [i if kept else -100 for i, kept in zip(ids, mask, strict=True)]
    (labels,) = decode({"input_ids": ids, "labels": given}).labels
    assert "".join(labels.texts) == native(GPT2).decode([i for i in given if i != -100])
    assert labels.trained == sum(mask)


@pytest.mark.parametrize("form", [dict, str])
@pytest.mark.parametrize("labels", [1, [0, 1], [["O"], ["B-PER"]], [[0.5], [0.5]]])
def test_other_labels_are_named_and_the_ids_still_decode(form, labels):
    result = decode(form({"input_ids": [[15496], [995]], "labels": labels}))
    assert (result.text, result.labels) == ("Hello\n world", [])
    assert "Left out the labels" in result.notes[0]


def test_a_label_with_no_token_is_named():
    assert "no token: 99999" in decode({"input_ids": IDS, "labels": [99999, 11, 995, 0]}).notes[0]


def test_labels_alone_are_the_ids():
    result = decode('{"labels": [-100, 995]}')
    assert (result.text, result.labels, len(result.notes)) == (" world", [], 1)


def test_the_command_shows_each_rows_labels(cli):
    load(GPT2)
    rows = f"{json.dumps(ROW)}\n{json.dumps(ROW | {'labels': [-100] * 4})}".encode()
    outcome = cli("decode", "-t", GPT2, stdin=rows)
    assert outcome.out == "Hello, world!\n" * 2
    assert outcome.err.splitlines() == [
        "Sequence 1: The labels train on 3 of 4 tokens.",
        "  'Hello'",
        "  ' world!'",
        "Sequence 2: The labels train on nothing: every one is -100.",
    ]
    result = cli("decode", "-t", GPT2, "--format", "json", stdin=rows).json
    assert [labels["texts"] for labels in result["labels"]] == [["Hello", " world!"], []]
    assert [token["label"] for token in result["tokens"]] == ROW["labels"] + [-100] * 4
