"""Prices, windows and what fits. Expected costs come from genai-prices' own calculator."""

import re
import shlex
import socket

import pytest
from genai_prices import Usage, calc_price

import tokcore
from tests.corpus.support import TEXTS
from tests.support.data import shared
from tests.support.tokenizers import load, reference_ids
from tokcore.backends.info import Info
from tokcore.counting.prices import parse_price, price_of, window_of
from tokcore.table import MONEY

MIXTRAL, MINILM = "mixtral-8x7b", "sentence-transformers/all-MiniLM-L6-v2"


def named(name, origin="o200k_base"):
    return Info(name, origin, "", "")


def test_list_prices_name_the_cheapest_offline(cli, monkeypatch):
    shared("data/tiktoken-cache")
    monkeypatch.setattr(socket.socket, "connect", None)
    printed = cli(
        *("stats", "-t", "gpt-4o", "-t", "gpt-4o-mini", "-", "--unit", "line"),
        *("--volume", "3000000", "--format", "json"),
        stdin=b"Good morning\nHow much is a month of this?\nThanks",
    ).json
    for row in printed["totals"]:
        expected = calc_price(Usage(input_tokens=row["tokens"]), row["tokenizer"])
        assert row["cost"] == pytest.approx(float(expected.total_price))
        assert row["monthly_cost"] == pytest.approx(float(expected.total_price) * 1_000_000)
        assert row["context_window"] == expected.model.context_window
    month = printed["totals"][1]["monthly_cost"]
    assert printed["verdict"].startswith(f"gpt-4o-mini is cheapest, at ${month:.2f} a month: 94.0%")
    assert not re.search("tie|best", printed["verdict"])
    assert re.search(r"genai-prices [\d.]+ \(last checked on 20\d\d-", printed["notes"][-1])


@pytest.mark.parametrize(
    "info",
    [
        named("GPT-5.4"),
        named("gemini-3-pro-preview", "google/gemma-3-4b-it"),
        named("text-embedding-3-small", "cl100k_base"),
    ],
    ids=lambda info: info.name,
)
def test_input_and_output_are_priced_apart_and_by_tier(info):
    provider = "google" if "gemini" in info.name else "openai"
    requests = [(10, 500), (200_000, 7), (200_001, 7), (272_001, 9_000)]
    expected = [
        calc_price(Usage(input_tokens=i, output_tokens=o), info.name, provider_id=provider)
        for i, o in requests
    ]
    cost = price_of(info).cost(*zip(*requests, strict=True), times=3)
    assert cost.input == pytest.approx(3 * float(sum(each.input_price for each in expected)))
    assert cost.output == pytest.approx(3 * float(sum(each.output_price for each in expected)))
    assert price_of(info, (2, 8)).cost(1_000_000, 500_000) == (2, 4)


def test_only_a_closed_model_has_a_list_price():
    for info in (named("o200k_base"), named("gpt-4o", "gpt-4o"), load(MIXTRAL).info):
        assert (price_of(info), window_of(info)) == (None, None)


def test_the_cheapest_need_not_have_the_fewest_tokens(cli):
    line = f"stats -t {MIXTRAL} -t llama-3 --price {MIXTRAL}=0,10 --price 2/8 --only-group Thai"
    printed = cli(*line.split(), "--volume", "1000", "--format", "json").json
    assert printed["verdict"].startswith(f"{MIXTRAL} is cheapest")
    assert [row["price"] for row in printed["totals"]] == [0.1, 2]
    assert {row["group"] for row in printed["groups"]} == {"Thai"}
    assert cli(*shlex.split(printed["command"])[1:], "--format", "json").json == printed


def test_prices_as_people_type_them():
    for typed in ("2.50", "2,50", " $2.5 ", "2,5 $", "2.500", "25e-1"):
        assert parse_price(typed) == 2.5
    assert parse_price("0,075 / ,3") == (0.075, 0.3)
    for typed in ("1,250", "1.250,00", "€2", "-1", "nan", "", "1/2/3"):
        with pytest.raises(tokcore.TokcoreError, match=r"not a price|Write 1\.250 or 1250"):
            parse_price(typed)


def test_money_prints_as_money():
    amounts = [0, 0.0000137, 0.05, 0.075, 0.0999, 0.25, 1234.5]
    written = "$0.00 $0.000014 $0.05 $0.075 $0.10 $0.25 $1,234.50"
    assert list(map(MONEY.write, amounts)) == written.split()


@pytest.mark.parametrize("add_special", [False, True])
def test_what_fits_leaves_room_for_what_the_model_adds(add_special):
    texts = {"full": ["a " * 254], "over": ["a " * 255]}
    assert len(reference_ids(MINILM, texts["full"][0])) == 254
    result = tokcore.stats(load(MINILM), texts, add_special=add_special)
    rows = [(r["context_window"], r["fit_share"], r["window_share"]) for r in result.groups]
    assert rows == [(256, 1, 1), (256, 0, 257 / 256)]


def test_the_verdict_says_what_fits_singly_and_together():
    lengths = [len(reference_ids(MIXTRAL, text)) + 1 for text in TEXTS]
    together = sum(lengths) - len(TEXTS) + 1

    def verdict(window):
        return tokcore.stats(load(MIXTRAL), TEXTS, context_window=window).verdict

    assert "It all fits" in verdict(together)
    assert "but together they take" in verdict(together - 1)
    assert re.search(
        f"Each document fits .*together they take {together / max(lengths):.0%}",
        verdict(max(lengths)),
    )
    assert f"{lengths.count(max(lengths))} of 6 documents is past" in verdict(max(lengths) - 1)


def test_the_verdict_and_the_heatmap_name_each_groups_winner():
    texts = {"Thai": "สวัสดีครับ" * 9, "Emoji": "😊" * 4, "Same": "a"}
    names = ["llama-3", MIXTRAL]
    tokens = {(n, g): len(reference_ids(n, text)) for n in names for g, text in texts.items()}
    assert tokens[MIXTRAL, "Emoji"] < tokens["llama-3", "Emoji"]
    result = tokcore.stats(map(load, names), texts)
    assert result.verdict.endswith(f"{MIXTRAL} does better on Emoji.")
    (cells,) = result.chart("groups", "rank").to_dict()["datasets"].values()
    assert {cell["label"] for cell in cells} == {"1", "2"}
    for cell in cells:
        fewest = min(tokens[name, cell["name"]] for name in names)
        assert cell["best"] == (cell["tokens"] == fewest)
