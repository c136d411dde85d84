import csv
import io
import json

from playwright.sync_api import expect

from tests.browser.view import box, choose, copied, downloaded, expect_in_table, paste, press
from tests.support.tokenizers import EMBEDDED, reference_ids

PAIR = ["llama-3", "mistral-tekken"]


def expect_counts(page, names, text):
    counts = [str(len(reference_ids(name, text))) for name in names]
    expect(page.get_by_test_id("row-count")).to_have_text(counts)


def test_comparing(server, visit):
    page = visit(f"{server}/compare")
    expect_counts(page, EMBEDDED, box(page).input_value())
    expect(page.get_by_test_id("stVegaLiteChart")).to_be_visible()

    choose(page, "Examples", "Digits")
    expect(page.locator(".totals .name")).to_have_text(PAIR)
    expect_counts(page, PAIR, box(page).input_value())

    text = "room 12 is free. " + "The same words again. " * 200 + "room 345"
    paste(page, text[:-1])
    page.keyboard.type("5")
    expect_counts(page, PAIR, text)
    expect(page.locator(".place")).to_have_text("2 differences")
    page.locator(".aligned").evaluate("box => box.scrollTo(0, 0)")
    page.locator(".differs .token", has_text="12").hover()
    expect(page.locator(".lit .token")).to_have_text(["12", "1", "2"])
    upper, lower = (cell.bounding_box() for cell in page.locator(".lit .cell").all())
    assert (upper["x"], upper["width"]) == (lower["x"], lower["width"])
    for tokens in (["12", "1", "2"], ["345", "3", "4", "5"], ["12", "1", "2"]):
        press(page, "Next difference")
        expect(page.locator(".lit .token")).to_have_text(tokens)
        expect(page.locator(".lit")).to_be_in_viewport()

    # The table catches up once typing pauses.
    ids = [reference_ids(name, text) for name in PAIR]
    expect_in_table(page, str(len(ids[1])))
    assert [row["ids"] for row in json.loads(downloaded(page, "Download JSON"))] == ids
    page.get_by_role("combobox", name="Baseline").click()
    page.get_by_role("option", name=PAIR[1]).click()
    change = len(ids[0]) / len(ids[1]) - 1
    expect_in_table(page, f"{100 * change:.4f}"[:-1])
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "Download CSV"))))
    assert [round(float(row["change"]), 9) for row in rows] == [round(change, 9), 0]

    page.get_by_role("tab", name="Token tables").click()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(2)

    other = visit(copied(page, "Copy link", "Copied a link"))
    expect_counts(other, PAIR, text)
    choose(other, "Presets", "Embedded")
    expect_counts(other, EMBEDDED, text)


def test_a_tokenizer_that_does_not_load_leaves_the_others(server, visit):
    page = visit(f"{server}/compare?tokenizer=./missing.json&tokenizer=llama-3#text=hello+there")
    expect(page.get_by_text("Not loaded")).to_be_visible()
    expect_counts(page, ["llama-3"], "hello there")

    # From left to right on the screen: right-to-left words turn round, and a number does not.
    box(page).fill("in اليوم 12345 هذا.")
    expect(page.locator(".cell")).to_have_text(["in", ".", " هذا", "123", "45", " ", " اليوم"])
