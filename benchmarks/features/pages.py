"""Each feature on its page: from the action to the result in Chromium, on a warm server."""

import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import Browser, Locator, Page

from benchmarks.features.cases import COMPARED, QUERY
from benchmarks.features.inputs import (
    BERT,
    FORMATS,
    GPT2,
    MOST_TOKENS,
    NEW_TOKENS,
    ROBERTA,
    SMOLLM,
    WORDS,
    Size,
)
from benchmarks.harness import running, settle

_WATCH = Path(__file__).with_name("watch.js").read_text()
_PASTE = "text => navigator.clipboard.writeText(text)"


def timed(page: Page, act: Callable[[], object], result: Locator | None = None) -> float:
    """From the last input event to the paint after the script's last run."""
    settle(page)
    page.evaluate(_WATCH)
    act()
    if result:
        result.first.wait_for()
    settle(page)
    return float(page.evaluate("watched.done - watched.input")) / 1000


def paste(box: Locator, path: Path) -> Callable[[], None]:
    box.page.evaluate(_PASTE, path.read_text("utf-8"))
    box.press("Control+A")
    return lambda: box.press("Control+V")


def features(browser: Browser, url: str, folder: Path, size: Size) -> Iterator[tuple[str, float]]:
    context = browser.new_context(permissions=["clipboard-write"])
    context.set_default_timeout(120_000)

    def visit(path: str, *names: str, tab: str | None = None) -> Page:
        for old in context.pages:
            old.close()
        page = context.new_page()
        page.goto(f"{url}/{path}?{urlencode({'tokenizer': names}, doseq=True)}")
        settle(page)
        if tab:
            page.get_by_role("tab", name=tab).click()
            settle(page)
        return page

    def box(name: str) -> Locator:
        return page.get_by_role("textbox", name=name, exact=True)

    def click(name: str, role: str = "button") -> Callable[[], None]:
        return page.get_by_role(role, name=name).click  # type: ignore[arg-type]

    def upload(name: str) -> None:
        page.get_by_role("radio", name="Upload").click()
        page.locator('[data-testid="stMain"] input[type=file]').set_input_files(folder / name)
        page.get_by_text("Preview").wait_for()

    page = visit("", "mixtral-8x7b")
    picker = page.get_by_role("combobox", name="Tokenizer")
    picker.fill(size.vocabulary)
    yield "load", timed(page, lambda: picker.press("Enter"))

    page = visit("", GPT2)
    yield "encode", timed(page, paste(box("Text"), folder / "text.txt"))
    page.wait_for_timeout(2_000)
    start = time.perf_counter()
    with page.expect_download():
        click("Download CSV")()
    yield "export", time.perf_counter() - start
    click("Truncate", "tab")()
    (most := page.get_by_role("spinbutton", name="Most tokens")).fill(str(MOST_TOKENS))
    yield "truncate", timed(page, lambda: most.press("Enter"))
    click("Decode", "tab")()
    yield "decode", timed(page, paste(box("Ids"), folder / "ids.json"))

    page = visit("", BERT)
    paste(box("Text"), folder / "text.txt")()
    page.wait_for_timeout(2_000)
    yield "explain", timed(page, click("Why this split", "tab"))

    page = visit("compare", *COMPARED)
    yield "compare", timed(page, paste(box("Text"), folder / "text.txt"))

    page = visit("compare", GPT2, ROBERTA, tab="Are these two the same?")
    upload("corpus.jsonl")
    yield "diff", timed(page, click("Check these two"), page.get_by_text("They differ in"))

    for kind in FORMATS:
        page = visit("corpus", GPT2, GPT2)  # once would add it to the default ones
        upload(f"corpus.{kind}")
        yield f"corpus, {kind}", timed(page, click("Count tokens"), page.get_by_text("Verdict"))

    page = visit("vocabulary", size.vocabulary)
    yield (
        "vocabulary",
        timed(page, lambda: page.get_by_role("searchbox", name="Search").fill(QUERY)),
    )
    page = visit("vocabulary", ROBERTA, size.vocabulary)
    yield "overlap", timed(page, click("Overlap", "tab"))

    page = visit("extend", GPT2)
    click("My own tokens", "radio")()
    box("Tokens, one a line").fill("\n".join(WORDS))
    upload("corpus.jsonl")
    added = page.get_by_text(f"With {len(WORDS)} added tokens")
    yield "extend", timed(page, click("Try these tokens"), added)

    page = visit("extend", GPT2)
    page.get_by_text("Compare the methods").click()  # off, as the scripts try one method
    upload("corpus.jsonl")
    for name, method, done in (
        ("learn", "Learn", "learned tokens"),
        ("train", "New", "new vocabulary of"),
    ):
        click(method, "radio")()
        settle(page)
        page.get_by_role("spinbutton").fill(str(NEW_TOKENS))
        page.keyboard.press("Enter")
        stale = page.get_by_text("Out of date")
        stale.wait_for()
        answer = page.get_by_test_id("stMain").filter(has_text=done, has_not=stale)
        yield name, timed(page, click(name.capitalize()), answer)

    page = visit("audit", SMOLLM)
    upload("chats.jsonl")
    checked = page.get_by_text(f"{size.corpus_bytes // 1_000:,} rows")
    yield "audit", timed(page, click("Audit the set"), checked)

    page = visit("chat", SMOLLM, tab="JSON and tools")
    yield (
        "chat",
        timed(
            page,
            paste(page.get_by_role("tabpanel").get_by_role("textbox").first, folder / "chat.json"),
        ),
    )
    context.close()


def start_and_switches(browser: Browser) -> tuple[float, dict[str, float]]:
    """From starting a server to its first tokens, and the median warm switch to each page."""
    page = browser.new_page()
    start = time.perf_counter()
    with running() as server:
        page.goto(server.url)
        page.get_by_test_id("token-count").filter(has_text=re.compile(r"\d")).wait_for()
        cold = time.perf_counter() - start
        names = ("Compare", "Corpus", "Vocabulary", "Chat", "Audit", "Extend", "Tokenize")
        rounds = [
            [timed(page, page.get_by_role("link", name=name).click) for name in names]
            for _ in range(4)
        ]
    page.close()
    return cold, dict(zip(names, map(median, zip(*rounds[1:], strict=True)), strict=True))
