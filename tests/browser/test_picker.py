"""The picker's models: closed ones by name, Ollama's, and the start of a GGUF file."""

import pytest
from playwright.sync_api import expect

from benchmarks.harness import running, settle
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
        expect(box).to_have_value("upload:start.gguf")
        settle(page)
        page.get_by_role("textbox", name="Text", exact=True).fill(text)
        expect(page.get_by_test_id("token-count")).to_have_text(str(len(ids)))
