import csv
import io
import json
import random
import re

import pytest
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.browser.view import downloaded
from tests.support.tokenizers import reference_ids

THAI = "สวัสดีครับ วันนี้อากาศดีมาก เราไปเดินเล่นที่สวนกันไหม"
ROWS = [
    ("English", "Good morning. The weather is fine today, so shall we walk?", "Fine by me"),
    ("![x](http://leak.invalid/x)", "सुप्रभात, आज मौसम बहुत अच्छा है।", "Fine by me as well"),
    ("Thai", THAI, "That suits me too, thank you"),
]
ONE = "/corpus?tokenizer=mixtral-8x7b&tokenizer=llama-3"


def choose(page, label, value):
    box = page.get_by_role("combobox", name=label).last
    box.click()
    box.fill(value)
    page.get_by_role("option", name=value).first.click()
    box.blur()
    settle(page)


def upload(page, name, text, encoding="utf-8-sig"):
    page.get_by_role("radio", name="Upload").click()
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}
    page.locator('[data-testid="stMain"] input[type=file]').set_input_files(file)


def count(page, tokens):
    """Press the button, and wait for a verdict with this many tokens."""
    page.get_by_role("button", name="Count tokens").click()
    expect(page.get_by_text(re.compile(rf"(with|needs?) {tokens:,} tokens?\b"))).to_be_visible()


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_from_a_csv_to_a_report(server, visit):
    page = visit(server + ONE)
    expect(page.get_by_text("llama-3 is best")).to_be_visible()
    expect(page.locator("svg text", has_text="Amharic")).to_be_visible()
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(0)  # it is unsafe

    upload(page, "app.csv", "\r\n".join(map(";".join, [("market", "ask", "reply"), *ROWS])))
    expect(page.get_by_text("Which column of app.csv holds the text?")).to_be_visible()
    choose(page, "Text column", "ask")
    choose(page, "Group by", "market")
    expect(page.get_by_text("Encoding: UTF-8.")).to_be_visible()
    page.get_by_role("button", name="Count tokens").click()
    tokens = {group: len(reference_ids("llama-3", text)) for group, text, _ in ROWS}
    verdict = page.get_by_text(f"llama-3 is best, with {sum(tokens.values())} tokens")
    expect(verdict).to_be_visible()
    choose(page, "Translations of", "English")
    with page.expect_download() as picture:
        page.get_by_role("button", name="Download as PNG").first.press("Enter")
    assert picture.value.path().read_bytes().startswith(b"\x89PNG")

    page.get_by_role("tab", name="Cost").click()
    settle(page)
    table = page.get_by_role("region", name="Cost")
    empty = table.bounding_box()["width"]
    page.get_by_label("Price for tokenizer 2").press_sequentially("2,00")
    page.keyboard.press("Enter")
    settle(page)
    assert table.bounding_box()["width"] > empty  # or the cost would lose its first digits
    page.get_by_role("tab", name="Export").click()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV", exact=True).click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    rows = {row["group"]: row for row in rows if row["tokenizer"] == "llama-3"}
    assert {group: int(rows[group]["tokens"]) for group in tokens} == tokens
    assert float(rows["Thai"]["premium"]) == tokens["Thai"] / tokens["English"]
    assert float(rows["Thai"]["cost"]) == tokens["Thai"] * 2 / 1e6
    choose(page, "Chart", "Premium by group")
    spec = json.loads(re.search(r"(?m)^ *const spec = (.*);", downloaded(page, "Download HTML"))[1])
    cells = [cell for data in spec["datasets"].values() for cell in data]
    shown = {cell["name"]: cell["value"] for cell in cells if cell["tokenizer"] == "llama-3"}
    assert shown == {group: count / tokens["English"] for group, count in tokens.items()}
    assert ">Thai<" in downloaded(page, "Download SVG")

    page.get_by_role("tab", name="Drill down").click()
    settle(page)
    worst = max(
        (row[1] for row in ROWS), key=lambda t: len(reference_ids("mixtral-8x7b", t)) / len(t)
    )
    page.get_by_role("button", name="Open in Compare").press("Enter")
    page.wait_for_url("**/compare*")
    expect(page.get_by_role("textbox", name="Text", exact=True)).to_have_value(worst)
    expect(page.get_by_role("switch", name="Parse special tokens")).to_be_checked()
    page.get_by_role("link", name="Corpus").click()
    expect(page.get_by_text("Using app.csv.")).to_be_visible()
    expect(verdict).to_be_visible()


@pytest.mark.slow
def test_a_question_is_answered_with_a_click(server, visit):
    page = visit(server + ONE)
    strings = json.dumps({"save": "Save your changes", "text": "Text"})
    for name, text, answer, documents in [
        ("pets.csv", "cat\ndog", "Data", ["cat", "dog"]),
        ("farm.csv", "cow\nhen", "Column names", ["hen"]),  # the last answer is forgotten
        ("en.json", strings, "Read as text", [strings]),
    ]:
        upload(page, name, text)
        page.get_by_role("button", name=answer, exact=True).click()
        page.get_by_role("button", name="Count tokens").click()
        tokens = sum(len(reference_ids("llama-3", document)) for document in documents)
        expect(page.get_by_text(re.compile(rf"llama-3.* {tokens} tokens?\b"))).to_be_visible()
        page.get_by_role("button", name=f"Remove {name}").click()
        settle(page)


@pytest.mark.slow
def test_uploads_keep_each_other_but_not_an_encoding(server, visit):
    texts = {"old.txt": "Привет, мир, как дела", "new.txt": "Le café est très bon à Noël"}
    old, new = (len(reference_ids("llama-3", text)) for text in texts.values())
    page = visit(server + "/corpus?tokenizer=llama-3&tokenizer=llama-3")
    upload(page, "old.txt", texts["old.txt"], "cp1251")
    page.get_by_role("button", name="Reading").click()
    choose(page, "Encoding", "windows-1251")
    page.keyboard.press("Escape")
    count(page, old)
    page.get_by_role("link", name="Vocabulary").click()
    settle(page)
    page.get_by_role("link", name="Corpus").click()
    expect(page.get_by_text("Using old.txt.")).to_be_visible()

    upload(page, "new.txt", texts["new.txt"], "utf-8")
    expect(page.get_by_text("Also using old.txt.")).to_be_visible()
    count(page, old + new)
    page.get_by_role("button", name="Remove", exact=True).click()
    count(page, new)
    expect(page.get_by_text("Read 1 document from 1 file (UTF-8).")).to_be_visible()


@pytest.mark.slow
def test_the_ranking_marks_winners_and_exports_follow_its_groups(server, visit, tmp_path):
    texts = {"Thai": THAI, "Emoji": "😊😊😊😊", "Other": "a"}
    page = visit(server + ONE)
    upload(page, "a.csv", "\n".join(map(",".join, [("language", "text"), *texts.items()])))
    count(page, sum(len(reference_ids("llama-3", text)) for text in texts.values()))
    expect(page.get_by_text("mixtral-8x7b does better on Emoji.")).to_be_visible()
    ranking = page.get_by_role("region", name="Totals for each tokenizer")
    ranking.scroll_into_view_if_needed()
    expect(ranking.locator("th", has_text="Rank")).to_be_attached()
    expect(ranking.locator("th", has_text="Engine")).to_have_count(0)
    expect(ranking.locator("tbody tr td:nth-child(2)")).to_have_text(["1", "2"])
    choose(page, "Metric", "Rank")
    choose(page, "Only these groups", "Emoji")
    page.keyboard.press("Escape")
    cells = page.locator("svg .mark-text.role-mark").last.locator("text")
    expect(cells).to_have_text(["1", "2"])
    expect(cells.first).to_have_attribute("font-weight", "bold")
    expect(cells.last).to_have_attribute("font-weight", "normal")

    open_tab(page, "Export")
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "Download CSV"))))
    assert ({row["group"] for row in rows}, rows[0]["engine"]) == ({"", "Emoji"}, "reference")
    assert "| Thai |" not in downloaded(page, "Download Markdown")
    choose(page, "Chart", "Rank by group")
    (tmp_path / "chart.html").write_text(downloaded(page, "Download HTML"), "utf-8")
    page.goto((tmp_path / "chart.html").as_uri())  # where a request to any host fails the test
    expect(page.locator(".vega-embed .marks [aria-label*=Emoji]").first).to_be_attached()
    expect(page.locator("[aria-label*=Thai]")).to_have_count(0)


@pytest.mark.slow
def test_back_from_compare_is_the_same_place_in_drill_down(server, visit):
    page = visit(server + ONE)
    open_tab(page, "Drill down")
    choose(page, "Tokenizer", "llama-3")
    choose(page, "Show", "Longest documents")
    choose(page, "Document", "12. ")
    page.get_by_role("button", name="Open in Compare").press("Enter")
    page.wait_for_url("**/compare*")
    settle(page)
    page.go_back()
    expect(page.get_by_role("tab", name="Drill down")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("combobox", name="Show")).to_have_value("Longest documents")
    expect(page.get_by_role("combobox", name="Tokenizer", exact=True)).to_have_value("llama-3")
    expect(page.get_by_role("combobox", name="Document")).to_have_value(re.compile(r"^12\. "))


@pytest.mark.slow
def test_cancelling_and_conversations(server, visit, tmp_path):
    # With a key of its own, each is traced alone: slow enough to cancel on any machine.
    chance = random.Random(0)
    chats = [
        {
            "messages": [
                {"role": role, "content": "Hi", str(chance.random()): 1}
                for role in ("user", "assistant")
            ]
        }
        for _ in range(50_000)
    ]
    (tmp_path / "many.jsonl").write_text("\n".join(map(json.dumps, chats)))
    page = visit(server + ONE)
    page.get_by_role("radio", name="Files on the server").click()
    choose(page, "Files, folders or globs", str(tmp_path / "*.jsonl"))
    choose(page, "Text column", "messages")
    page.get_by_role("button", name="Count tokens").click()
    expect(page.get_by_text("Counting: ")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame")).to_be_hidden()  # Cancel moves as the preview folds
    page.get_by_role("button", name="Cancel", exact=True).click()
    expect(page.get_by_role("button", name="Count tokens")).to_be_visible()

    upload(page, "few.jsonl", "\n".join(map(json.dumps, chats[:3])))
    expect(page.get_by_text("Which column of few.jsonl")).to_be_visible()
    choose(page, "Text column", "messages")
    page.get_by_role("button", name="Count tokens").click()
    expect(page.get_by_text("Read 3 documents from 1 file")).to_be_visible()
    page.get_by_role("tab", name="Findings").click()
    expect(page.get_by_text("None of the checks found a fault")).to_have_count(2)
