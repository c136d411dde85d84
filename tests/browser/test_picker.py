"""The picker: searches, typed names, uploads, Ollama's models, and folders that change."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from benchmarks.harness import running, settle
from tests.browser import view
from tests.support import tokenizers as t
from tests.support.data import vectors
from tests.support.gguf import ollama_store, shared_file


@pytest.mark.slow
def test_models_are_found_and_a_gguf_file_is_uploaded(visit, tmp_path):
    text, ids = max(vectors("llama-spm", "gguf")[:30], key=lambda pair: len(pair[1]))
    with running(env={"OLLAMA_MODELS": ollama_store(tmp_path)}) as server:
        page = visit(server.url)
        box = page.get_by_role("combobox", name="Tokenizer").first
        for typed, found in (
            ("4o", "gpt-4o"),
            ("gemini", "gemini-2.5-pro"),
            ("olla", "ollama:phi3"),
        ):
            box.click()
            box.fill(typed)
            expect(page.get_by_role("option", name=found).first).to_be_visible()
        page.get_by_role("option", name="ollama:phi3:latest").click()
        expect(page.get_by_text("Go template")).to_be_visible()

        page.get_by_role("button", name="Your own").click()
        start = shared_file("llama-spm").read_bytes() + bytes(1_000_000)
        file = {"name": "start.gguf", "mimeType": "application/octet-stream", "buffer": start}
        page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Add tokenizer").click()
        expect(box).to_have_value("upload:start.gguf ")
        settle(page)
        page.get_by_role("textbox", name="Text", exact=True).fill(text)
        expect(page.get_by_test_id("token-count")).to_have_text(str(len(ids)))


def enter(page, typed, label="Tokenizer"):
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.press("Control+A")
    box.press_sequentially(typed)
    box.press("Enter")
    settle(page)
    return box


def upload(page, files):
    view.press(page, "Your own")
    sent = [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files]
    body = page.get_by_test_id("stPopoverBody")
    body.locator("input[type=file]").set_input_files(sent)
    expect(body.get_by_role("button", name="Add tokenizer")).to_be_enabled()
    settle(page)
    view.press(page, "Add tokenizer")
    expect(body).to_be_hidden()
    settle(page)


def chips(page):
    return page.locator("[data-tag]")


@pytest.mark.slow
def test_enter_takes_the_one_match_of_a_search(server, visit):
    page = visit(f"{server}/?tokenizer=mixtral-8x7b")
    expect(enter(page, "tekken")).to_have_value("mistral-tekken ")
    page = visit(f"{server}/compare?tokenizer=mixtral-8x7b&tokenizer=llama-3")
    page.get_by_role("combobox", name="Tokenizers").fill("tekken")
    page.keyboard.press("Enter")
    expect(chips(page)).to_have_text(["mixtral-8x7b", "llama-3", "mistral-tekken"])
    shadows = chips(page).evaluate_all("all => all.map(chip => getComputedStyle(chip).boxShadow)")
    assert len(set(shadows)) == 3


@pytest.mark.slow
def test_a_name_can_go_on_from_the_chosen_one_and_its_folder_is_watched(server, visit, tmp_path):
    (inner := tmp_path / "checkpoint").mkdir()
    for folder in (tmp_path, inner):
        shutil.copy(t.MIXTRAL_FILE, folder / "tokenizer.model")
    page = visit(f"{server}/vocabulary?tokenizer={tmp_path}&view=Card")
    expect(enter(page, str(inner))).to_have_value(f"{inner} ")
    for rows in (32_064, 32_128):  # a new file, and then an edited one
        (inner / "config.json").write_text(json.dumps({"vocab_size": rows}))
        for tab in ("Search", "Card"):
            page.get_by_role("tab", name=tab).click()
            settle(page)
        expect(page.get_by_test_id("stMetric").filter(has_text="Embedding")).to_contain_text(
            f"{rows:,}"
        )


@pytest.mark.slow
def test_a_file_and_its_edited_copy_are_two_tokenizers(server, visit):
    original = t.hub_file(t.GPT2, "tokenizer.json").read_bytes()
    edited = json.loads(original) | {"normalizer": {"type": "Lowercase"}}
    copy = "tokenizer with a long name for its edits (1).json"
    page = visit(f"{server}/compare?tokenizer=llama-3&tokenizer=llama-3")
    upload(page, [("tokenizer.json", original), (copy, json.dumps(edited).encode())])
    expect(chips(page)).to_have_text(["llama-3", "upload:tokenizer.json", f"upload:{copy}"])
    view.box(page).fill(text := "A QUIET ZEBRA")
    counts = [t.reference_ids("llama-3", text)] + [
        t.reference_ids(t.GPT2, x) for x in (text, text.lower())
    ]
    expect(page.get_by_test_id("row-count")).to_have_text([str(len(ids)) for ids in counts])


@pytest.mark.slow
def test_a_tokenizer_past_the_limit_pushes_none_out(visit):
    with running(env={"TOKCORE_LIMIT_TOKENIZERS": "2"}) as server:
        page = visit(f"{server.url}/compare?tokenizer=mixtral-8x7b&tokenizer=llama-3")
        upload(page, [("tokenizer (1).model", t.MIXTRAL_FILE.read_bytes())])
        expect(page.get_by_text("no room for upload:tokenizer (1).model")).to_be_visible()
        page.get_by_role("link", name="Tokenize").first.click()
        expect(page.get_by_role("heading", name="Tokenize")).to_be_visible()
        enter(page, "mistral-tekken")
        page.get_by_role("link", name="Compare").first.click()
        expect(chips(page)).to_have_text(["mixtral-8x7b", "llama-3"])
