import pytest
import requests
from playwright.sync_api import expect

from benchmarks.harness import settle
from tests.browser.view import box, press
from tests.support.tokenizers import reference_ids


@pytest.mark.slow
def test_a_download_outlasts_reruns(server, visit):
    page = visit(server)
    held, sockets = [], []

    def connect(browser_side):
        """As on a slow line: while `held` has anything, the server's answers wait there."""
        sockets.append(browser_side)
        browser_side.connect_to_server().on_message(
            lambda answer: held.append(answer) if held else browser_side.send(answer)
        )

    page.route_web_socket("**/_stcore/stream", connect)
    page.goto(f"{server}/?tokenizer=llama-3")
    settle(page)
    box(page).fill("Hello")
    expect(page.get_by_test_id("token-count")).to_have_text("1")
    settle(page)

    with page.expect_download() as download:
        held.append(None)
        page.get_by_text("Add special tokens", exact=True).click()
        while not any(b"Download CSV" in answer for answer in held[1:]):
            page.wait_for_timeout(50)
        page.wait_for_timeout(500)  # for that run to end
        press(page, "Download CSV")  # the button of the run before
        page.wait_for_timeout(500)
        answers, held[:] = held[1:], []
        for answer in answers:
            sockets[-1].send(answer)
    table = download.value.path().read_bytes()
    ids = [int(row.split(b",")[0]) for row in table.splitlines()[1:]]
    assert ids == [128000, *reference_ids("llama-3", "Hello")]

    # Any visitor's runs, between the making of a file and the browser's request for it.
    for _ in range(3):
        page.get_by_text("Show whitespace", exact=True).click()
        settle(page)
    assert requests.get(download.value.url, timeout=30).content == table
