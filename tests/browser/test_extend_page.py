import argparse
import json
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.browser.view import press
from tests.support.tokenizers import BERT, load, reference_ids

pytestmark = pytest.mark.slow
MIXTRAL = "mixtral-8x7b"


def pick(page, name, which=0):
    page.get_by_role("radio", name=name).nth(which).click()
    settle(page)


def upload(page, path, which=0):
    pick(page, "Upload", which)
    page.locator('[data-testid="stMain"] input[type=file]').nth(which).set_input_files(path)
    expect(page.get_by_text("Preview")).to_have_count(which + 1)


def test_from_an_upload_to_a_download_that_transformers_loads(server, visit, tmp_path):
    from transformers import AutoTokenizer

    page = visit(f"{server}/extend?tokenizer={MIXTRAL}")
    expect(page.get_by_text("With 1,000 learned tokens")).to_contain_text("on held-out text")
    for series in ("learned merges", "added words", "new vocabulary", "floor of merges"):
        expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text(series)

    page.get_by_role("spinbutton", name="How many tokens").fill("300")
    upload(page, argparse.__file__)
    expect(page.get_by_text("Out of date")).to_be_visible()
    page.get_by_text("Measure on other text").click()
    expect(page.get_by_role("radio", name="Upload")).to_have_count(2)
    upload(page, json.decoder.__file__, 1)
    press(page, "Learn")
    verdict = page.get_by_text("With 300 learned tokens")
    expect(verdict).to_contain_text("on the evaluation text")
    with page.expect_download() as started:
        press(page, "Download tokenizer")
    zipfile.ZipFile(started.value.path()).extractall(tmp_path)
    loaded, text = AutoTokenizer.from_pretrained(tmp_path), Path(json.decoder.__file__).read_text()
    before, after = reference_ids(MIXTRAL, text), loaded.encode(text, add_special_tokens=False)
    expect(verdict).to_contain_text(f"{len(before):,} tokens become {len(after):,}")
    assert (len(loaded), loaded.bos_token_id, loaded.decode(after)) == (32_300, 1, text)

    pick(page, "New vocabulary")
    press(page, "Train")
    expect(page.get_by_text("With a new vocabulary of")).to_contain_text("get longer")


def test_editing_suggestions_keeps_a_typed_list(server, visit):
    load(BERT)
    page = visit(f"{server}/extend?tokenizer={BERT}")
    expect(page.get_by_text("is WordPiece, which has no merges")).to_be_visible()
    expect(page.get_by_text("With 50 added tokens")).to_contain_text("0 got longer and 0 broke")
    pick(page, "My own tokens")
    tokens = page.get_by_role("textbox", name="Tokens, one a line")
    tokens.fill("ternat\n mine")
    pick(page, "Suggest words")
    for _ in range(2):
        press(page, "Edit this list")
        settle(page)
        expect(tokens).to_have_value(re.compile(r"^ternat\n mine(\n.+){50}$"))

    tokens.fill("ternat")
    pick(page, "Paste")
    page.get_by_role("textbox", name="Pasted text").fill("international")
    page.keyboard.press("Control+Enter")
    press(page, "Try these tokens")
    expect(page.get_by_text("1 got longer and 1 broke")).to_be_visible()
    expect(page.locator("[role=gridcell]", has_text="in␣ternat␣ion").first).to_be_attached()


def test_a_servers_corpus_that_changes_is_read_again(server, visit, tmp_path):
    load(BERT)
    (tmp_path / "a.txt").write_text("one two")
    page = visit(f"{server}/extend?tokenizer={BERT}")
    pick(page, "My own tokens")
    page.get_by_role("textbox", name="Tokens, one a line").fill("zyxq")
    pick(page, "Files on the server")
    page.get_by_role("combobox", name="Files, folders or globs").fill(str(tmp_path))
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    press(page, "Try these tokens")
    expect(page.get_by_text("2 tokens become 2")).to_be_visible()

    (tmp_path / "a.txt").write_text("o n e t")  # of the same size
    page.get_by_role("link", name="Tokenize").click()
    page.get_by_role("link", name="Extend").click()
    expect(page.get_by_text("Out of date")).to_be_visible()
    (tmp_path / "b.txt").write_text("three")
    press(page, "Try these tokens")
    expect(page.get_by_text("5 tokens become 5")).to_be_visible()
    expect(page.get_by_text("Out of date")).to_have_count(0)


def test_a_job_can_be_cancelled(server, visit):
    page = visit(f"{server}/extend?tokenizer={MIXTRAL}")
    expect(page.get_by_text("With 1,000 learned tokens")).to_be_visible()
    page.get_by_role("spinbutton", name="How many tokens").fill("3000")
    page.keyboard.press("Enter")
    settle(page)
    press(page, "Learn")
    press(page, "Cancel")
    settle(page)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    expect(page.get_by_text("With 1,000 learned tokens")).to_be_visible()
    expect(page.get_by_text("Out of date")).to_be_visible()


@pytest.mark.slow
def test_the_curves_fit_a_narrow_window(server, visit):
    page = visit(f"{server}/extend", viewport={"width": 390, "height": 800})
    panels = page.get_by_test_id("stVegaLiteChart").locator("svg.marks")
    expect(panels).to_have_count(6)
    boxes = [panel.bounding_box() for panel in panels.all()]
    assert max(box["x"] + box["width"] for box in boxes) <= 390
