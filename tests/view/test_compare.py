import csv
import io

import pytest
from hypothesis import given, settings

import tokcore
from tests.support.texts import texts
from tests.support.tokenizers import (
    BERT,
    GPT2,
    GPT2_RANKS,
    SMOLLM,
    T5,
    VARIED,
    load,
    reference_ids,
)

PAIR = ["llama-3", "mistral-tekken"]


def compare(names, text, **options):
    return tokcore.compare(map(load, names), text, **options)


def test_rows_have_the_references_counts():
    text = "naïve 1234567 🦊 नमस्ते"
    frame = compare(VARIED, text, baseline=GPT2).to_dataframe()
    counts = [len(reference_ids(name, text)) for name in VARIED]
    base = counts[VARIED.index(GPT2)]
    assert frame["tokenizer"].tolist() == VARIED
    assert frame["tokens"].tolist() == counts
    assert frame["tokens_per_character"].tolist() == [count / len(text) for count in counts]
    assert frame["change"].tolist() == pytest.approx([count / base - 1 for count in counts])


def test_agreement_is_the_share_of_cuts_that_both_make():
    # 123|456|7 against a token a digit: two of the six cuts.
    rows = compare(PAIR, "1234567").rows()
    assert [row["boundary_agreement"] for row in rows] == [1, 2 / 6]


def test_added_special_tokens_count_but_leave_the_ratios_alone():
    plain, wrapped = (compare([GPT2, BERT], "the cat sat", add_special=a).rows()[1] for a in (0, 1))
    assert (plain["tokens"], wrapped["tokens"]) == (3, 5)
    assert {**wrapped, "tokens": 3} == plain


def test_a_space_in_no_token_is_no_difference():
    assert compare([GPT2, BERT], "the cat sat").differences() == []


def test_differences_hold_each_tokenizers_tokens():
    (found,) = compare(PAIR, "room 12 is free").differences()
    assert found[:3] == ("12", 5, 7)
    assert [[t.text for t in found.tokens[name]] for name in PAIR] == [["12"], ["1", "2"]]


def test_a_character_in_more_bytes_is_a_difference():
    assert [d.text for d in compare(["mixtral-8x7b", "llama-3"], "a🎉").differences()] == ["🎉"]


def test_each_kind_of_loss_has_its_column():
    t5, smol = compare([T5, SMOLLM], "{a\nb}").rows()[0], compare([SMOLLM], "a\x04b").rows()[0]
    assert (t5["unknown"], t5["rewritten"], t5["lost_share"], t5["lossless"]) == (2, 1, 0.5, False)
    assert (smol["dropped"], smol["lost_share"]) == (1, 1 / 3)


def test_a_tokenizer_that_fails_stays_in_its_row():
    result = compare([GPT2_RANKS, "mixtral-8x7b"], " " * 1_000_000 + "x")
    failed, working = result.rows()
    assert failed["tokens"] is None and "could not encode" in failed["error"]
    assert working["tokens"] and working["error"] is None and working["change"] is None


@settings(max_examples=60)
@given(text=texts())
def test_stretches_line_up_in_every_row(text):
    result = compare(VARIED, text, add_special=True)
    bounds, differing, segments, firsts = result.alignment
    cuts = {}
    for name, own in segments.items():
        assert own.bounds[firsts[name]].tolist() == bounds.tolist()
        assert (firsts[name][0], firsts[name][-1]) == (0, len(own))
        edges, tokens = own.firsts[firsts[name]], own.tokenization.tokens
        for n in range(len(bounds) - 1):
            inside = tokens[edges[n] : edges[n + 1]]
            ends = tuple(sorted((t.end, t.start == t.end) for t in inside if t.end is not None))
            cuts.setdefault(n, set()).add(ends)
    assert differing.tolist() == [n for n, found in cuts.items() if len(found) > 1]


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [([], {}, "no tokenizer"), (PAIR, {"baseline": "gpt-4o"}, "not among"), ("a", {}, "list")],
)
def test_bad_arguments_name_the_cause(names, options, cause):
    with pytest.raises(tokcore.TokcoreError, match=cause):
        tokcore.compare(list(map(load, names)) if names == PAIR else names, "x", **options)


def test_the_command_in_each_format(cli):
    names, text = ["mixtral-8x7b", T5], "a {b}\r\n"
    counts = [len(reference_ids(name, text)) for name in names]
    command = ("compare", "-t", names[0], "-t", names[1])
    rows = cli(*command, "--format", "json", stdin=text.encode()).json
    assert [(r["tokenizer"], r["tokens"], r["lossless"]) for r in rows] == list(
        zip(names, counts, [True, False], strict=True)
    )
    listed = csv.DictReader(io.StringIO(cli(*command, "--format", "csv", text).out))
    assert [int(row["tokens"]) for row in listed] == counts
    assert "50.0%" in cli(*command, text).out.splitlines()[2]
    assert "1|2|3" in cli(*command, "--differences", "a 123").out
    assert cli(*command, "--format", "json", "").json[0]["tokens_per_character"] is None


def test_the_command_carries_on_past_a_tokenizer_that_does_not_load(cli):
    outcome = cli("compare", "-t", "./missing.json", "-t", "mixtral-8x7b", "--format", "json", "a")
    assert outcome.status == 2 and "missing.json" in outcome.err
    assert [row["tokenizer"] for row in outcome.json] == ["mixtral-8x7b"]
