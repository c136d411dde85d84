import re

import pytest
from playwright.sync_api import expect

from benchmarks.harness import CHROMIUM, chromium, running, settle

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    with chromium() as running:
        yield running


@pytest.fixture(scope="package")
def server(browser):
    """One `tokcore serve` for all tests. Its visitors count as the machine's owner."""
    with running() as (url, *_):
        yield url


@pytest.fixture
def visit(browser):
    """Opens a URL as a new visitor. A script error or a request to another host fails the test."""
    contexts, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(url, **options):
        options = {"viewport": {"width": 1440, "height": 1000}, **options}
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), refuse)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(url)
        settle(page)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
