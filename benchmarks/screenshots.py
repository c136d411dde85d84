"""Retake the screenshots in docs/images: python -m benchmarks.screenshots

The browser needs fonts for every script, such as Noto's.
"""

from benchmarks.harness import ROOT, chromium, running, settle

PAGES = ("tokenize", "compare", "corpus", "vocabulary", "extend", "chat", "audit")


def main() -> None:
    with running() as (url, *_), chromium() as browser:
        for name in PAGES:
            page = browser.new_page(viewport={"width": 1280, "height": 860})
            page.goto(f"{url}/{name.removeprefix('tokenize')}")
            settle(page)
            page.wait_for_timeout(1_500)  # for charts and tables, which draw themselves late
            page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png")
            page.close()


if __name__ == "__main__":
    main()
