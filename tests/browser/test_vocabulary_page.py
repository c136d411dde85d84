import csv
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.support.tokenizers import BERT, EMBEDDED, GPT2, SMOLLM, T5, load, native, reference_ids


def choose(page, label, option):
    page.get_by_role("combobox", name=label).fill(option)
    page.keyboard.press("Enter")
    settle(page)


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return Path(started.value.path())


def cell(page, text):
    return page.locator("[role=gridcell]").filter(has_text=text).first


def test_search_sort_filter_and_export(server, visit):
    load(GPT2)
    page = visit(f"{server}/vocabulary?tokenizer={GPT2}")
    expect(cell(page, "␣token")).to_be_attached()
    search = page.get_by_role("searchbox", name="Search")
    search.fill("")
    expect(page.get_by_text("50,257 tokens", exact=True)).to_be_visible()
    for _ in range(2):  # a click on the heading sorts every row, and not the first few
        expect(cell(page, "$")).to_be_attached()
        page.get_by_test_id("stDataFrame").click(position={"x": 20, "y": 15})
        settle(page)
    expect(cell(page, "<|endoftext|>")).to_be_attached()
    search.press_sequentially("é")  # live: no Enter
    expect(page.get_by_text("25 of 50,257 tokens")).to_be_visible()
    rows = list(csv.DictReader(download(page, "Download CSV").read_text("utf-8-sig").splitlines()))
    assert {row["piece"] for row in rows} == {p for p in native(GPT2).get_vocab() if "Ã©" in p}

    choose(page, "Match", "Regex")
    search.fill("(")
    expect(page.get_by_text("not a valid regular expression")).to_be_visible()
    search.fill("")
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("button", name="byte", exact=True).click()
    expect(page.get_by_text("344 of 50,257 tokens")).to_be_visible()


def test_a_filter_replaces_the_example_and_a_space_can_be_typed_as_shown(server, visit):
    page = visit(f"{server}/vocabulary?tokenizer=mixtral-8x7b")
    search = page.get_by_role("searchbox", name="Search")
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("combobox", name="Script").fill("Thai")
    page.get_by_role("option", name="Thai").click()
    page.keyboard.press("Escape")
    expect(search).to_have_value("")
    expect(cell(page, "า")).to_be_attached()
    search.fill("␣the")
    pieces = map(native("mixtral-8x7b").id_to_piece, range(32_000))
    found = sum("▁the" in piece for piece in pieces)
    expect(page.get_by_text(f"finds {found} tokens, but none passes the filters")).to_be_visible()


@pytest.mark.slow
def test_the_bias_and_its_tokenizer_stay_when_the_word_or_the_tab_changes(server, visit):
    load(BERT)
    page = visit(f"{server}/vocabulary?tokenizer={BERT}&tokenizer=llama-3&view=Word+variants")
    word = page.get_by_role("textbox", name="Word")
    word.fill("cat")
    cats = {str(native(BERT).token_to_id(piece)): -100 for piece in ("cat", "Cat")}
    expect(page.get_by_test_id("stCode")).to_have_text(json.dumps(cats))
    choose(page, "Ids of", "llama-3")
    page.get_by_role("spinbutton", name="Bias").fill("5")
    page.keyboard.press("Enter")
    settle(page)
    word.fill("youtube")
    (youtube,) = reference_ids("llama-3", " YouTube")
    expect(page.get_by_test_id("stCode")).to_contain_text(f'"{youtube}": 5')
    for tab in ("Overlap", "Word variants"):
        page.get_by_role("tab", name=tab).click()
        settle(page)
    assert json.loads(download(page, "Download JSON").read_text())[str(youtube)] == 5


def test_overlap_labels_every_tokenizer_on_a_phone(server, visit):
    page = visit(f"{server}/vocabulary?view=Overlap", viewport={"width": 390, "height": 900})
    chart = page.get_by_test_id("stVegaLiteChart")
    for name in EMBEDDED:
        expect(chart.locator('text[opacity="1"]', has_text=name)).to_have_count(2)
    chart.hover()
    expect(page.get_by_test_id("stElementToolbar").first).to_be_hidden()


@pytest.mark.slow
def test_several_tokenizers_variants_card_and_charts(server, visit):
    load(T5)
    page = visit(f"{server}/vocabulary?tokenizer={T5}&tokenizer=mixtral-8x7b")
    page.get_by_text("Search several").click()
    expect(page.get_by_text("64,100 tokens")).to_be_visible()
    choose(page, "Match", "Exact")
    page.get_by_role("searchbox", name="Search").fill("light")
    expect(page.get_by_text("4 of 64,100 tokens")).to_be_visible()
    for text in ("659", "2242", "␣light", "continuation"):
        expect(cell(page, text)).to_be_attached()

    page.get_by_role("tab", name="Word variants").click()
    page.get_by_role("textbox", name="Word").fill("light")
    expect(page.get_by_test_id("stCode")).to_contain_text('"659": -100')
    assert json.loads(download(page, "Download JSON").read_text())["2242"] == -100

    page.get_by_role("tab", name="Card").click()
    expect(page.get_by_test_id("stMetric").filter(has_text="Embedding")).to_contain_text("32,128")

    page.get_by_role("tab", name="Make-up").click()
    charts = page.get_by_test_id("stVegaLiteChart")
    expect(charts).to_have_count(2)
    expect(charts.first).to_contain_text("Cyrillic")

    page.get_by_role("tab", name="Overlap").click()
    expect(charts).to_have_count(1)
    expect(charts).to_contain_text("%")
    expect(page.get_by_text("of 32,100 tokens")).to_be_visible()


@pytest.mark.slow
def test_are_these_two_the_same(server, visit):
    load(SMOLLM)
    page = visit(f"{server}/compare?tokenizer={SMOLLM}&tokenizer=mixtral-8x7b")
    page.get_by_role("tab", name="Are these two the same?").click()
    choose(page, "Tokenizer B", f"auto:{SMOLLM}")
    page.get_by_role("button", name="Check these two").click()
    expect(page.get_by_text("They differ in: pipeline")).to_be_visible()
    expect(cell(page, "␣␣1")).to_be_attached()
    expect(cell(page, "the text in the box")).to_be_attached()
    assert "Digits" in download(page, "Download CSV").read_text()
