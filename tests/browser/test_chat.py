import json

import pytest
from playwright.sync_api import expect

from tests.chat.support import SUM, auto, model_folder, turns
from tests.chat.test_makers import makers_ids
from tests.chat.test_sandbox import ENDLESS

NO_STOP = "Answers end with <|im_end|> (id 2), but generation stops only at <|endoftext|> (id 0)"


def expect_tokens(page, count):
    total = page.locator(".st-key-chat_summary").get_by_test_id("stMetricValue").first
    expect(total).to_have_text(str(count))


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def test_editing_stays_live_beside_a_runaway_template(server, visit):
    page = visit(f"{server}/chat")
    expect(page.get_by_text("Generation stops at")).to_contain_text("<|eot_id|>")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text("double-bos")

    open_tab(page, "JSON and tools")
    box(page, "Conversation as JSON").fill('[{"from": "human", "value": "Hi"}')
    expect(page.get_by_text("not valid at line 1")).to_be_visible()
    box(page, "Conversation as JSON").press_sequentially("]")
    page.get_by_text("Generation prompt", exact=True).click()
    expect_tokens(page, len(makers_ids("llama-3", turns("Hi"))))
    open_tab(page, "Messages")
    box(page, "Message 1").press("End")
    box(page, "Message 1").press_sequentially(" there, you", delay=30)
    expect_tokens(page, len(makers_ids("llama-3", turns("Hi there, you"))))

    open_tab(page, "Text")
    expect(page.locator(".st-key-chat_text code")).to_contain_text("Hi there, you<|eot_id|>")
    open_tab(page, "Template")
    box(page, "Template").fill("one\n{{ two( }}")
    expect(page.get_by_text("The template failed on line 2")).to_be_visible()

    other = visit(f"{server}/chat")
    open_tab(other, "Template")
    box(other, "Template").fill(ENDLESS)
    box(page, "Template").fill("one two three")
    expect_tokens(page, 3)
    expect(page.locator(".st-key-chat_text code")).to_have_text("one two three")
    expect(other.get_by_text("running time is past the limit of 5 seconds")).to_be_visible()
    expect(box(other, "Template")).to_have_value(ENDLESS)
    box(other, "Template").fill("{{ (messages[0].role * 200000000) | length }}")
    expect(other.get_by_text("memory is past the limit of 512 MB")).to_be_visible()

    page.get_by_role("button", name="Undo my changes").click()
    expect(box(page, "Template")).to_have_value("")
    open_tab(page, "Compare")
    expect(page.get_by_test_id("stVegaLiteChart")).to_contain_text("mixtral-8x7b")


@pytest.mark.slow  # the server imports transformers
def test_a_local_fine_tune_that_never_stops(server, visit, tmp_path):
    folder = model_folder(tmp_path / "model", {"eos_token_id": 0})
    page = visit(f"{server}/chat?tokenizer={folder}")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text(NO_STOP)

    digits = turns("a    1", "b")
    lines = "\n".join(json.dumps({"messages": messages}) for messages in (SUM, digits))
    open_tab(page, "JSON and tools")
    upload = {"name": "train.jsonl", "mimeType": "text/plain", "buffer": lines.encode()}
    page.locator(".st-key-chat_file input[type=file]").set_input_files(upload)
    expect_tokens(page, len(auto().apply_chat_template(SUM)["input_ids"]))
    page.get_by_label("Conversation (of 2)", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("splits this text differently")).to_be_visible()
    page.get_by_role("button", name="Use AutoTokenizer's reading").click()
    expect_tokens(page, len(auto().apply_chat_template(digits)["input_ids"]))
    expect(page.get_by_text("splits this text differently")).to_be_hidden()
