import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_shell import reload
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


@pytest.mark.slow
def test_editing_stays_live_beside_a_runaway_template(server, visit):
    page = visit(f"{server}/chat")
    expect(page.get_by_text("Generation stops at")).to_contain_text("<|eot_id|>")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text("No warnings")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text("Llama 3.1 to 3.3")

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


def upload(page, text):
    file = {"name": "train.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
    page.locator(".st-key-chat_file input[type=file]").set_input_files(file)


def llama_tokens(messages):
    return len(makers_ids("llama-3", messages)) - 4  # without the generation prompt


def test_no_edit_is_lost_to_a_file_or_to_another_conversation(server, visit):
    page = visit(f"{server}/chat")
    open_tab(page, "JSON and tools")
    box(page, "Conversation as JSON").fill(typed := json.dumps(turns("My own words")))
    expect_tokens(page, llama_tokens(turns("My own words")))
    upload(page, '{"name": "a settings file"}')
    expect(page.get_by_text('Message 1 has no "role"')).to_be_visible()
    expect(box(page, "Conversation as JSON")).to_have_value(typed)

    def choose(number, messages):
        page.get_by_label("Conversation (of 2)", exact=True).fill(str(number))
        page.keyboard.press("Enter")
        expect_tokens(page, llama_tokens(messages))

    upload(page, "\n".join(json.dumps({"messages": turns(text)}) for text in ("A", "B b")))
    expect_tokens(page, llama_tokens(turns("A")))
    box(page, "Conversation as JSON").fill(json.dumps(first := turns("One edited in JSON")))
    expect_tokens(page, llama_tokens(first))
    choose(2, turns("B b"))
    open_tab(page, "Messages")
    box(page, "Message 1").fill("Two was edited here, in its own box")
    expect_tokens(page, llama_tokens(second := turns("Two was edited here, in its own box")))
    choose(1, first)
    choose(2, second)


def test_an_edit_and_a_removal_that_arrive_together(server, visit):
    page = visit(f"{server}/chat")
    # In one turn of the browser's loop, so that both reach the same run of the script.
    button = page.get_by_role("button", name="Remove message 2").element_handle()
    box(page, "Message 4").evaluate(
        """(box, button) => {
            button.click();
            box.value = "Edited";
            box.dispatchEvent(new InputEvent("input", { inputType: "insertFromPaste" }));
        }""",
        button,
    )
    open_tab(page, "Text")
    text = page.locator(".st-key-chat_text code")
    expect(text).to_contain_text("Edited")
    expect(text).not_to_contain_text("Lisbon")
    expect(text).not_to_contain_text("And eat?")
    expect(text).to_contain_text("Pastéis")


def test_a_tool_call_is_added_and_a_template_downloaded(server, visit):
    page = visit(f"{server}/chat")
    page.get_by_role("button", name="Add tool call").click()
    box(page, "Name of call 1 of message 6").fill("find_tram")
    box(page, "Arguments of call 1 of message 6").fill('{"line": 28}')
    open_tab(page, "Text")
    written = '"name": "find_tram", "parameters": {"line": 28}'
    expect(page.locator(".st-key-chat_text code")).to_contain_text(written)
    open_tab(page, "Template")
    box(page, "Template").fill("one two three")
    expect_tokens(page, 3)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download template").click()
    assert download.value.suggested_filename == "chat_template.jinja"
    assert download.value.path().read_text() == "one two three"


@pytest.mark.slow
def test_a_reload_keeps_the_conversation_the_template_and_the_settings(server, visit):
    page = visit(f"{server}/chat")
    box(page, "Message 2").fill("My own question")
    page.get_by_text("Generation prompt", exact=True).click()
    open_tab(page, "Template")
    box(page, "Template").fill("{{ messages[1].content }} {{ add_generation_prompt }}")
    for _ in range(2):
        reload(page)
        expect(box(page, "Message 2")).to_have_value("My own question")
        open_tab(page, "Text")
        expect(page.locator(".st-key-chat_text code")).to_have_text("My own question True")

    page.get_by_role("link", name="Audit").click()
    reload(page)
    expect(page.get_by_role("button", name="Your template")).to_be_visible()


@pytest.mark.slow  # the server imports transformers
def test_a_local_fine_tune_that_never_stops(server, visit, tmp_path):
    folder = model_folder(tmp_path / "model", {"eos_token_id": 0})
    page = visit(f"{server}/chat?tokenizer={folder}")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text(NO_STOP)
    (folder / "generation_config.json").write_text('{"eos_token_id": [0, 2]}')
    open_tab(page, "Text")
    expect(page.locator(".st-key-chat_warnings")).to_contain_text("No warnings")

    digits = turns("a    1", "b")
    lines = "\n".join(json.dumps({"messages": messages}) for messages in (SUM, digits))
    open_tab(page, "JSON and tools")
    upload(page, lines)
    expect_tokens(page, len(auto().apply_chat_template(SUM)["input_ids"]))
    page.get_by_label("Conversation (of 2)", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("splits this text differently")).to_be_visible()
    page.get_by_role("button", name="Use AutoTokenizer's reading").click()
    expect_tokens(page, len(auto().apply_chat_template(digits)["input_ids"]))
    expect(page.get_by_text("splits this text differently")).to_be_hidden()
