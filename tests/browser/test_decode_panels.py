import csv
import json

from playwright.sync_api import expect

import tokcore
from benchmarks.harness import settle
from tests.browser.view import downloaded
from tests.support.data import ROOT
from tests.support.model import generate, model_tokenizer, needs_torch
from tests.support.tokenizers import native, reference_ids

MARKUP = "<img src=x onerror=alert(1)> ![](http://example.invalid/a.png)"


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
    return page.get_by_role("tabpanel", name=name)


def paste_ids(page, text):
    page.get_by_role("textbox", name="Ids").fill(text)


def edit_cell(page, row, column, value):
    grid = page.locator('[class*="st-key-pairs_"] [data-testid="stDataFrame"]')
    grid.scroll_into_view_if_needed()
    box = grid.bounding_box()
    page.mouse.click(box["x"] + box["width"] * (0.3, 0.8)[column], box["y"] + 50 + 33 * row)
    page.wait_for_timeout(200)
    page.keyboard.press("Enter")
    page.locator("#portal").locator("input, textarea").fill(value)
    page.keyboard.press("Enter")
    settle(page)


def test_decoding_editing_and_explaining(server, visit):
    page = visit(f"{server}/?tokenizer=llama-3")
    editor = page.get_by_role("textbox", name="Text", exact=True)
    panel = open_tab(page, "Decode")
    decoded = page.locator(".st-key-decoded_text code")
    expect(decoded).to_have_text(editor.input_value())

    paste_ids(page, "tensor([1, ..., 2])")
    expect(panel).to_contain_text("in place of some ids")
    expect(page.get_by_role("textbox", name="Ids")).to_have_value("tensor([1, ..., 2])")
    paste_ids(page, str(reference_ids("llama-3", MARKUP)))
    expect(decoded).to_have_text(MARKUP)
    assert not panel.locator("img").count()
    rows = csv.DictReader(downloaded(page, "Download CSV").splitlines())
    assert [int(row["id"]) for row in rows] == reference_ids("llama-3", MARKUP)

    paste_ids(page, str(reference_ids("llama-3", "\n ends \n")))
    expect(decoded).to_have_text("ends")
    panel.get_by_role("button", name="Copy: Text of").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == "\n ends \n"

    hello, world = reference_ids("llama-3", "Hello world")
    good, there = reference_ids("llama-3", "Good there")
    paste_ids(page, f"tensor([[{hello}, {world}, -100, 999999]])")
    expect(decoded).to_have_text("Hello world")
    expect(panel).to_contain_text("no token: 999999")
    settle(page)

    edit_cell(page, 1, 0, " there")
    edit_cell(page, 0, 1, str(good))
    outcomes = [json.dumps([hello, there]), "Hello there", "Good world"]
    expect(page.locator(".st-key-edited_pairs code")).to_have_text(outcomes)

    page.get_by_role("button", name="Encode this text").click()
    expect(editor).to_have_value("Hello world")

    panel = open_tab(page, "Why this split")
    expect(panel).to_contain_text("2 chunks")
    word = page.get_by_role("combobox", name="Word")
    word.fill("qqz")
    word.press("Enter")
    ids = " ".join(map(str, reference_ids("llama-3", "qqz")))
    expect(panel.get_by_test_id("stDataFrame").first.locator("td").last).to_have_text(ids)

    open_tab(page, "Decode")
    expect(page.locator(".st-key-edited_pairs code")).to_have_text(outcomes)


def test_the_ids_of_the_text_follow_both_switches(server, visit):
    page = visit(f"{server}/?tokenizer=llama-3")
    text, maker = "a<|eot_id|>", native("llama-3")
    page.get_by_role("textbox", name="Text", exact=True).fill(text)
    panel = open_tab(page, "Decode")
    ids = page.get_by_role("textbox", name="Ids")
    expect(ids).to_have_value(str(reference_ids("llama-3", text)))
    page.get_by_text("Add special tokens").click()
    expect(ids).to_have_value(str(maker.encode(text, bos=True, eos=False, allowed_special="all")))
    page.get_by_text("Parse special tokens").click()
    expect(ids).to_have_value(str(maker.encode(text, bos=True, eos=False)))
    settle(page)
    expect(panel).not_to_contain_text("gives other ids")


def test_labels_show_and_part_of_a_character_is_not_encoded_as_hex(server, visit):
    page = visit(f"{server}/?tokenizer=mixtral-8x7b")
    open_tab(page, "Decode")
    ids = [1, *reference_ids("mixtral-8x7b", "Hello world 🦊")[:-1]]
    labels = [-100, -100, ids[2]] + [-100] * (len(ids) - 3)
    paste_ids(page, json.dumps({"input_ids": ids, "labels": labels}))
    expect(page.locator(".st-key-decoded_text code")).to_have_text(r"<s> Hello world \xf0\x9f\xa6")
    trained = page.locator(".st-key-trained_text code")
    expect(trained).to_have_text(f"The labels train on 1 of {len(ids)} tokens. ' world'")
    expect(page.locator(".st-key-decoded_tokens .as-accent").first).to_have_text("world")
    settle(page)
    page.get_by_role("button", name="Encode this text").click()
    editor = page.get_by_role("textbox", name="Text", exact=True)
    expect(editor).to_have_value("<s>Hello world \ufffd")


@needs_torch
def test_a_real_capture_shows_from_a_path_and_another_from_an_upload(server, visit, tmp_path):
    path = tmp_path / "capture.json"
    loupe = tokcore.Loupe(model_tokenizer(), show=False, path=path)
    (output,) = generate(["Hello, my name is"], streamer=loupe).tolist()
    page = visit(server)
    panel = open_tab(page, "Last captured tokens")
    page.get_by_role("textbox", name="Capture file").fill(str(path))
    page.keyboard.press("Enter")
    counts = panel.get_by_test_id("stMetricValue")
    expect(counts).to_have_text(["9", "5", "4"])
    tokens = panel.get_by_role("group", name="Tokens").aria_snapshot()
    assert "Prompt: 5 tokens Hello, my name is Generated: 4 tokens" in tokens
    panel.get_by_role("button", name="Copy ids").click()
    assert json.loads(page.evaluate("navigator.clipboard.readText()")) == output

    other = json.loads((ROOT / "tests/fixtures/capture-v1.json").read_bytes())
    other |= {"tokenizer": MARKUP, "notes": [MARKUP]}
    upload = {
        "name": "a.json",
        "mimeType": "application/json",
        "buffer": json.dumps(other).encode(),
    }
    panel.locator("input[type=file]").set_input_files(upload)
    expect(counts).to_have_text(["6", "2", "4"])
    expect(panel).to_contain_text(MARKUP)
    assert not panel.locator("img").count()
