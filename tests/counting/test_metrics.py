"""Each figure against a value that is worked out by hand, or plainly from the reference's ids."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.counting.support import batch, flat, load
from tests.support.texts import texts
from tests.support.tokenizers import BERT, GPT2, SMOLLM, T5, reference_ids
from tokcore.counting.count import count
from tokcore.counting.measure import measure
from tokcore.counting.results import Lengths, Size
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.ranking import Ranking


def counts(groups, *names, **options):
    batches = [batch(lines, [group] * len(lines), file=group) for group, lines in groups.items()]
    return count(batches, [load(name) for name in names], **options)


def size(text):
    return Size(*measure(flat([text]), np.zeros(1, bool), ord("\n"))[0].tolist())


def test_ratios_pool_totals():
    # GPT-2: the | cat | the, and x | half of ≠ | its other half | y.
    row = Ranking(counts({"a": ["the cat the", "x ≠ y"]}, GPT2)).totals[0]
    assert [row[key] for key in ("documents", "tokens", "characters", "bytes", "words")] == [
        *(2, 7, 16, 18, 6)
    ]
    assert row["tokens_per_character"] == 7 / 16
    assert row["characters_per_token"] == 16 / 7
    assert row["bytes_per_token"] == 18 / 7
    assert row["fertility"] == 7 / 6
    assert row["byte_token_share"] == 2 / 7
    assert row["lost_share"] == 0
    assert row["utilisation"] == 7 / 50_257
    assert row["renyi_efficiency"] == pytest.approx(math.log(7) / math.log(50_257))


def test_renyi_efficiency_and_frequent_tokens():
    report = Ranking(counts({"a": ["a b b b"], "b": ["a"]}, GPT2))
    entropy = math.log2(0.25**2.5 + 0.75**2.5) / -1.5
    assert report.groups[0]["renyi_efficiency"] == pytest.approx(entropy / math.log2(50_257))
    assert report.groups[1]["renyi_efficiency"] == 0
    assert [row["utilisation"] * 50_257 for row in report.rows()] == pytest.approx([2, 2, 1])
    found = [(row["text"], row["count"], row["share"]) for row in report.frequent_tokens(GPT2)]
    assert found == [(" b", 3, 0.6), ("a", 2, 0.4)]


@pytest.mark.parametrize("name", ["llama-3", "mixtral-8x7b", GPT2, "like Llama 2"])
def test_byte_token_share(name):
    text, tokenizer = "naïve 𓀀 猫が 🦊\n\ufffd\x01", load(name)
    kinds = Counter(token.kind for token in tokenizer.tokenize(text).tokens)
    row = Ranking(counts({"a": [text]}, name)).totals[0]
    assert row["byte_token_share"] == kinds["byte"] / kinds.total() > 0


def test_added_tokens_count_but_stay_out_of_ratios():
    results = counts({"a": ["the cat", "the"]}, BERT, add_special=True)
    row = Ranking(results, window=3, prices={BERT: 2.0}).totals[0]
    assert (row["tokens"], row["fertility"], row["tokens_per_character"]) == (7, 1, 0.3)
    assert (row["length_max"], row["fit_share"], row["cost"]) == (4, 0.5, 14e-6)


def test_zero_denominators_give_null():
    row = Ranking(counts({"a": [" \n"]}, BERT)).totals[0]
    for key in ("fertility", "lost_share", "characters_per_token", "renyi_efficiency"):
        assert row[key] is None
    assert Ranking(counts({}, BERT)).totals[0]["tokens_per_character"] is None


def test_loss_is_unknown_or_vanished_but_not_rewritten():
    report = Ranking(counts({"a": ["if x {\n\ty\n}", "ﬁne {", "fine"]}, T5))
    lost = Counter({row["character"]: row["count"] for row in report.lost_characters(T5)})
    assert (lost["{"], lost["}"], lost["ﬁ"]) == (2, 1, 0)
    assert sorted((row["line"], row["lost"]) for row in report.lossy_documents(T5)) == [
        (1, 2),
        (2, 1),
    ]
    assert Ranking(counts({"a": ["a\x04b c"]}, SMOLLM)).totals[0]["lost_share"] == 1 / 4


def test_rank_needs_a_loss_of_one_percent_at_most():
    groups = {"1%": ["a" * 99 + "\0"], "over": ["a" * 98 + "\0"]}
    rows = Ranking(counts(groups, BERT)).groups
    assert [(row["rank"], row["unranked"]) for row in rows] == [
        (1, None),
        (None, "loses 1.0% of the characters"),
    ]


def test_verdict_and_ranks():
    text, names = "ภาษาไทย is Thai", [BERT, GPT2, "llama-3"]
    slow, quick = (len(reference_ids(name, text)) for name in names[1:])
    report = Ranking(counts({"a": [text]}, *names))
    assert [row["rank"] for row in report.totals] == [None, 2, 1]
    assert report.verdict == (
        f"llama-3 is best, with {quick} tokens: {1 - quick / slow:.1%} fewer than {GPT2}. "
        f"{BERT} is unranked: it loses 53.8% of the characters."
    )
    tied = Ranking(counts({"a": ["the cat"]}, GPT2, "llama-3"))
    assert [row["rank"] for row in tied.totals] == [1, 1]
    assert tied.verdict == f"{GPT2} and llama-3 tie, with 2 tokens."


def test_premium_and_gini():
    groups = {"one": ["a", "a"], "two": ["a a", "a a"], "five": ["a a a a a"] * 2, "odd": ["a"] * 3}
    results = counts(groups, GPT2)
    report = Ranking(results, parallel="two")
    assert [row["premium"] for row in report.groups] == [0.5, 1, 2.5, None]
    # The mean absolute difference of 2, 4 and 10, over twice their mean.
    assert report.totals[0]["gini"] == pytest.approx(2 * (2 + 8 + 6) / 9 / (2 * 16 / 3))
    assert report.unequal_groups == {"odd": 3}
    assert "two has 2 lines, unlike odd (3)" in report.notes[0]
    assert {row["premium"] or row["gini"] for row in Ranking(results).rows()} == {None}
    chosen = Ranking(results, parallel="one", parallel_groups=["one", "two"])
    assert [row["premium"] for row in chosen.groups] == [1, 2, None, None]
    assert not chosen.notes


def test_whole_files_are_checked_by_their_lines():
    results = counts({"a": ["x\ny\n"], "b": ["x\r\n\r\ny"], "c": ["x y"]}, GPT2)
    assert Ranking(results, parallel="a").unequal_groups == {"c": 1}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"parallel": "eng"}, "such as 'english'"),
        ({"window": 0}, "1 token or more"),
        ({"prices": {GPT2: math.nan}}, "from 0 up"),
    ],
)
def test_bad_choices(choice, message):
    with pytest.raises(TokcoreError, match=message):
        Ranking(counts({"english": ["a"]}, GPT2), **choice)


def test_counts_of_different_text_do_not_combine():
    with pytest.raises(TokcoreError, match="text changed"):
        Ranking([*counts({"a": ["a"]}, GPT2), *counts({"a": ["ab"]}, BERT)])


def test_worst_documents_put_the_very_short_last():
    lines = ["x", "international understanding", "qzx jkv wpf zzq xjq vvk"]
    found = Ranking(counts({"a": lines}, GPT2)).worst_documents(GPT2)
    assert [row["line"] for row in found] == [3, 2, 1]
    assert found[0]["tokens"] == len(reference_ids(GPT2, lines[2]))
    assert found[0]["whole"]


@given(st.lists(st.integers(0, 5_000), min_size=1), st.integers(1, 5_000))
def test_lengths(values, window):
    lengths = Lengths(*np.unique(values, return_counts=True))
    for percent in (50, 90, 99, 100):
        assert lengths.percentile(percent) == sorted(values)[-(-len(values) * percent // 100) - 1]
    assert lengths.share_within(window) == sum(v <= window for v in values) / len(values)
    bins = lengths.histogram()
    assert [n for *_, n in bins] == [sum(a <= v < b for v in values) for a, b, _ in bins]
    assert sum(n for *_, n in bins) == len(values)


@given(texts().filter(bool))
def test_sizes_are_pythons(text):
    found = size(text)
    assert (found.characters, found.bytes) == (len(text), len(text.encode()))
    assert found.non_whitespace == sum(not character.isspace() for character in text)
    assert found.lines == len([line for line in text.replace("\r", "\n").split("\n") if line])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("well-known, isn't it — 3.5\u3000a\xa0b\x1fc", 8),
        ("我们喜欢北京。", 3),  # we, like, Beijing
        ("a-b 我们喜欢Python！ c", 5),
        ("ฉันรักแมว", 3),  # I, love, cat
        ("猫が好き\u3000猫", 4),
        ("한국어는 띄어 쓴다", 3),
    ],
)
def test_words(text, words):
    assert size(text).words == words
