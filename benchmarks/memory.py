"""The most memory that a server and its children hold while one visitor uses it. Needs Linux.

    python -m benchmarks.memory CORPUS.jsonl --gemma FOLDER

The corpus's first 50 MB are uploaded and counted with the default tokenizers, under a budget of
690 MB. The folder holds Gemma 3's tokenizer, which is then compared and chatted with, unbudgeted.
"""

import argparse
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect

import tokcore
from benchmarks.harness import ROOT, Server, chromium, running, settle
from tokcore.loading.catalogue import default_tokenizers

BUDGET_MB, GEMMA_MB, CORPUS_MB = 690, 800, 50
PATIENCE_MS = 240_000


def family_megabytes(pid: int, parent: bytes = b"") -> float:
    """Return the resident memory of a process and all that it has started."""
    with suppress(OSError):  # it has just ended
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        if command == parent:  # it is just starting, and still shares its parent's memory
            return 0
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6
        lists = (file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(family_megabytes(int(pid), command) for pid in " ".join(lists).split())
    return 0


@contextmanager
def peak(server: Server, what: str, peaks: dict[str, float]) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peaks[what] = max(peaks.get(what, 0), family_megabytes(server.pid))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def open_every_tab(page: Page, name: str) -> None:
    page.get_by_role("link", name=name).first.click()
    settle(page)
    for number in range(page.get_by_role("tab").count()):
        if (tab := page.get_by_role("tab").nth(number)).is_visible():
            tab.click()
            settle(page)
    expect(page.get_by_text("past the limit")).to_have_count(0)


def within_budget(page: Page, corpus: Path) -> dict[str, float]:
    """Return the peak on each page, and while the corpus is counted. Its counts are checked."""
    verdict = tokcore.stats(default_tokenizers(), corpus).verdict
    peaks: dict[str, float] = {}
    with running(env={"TOKCORE_LIMIT_MEMORY_MB": str(BUDGET_MB)}) as server:
        page.goto(server.url)
        settle(page)
        for name in sorted(path.stem.capitalize() for path in ROOT.glob("pages/*.py")):
            with peak(server, name, peaks):
                open_every_tab(page, name)
        with peak(server, f"Counting {corpus.stat().st_size / 1e6:.0f} MB", peaks):
            page.get_by_role("link", name="Corpus").first.click()
            page.get_by_role("radio", name="Upload").click()
            page.locator('[data-testid="stMain"] input[type=file]').set_input_files(corpus)
            page.get_by_role("button", name="Count tokens").click(timeout=PATIENCE_MS)
            answer = page.get_by_text(verdict)
            answer.or_(page.get_by_text("Problem", exact=True)).wait_for(timeout=PATIENCE_MS)
            expect(answer).to_be_visible()
    return peaks


def with_gemma(page: Page, gemma: Path) -> dict[str, float]:
    peaks: dict[str, float] = {}
    with running() as server:
        with peak(server, "Compare", peaks):
            page.goto(f"{server.url}/compare?tokenizer={gemma}&tokenizer=llama-3")
            settle(page)
        with peak(server, "Chat", peaks):
            open_every_tab(page, "Chat")
            expect(page.get_by_text("Not checked against AutoTokenizer")).to_have_count(0)
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines, as benchmarks.corpus_data writes")
    parser.add_argument("--gemma", type=Path)
    args = parser.parse_args()
    with TemporaryDirectory() as folder, chromium() as browser, args.corpus.open("rb") as file:
        corpus = Path(folder, "corpus.jsonl")
        corpus.write_bytes(b"".join(file.readlines(CORPUS_MB * 1_000_000)))
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        for what, megabytes in within_budget(page, corpus).items():
            print(f"{what}: {megabytes:.0f} MB (budget {BUDGET_MB})", flush=True)
        if args.gemma:
            for what, megabytes in with_gemma(page, args.gemma.absolute()).items():
                print(f"{what}, with Gemma 3: {megabytes:.0f} MB (target under {GEMMA_MB})")


if __name__ == "__main__":
    main()
