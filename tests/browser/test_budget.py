"""Does it fit, which rows, and what does it cost: on the pages."""

import csv
import io
import json
import re

import pytest
from genai_prices import Usage, calc_price
from playwright.sync_api import expect

from benchmarks.harness import running, settle
from tests.browser.test_corpus_page import choose, count, open_tab, upload
from tests.browser.view import box, downloaded, press
from tests.corpus.support import write
from tests.support.data import shared
from tests.support.hub import Repo, mock_hub
from tests.support.tokenizers import BERT, MINILM, reference_ids

MIXTRAL = "mixtral-8x7b"
pytestmark = pytest.mark.slow


def enter(page, label, value):
    page.get_by_label(label, exact=True).press_sequentially(value)
    page.keyboard.press("Enter")
    settle(page)


def test_a_repo_by_file_and_whether_it_fits(server, visit, tmp_path):
    files = {"small.py": "a " * 300, "src/large.py": "a " * 400, "dist/out.js": "a " * 50}
    write(tmp_path, files | {".gitignore": "dist", "uv.lock": "a"})
    small, large, ignored = (len(reference_ids(MIXTRAL, text)) for text in files.values())
    page = visit(f"{server}/corpus?tokenizer={MIXTRAL}&tokenizer={MIXTRAL}")
    page.get_by_role("radio", name="Files on the server").click()
    choose(page, "Leave out", "*.lock")
    choose(page, "Files, folders or globs", str(tmp_path))
    count(page, small + large)
    expect(page.get_by_text("1 file of 100 bytes: excluded by .gitignore").last).to_be_visible()
    open_tab(page, "Lengths")
    enter(page, "Context window (tokens)", "500")
    together = f"together they take {(small + large + 1) / 500:.0%} of it"
    expect(page.get_by_text(re.compile(f"Each document fits .*{together}")).first).to_be_visible()
    open_tab(page, "Drill down")
    choose(page, "Show", "Longest documents")
    longest = page.get_by_role("region", name="Longest documents")
    longest.scroll_into_view_if_needed()
    paths = [str(tmp_path / name) for name in ("src/large.py", "small.py")]
    expect(longest.locator("tbody td:nth-child(2)")).to_have_text(paths)
    page.get_by_text("Follow .gitignore").click()
    settle(page)
    count(page, small + large + ignored)


def test_a_cut_list_leads_to_every_row(server, visit):
    texts = [f"{n} {chr(0xA000 + n)}" for n in range(260)] + ["fine"] * 40
    page = visit(f"{server}/corpus?tokenizer={BERT}&tokenizer={BERT}")
    upload(page, "a.jsonl", "\n".join(json.dumps({"text": text}) for text in texts))
    press(page, "Count tokens")
    open_tab(page, "Drill down")
    choose(page, "Show", "Documents that lose text")
    expect(page.get_by_text("The first 50 of 260.")).to_be_visible()
    rows = csv.reader(io.StringIO(downloaded(page, "Download every document's counts")))
    assert list(rows)[1:] == [
        ["a.jsonl", str(n), "a", BERT, str(len(reference_ids(BERT, text))), str(int(n <= 260))]
        for n, text in enumerate(texts, 1)
    ]
    choose(page, "Show", "Lost characters")
    expect(page.get_by_text("The first 200 of 260.")).to_be_visible()
    assert len(downloaded(page, "Download all").splitlines()) == 261
    open_tab(page, "Export")
    assert len(downloaded(page, "Download rows as JSON Lines").splitlines()) == 300


def test_list_prices_a_volume_and_a_decimal_comma(server, visit):
    shared("data/tiktoken-cache")
    page = visit(f"{server}/corpus?tokenizer=gpt-4o&tokenizer=gpt-4o-mini")
    expect(page.get_by_text("gpt-4o-mini is cheapest")).to_be_visible()
    expect(page.get_by_text(re.compile(r"genai-prices .*checked on 20\d\d"))).to_be_visible()
    upload(page, "a.txt", "How much is this?")
    tokens = len(reference_ids("o200k_base", "How much is this?"))
    count(page, tokens)
    open_tab(page, "Cost")
    enter(page, "Documents a month", "2000000")
    month = calc_price(Usage(input_tokens=tokens), "gpt-4o-mini").total_price * 2_000_000
    expect(page.get_by_text(f"gpt-4o-mini is cheapest, at ${month:.2f} a month")).to_be_visible()
    enter(page, "Price for tokenizer 1", "0,10")
    expect(page.get_by_text(f"gpt-4o is cheapest, at ${tokens * 0.2:.2f} a month")).to_be_visible()
    enter(page, "Price for tokenizer 2", "1,250")
    expect(page.get_by_text("could mark decimals or thousands")).to_be_visible()


def test_a_text_past_the_window_is_cut_to_fit(server, visit):
    page = visit(f"{server}/?tokenizer={MINILM}")
    box(page).fill("a " * 256)
    warning = page.get_by_text("2 tokens past the window of 256, with the 2 special tokens")
    expect(warning).to_be_visible()
    open_tab(page, "Truncate")
    expect(page.get_by_text("make 254 tokens")).to_be_visible()
    assert downloaded(page, "Download text") == ("a " * 254).strip()
    press(page, "Put it in the box")
    expect(box(page)).to_have_value(("a " * 254).strip())
    expect(page.get_by_text("nothing is cut")).to_be_visible()
    expect(warning).to_be_hidden()


def test_a_stranger_counts_the_first_rows_of_a_hub_data_set(visit, tmp_path):
    files = {"train.jsonl": b'{"text": "one"}\n{"text": "two words"}\n{"text": "three"}'}
    repos = {"datasets/a/b": Repo(files), "datasets/a/secret": Repo(files, token="server-login")}
    with mock_hub(repos) as hub:
        env = {"HF_TOKEN": "server-login", "TOKCORE_DEFAULT_TOKENIZERS": MIXTRAL}
        with running("--shared", env=hub.env(tmp_path) | env) as server:
            page = visit(f"{server.url}/corpus")
            page.get_by_role("radio", name="Hub data set").click()
            name = page.get_by_role("textbox", name="Data set on the Hugging Face hub")
            name.fill("a/secret")
            name.press("Enter")
            expect(page.get_by_text("datasets/a/secret was not found")).to_be_visible()
            name.fill("a/b")
            name.press("Enter")
            press(page, "Reading")
            enter(page, "Only the first rows", "2")
            page.keyboard.press("Escape")
            count(page, sum(len(reference_ids(MIXTRAL, text)) for text in ("one", "two words")))
            expect(page.get_by_text("stopped after the first 2 rows").last).to_be_visible()
    assert not any(login for *_, login in hub.requests)
