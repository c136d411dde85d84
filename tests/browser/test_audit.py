"""The Audit page, and conversations on the Corpus page."""

import csv
import io
import json

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.browser.test_chat import box, expect_tokens, llama_tokens, open_tab
from tests.browser.test_corpus_page import choose, upload
from tests.browser.view import downloaded
from tests.chat.support import turns
from tests.chat.test_makers import makers_ids
from tokcore.version import VERSION


def lines(chats):
    return [
        json.dumps({"messages": chat, "team": "ab"[n % 2]}) + "\n" for n, chat in enumerate(chats)
    ]


def test_from_an_upload_to_the_clean_file(server, visit):
    page = visit(f"{server}/audit")
    expect(page.get_by_text("6 of 30 rows have a finding")).to_be_visible()
    expect(page.locator("svg text", has_text="Cut at 256")).to_be_visible()

    long = turns("Go on.", "word " * 60 + "end")
    rows = lines([turns("Hi", "Hello"), turns("Hi", ""), long, turns("Bye", "Farewell")])
    upload(page, "train.jsonl", "".join([*rows, "{broken\n"]))
    page.get_by_role("button", name="Audit the set").click()
    expect(page.get_by_text("2 of 5 rows have a finding")).to_be_visible()
    page.get_by_label("Training length (tokens)", exact=True).fill("50")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 of 5 rows have a finding")).to_be_visible()
    settle(page)
    assert downloaded(page, "Download clean rows") == rows[0] + rows[3]
    found = csv.DictReader(io.StringIO(downloaded(page, "Download findings by row")))
    codes = ["", "empty-answer", "cut-stop-token too-long", "", "unreadable"]
    assert [row["codes"] for row in found] == codes

    page.get_by_role("radio", name="too-long (1)").click()
    expect(page.get_by_label("Example #", exact=True)).to_have_value("3")
    page.get_by_role("button", name="Open in Chat").click()
    expect_tokens(page, llama_tokens(long))
    expect(page.locator(".st-key-chat_warnings")).to_contain_text("cut-stop-token")
    page.get_by_role("link", name="Audit").click()
    page.get_by_role("button", name="Open in Chat").click()  # the gravest finding's row
    open_tab(page, "JSON and tools")
    expect(box(page, "Conversation as JSON")).to_have_value("{broken\n")


def count_conversations(page, path):
    page.get_by_role("radio", name="Files on the server").click()
    choose(page, "Files, folders or globs", str(path))
    choose(page, "Text column", "messages")
    page.get_by_role("button", name="Count tokens").click()


@pytest.mark.slow
def test_conversations_follow_a_changed_file_and_are_exported(server, visit, tmp_path):
    (path := tmp_path / "log.jsonl").write_text("".join(lines([turns("Hi", "Hello")] * 2)))
    page = visit(f"{server}/corpus?tokenizer=llama-3&tokenizer=mixtral-8x7b")
    count_conversations(page, path)
    expect(page.get_by_text("Read 2 documents")).to_be_visible()

    path.write_text("".join(lines([turns("Hi", "Hello")] * 3)))
    choose(page, "Tokenizers", "mistral-tekken")
    expect(page.get_by_text("Read 2 documents")).to_be_hidden()
    choose(page, "Group by", "team")
    page.get_by_role("button", name="Count tokens").click()
    open_tab(page, "Prices")
    page.get_by_label("Price for tokenizer 1").fill("1000/2000")
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-conversations_verdict")).to_contain_text("llama-3 costs $")
    open_tab(page, "Export")
    expect(page.get_by_text("--conversation-column messages --group-by team")).to_be_visible()
    saved = json.loads(downloaded(page, "Download JSON"))
    assert [row["conversations"] for row in saved["totals"]] == [3, 3, 3]
    assert saved["totals"][0]["input_tokens"] == 3 * len(makers_ids("llama-3", turns("Hi")))
    assert saved["tokcore_version"] == VERSION and len(saved["groups"]) == 6


@pytest.mark.slow
def test_progress_on_conversations_only_rises(server, visit, tmp_path):
    # The rows of the first file are long and few, and those of the second short and many.
    (tmp_path / "a.jsonl").write_text("".join(lines([turns("word " * 500, "Yes")] * 1_500)))
    (tmp_path / "b.jsonl").write_text("".join(lines([turns("Hi", "Yes")] * 15_000)))
    page = visit(f"{server}/corpus?tokenizer=llama-3&tokenizer=mistral-tekken")
    page.evaluate(
        """() => new MutationObserver(() => {
            const found = document.body.innerText.match(/Counting: (\\d+)%/);
            if (found) (window.shares ??= []).push(Number(found[1]));
        }).observe(document.body, { subtree: true, characterData: true, childList: true })"""
    )
    count_conversations(page, tmp_path)
    expect(page.get_by_text("Read 16,500 documents")).to_be_visible()
    shares = page.evaluate("window.shares")
    assert shares == sorted(shares) and len(set(shares)) > 1
