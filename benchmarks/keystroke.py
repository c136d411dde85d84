"""The time from one keystroke to the paint of its tokens, in Chromium.

The Tokenize page is set beside a plain Streamlit page that draws one span a token, and six
tokenizers on Compare beside one on Tokenize. A plain text area reports only on Ctrl+Enter, so
that page is timed from there. The text is English prose and code: Python's own help topics.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from urllib.parse import urlencode

from playwright.sync_api import Browser

from benchmarks.harness import chromium, running, settle

HERE = Path(__file__).parent
TARGETS_MS = {2_000: 60, 20_000: 80, 100_000: 120}
GPT2 = "openai-community/gpt2"
SIX = ["llama-3", "llama-4", "mistral-tekken", "mixtral-8x7b", GPT2, "google-bert/bert-base-cased"]
COMPARE_CHARACTERS = 2_000
COMPARE_TARGET = 2
WARM_UP = 2
BETWEEN_KEYS_MS = 150
TIMER = (HERE / "keystroke.js").read_text()
COPY = "text => navigator.clipboard.writeText(text)"
PLAIN = (sys.executable, "-m", "streamlit", "run", str(HERE / "plain_page.py"))


def milliseconds(
    browser: Browser, url: str, names: list[str], size: int, keys: int, plain: bool = False
) -> float:
    """The median over `keys` letters, typed at the end of a text of `size` characters."""
    page = browser.new_page(
        viewport={"width": 1440, "height": 900}, permissions=["clipboard-write"]
    )
    page.set_default_timeout(120_000)
    page.goto(f"{url}?{urlencode({'tokenizer': names}, doseq=True)}")
    box = page.get_by_role("textbox", name="Text", exact=True).element_handle()
    box.focus()
    page.evaluate(COPY, "\n".join(topics.values())[:size])
    box.press("Control+A")
    box.press("Control+V")
    page.wait_for_timeout(1000)
    settle(page)
    times = []
    for typed in range(1, WARM_UP + keys + 1):
        letter = "abcdefg"[typed % 7]
        if plain:
            box.evaluate(TIMER, ["Enter", f".characters-{size + typed}"])
            page.keyboard.press(letter)
            page.keyboard.press("Control+Enter")
        else:
            box.evaluate(TIMER, [letter, ".view:not(.stale, .waiting)"])
            page.keyboard.press(letter)
        times.append(float(page.evaluate("painted")))
        page.wait_for_timeout(BETWEEN_KEYS_MS)
    page.close()
    return median(times[WARM_UP:])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=list(TARGETS_MS))
    parser.add_argument("--tokenizers", nargs="+", default=["llama-3", GPT2])
    parser.add_argument("--keys", type=int, default=21)
    args = parser.parse_args()
    with (
        running() as (url, *_),
        running(command=PLAIN, port_flag="--server.port") as (plain_url, *_),
        chromium() as browser,
    ):
        print("| Tokenizer | Characters | tokcore | Target | Plain page | Plain / tokcore |")
        print("|---|---|---|---|---|---|")
        for name in args.tokenizers:
            for size in args.sizes:
                ours = milliseconds(browser, url, [name], size, args.keys)
                plain = milliseconds(browser, plain_url, [name], size, min(args.keys, 5), True)
                target = f"{TARGETS_MS[size]} ms" if size in TARGETS_MS else "-"
                print(
                    f"| {name} | {size:,} | {ours:.0f} ms | {target} "
                    f"| {plain:.0f} ms | {plain / ours:.1f} |",
                    flush=True,
                )
        one = milliseconds(browser, url, SIX[:1], COMPARE_CHARACTERS, args.keys)
        six = milliseconds(browser, f"{url}/compare", SIX, COMPARE_CHARACTERS, args.keys)
        print(
            f"\nOn {COMPARE_CHARACTERS:,} characters, six tokenizers on Compare take {six:.0f} ms "
            f"and one on Tokenize {one:.0f} ms: {six / one:.2f} times (target: {COMPARE_TARGET})."
        )


if __name__ == "__main__":
    main()
