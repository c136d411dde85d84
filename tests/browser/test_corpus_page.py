import csv
import io
import json
import random
import re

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
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(value)
    page.get_by_role("option", name=value).first.click()
    box.blur()
    settle(page)


def upload(page, name, text):
    page.get_by_role("radio", name="Upload").click()
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode("utf-8-sig")}
    page.locator('[data-testid="stMain"] input[type=file]').set_input_files(file)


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
    spec = json.loads(re.search(r"var spec = (.*);", downloaded(page, "Download HTML"))[1])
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


def test_cancelling_and_conversations(server, visit, tmp_path):
    # Conversations are slow enough to be cancelled, however quick the machine.
    chance = random.Random(0)
    chats = [
        {
            "messages": [
                {"role": role, "content": str(chance.random())} for role in ("user", "assistant")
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
    expect(page.get_by_text("3 of 3 conversations, first at few.jsonl, line 1")).to_have_count(2)
