"""What every page has: the work that outlasts a reload, tables that fit, and the manual."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.browser import view
from tests.support.tokenizers import reference_ids


def reload(page):
    settle(page)
    page.reload()
    settle(page)


@pytest.mark.slow
def test_a_reload_keeps_the_text_the_switches_and_the_tokenizer(server, visit):
    page = visit(server)
    page.get_by_role("combobox", name="Tokenizer").fill("mixtral-8x7b")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_text("Add special tokens").click()
    view.box(page).fill(text := "my own words")
    tokens = str(len(reference_ids("mixtral-8x7b", text)) + 1)
    for _ in range(2):
        reload(page)
        expect(view.box(page)).to_have_value(text)
        expect(page.get_by_test_id("token-count")).to_have_text(tokens)
    assert "words" not in page.url

    page.get_by_role("link", name="Vocabulary").first.click()
    expect(page.get_by_role("heading", name="Vocabulary")).to_be_visible()
    reload(page)
    page.get_by_role("link", name="Tokenize").first.click()
    expect(page.get_by_test_id("token-count")).to_have_text(tokens)

    other = page.context.new_page()
    other.goto(server)
    expect(view.box(other)).not_to_have_value(text)


@pytest.mark.slow
def test_a_link_replaces_what_was_kept_and_is_kept_in_turn(server, visit):
    page = visit(server)
    page.get_by_text("Show whitespace").click()
    view.box(page).fill("earlier")
    settle(page)
    text = "from a link"
    page.goto(f"{server}/?tokenizer=mixtral-8x7b#text={quote(text)}&whitespace=0&add_special=1")
    for _ in range(2):
        tokens = len(reference_ids("mixtral-8x7b", text)) + 1
        expect(page.get_by_test_id("token-count")).to_have_text(str(tokens))
        expect(view.box(page)).to_have_value(text)
        expect(page.get_by_role("switch", name="Show whitespace")).not_to_be_checked()
        reload(page)


def test_a_table_is_measured_again_when_its_cells_grow(server, visit):
    page = visit(f"{server}/?tokenizer=llama-3")
    table = page.get_by_test_id("stDataFrame")
    for text in ("a", "-" * 64):
        view.box(page).fill(text)
        view.expect_in_table(page, text)
        assert table.evaluate("node => node.measured === undefined")
        table.evaluate("node => { node.measured = true }")


def test_compare_starts_a_row_at_each_line(server, visit):
    page = visit(f"{server}/compare")
    view.box(page).fill("one\ntwo\n\nthree")
    expect(page.locator(".staff")).to_have_count(3)


def test_a_page_names_the_product_and_leads_to_its_docs(server, visit):
    page = visit(server)
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()
    page.get_by_role("link", name="Docs").click()
    expect(page.get_by_text("The manual of tokcore")).to_be_visible()
    page.get_by_role("radiogroup").get_by_text("Corpus statistics").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Metrics", exact=True).first.click()
    expect(opened.value.get_by_role("heading", name="Corpus metrics")).to_be_visible()
