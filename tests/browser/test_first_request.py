"""Each page works as a server's first request, with no network and empty caches."""

import re
import sys

import pytest
from playwright.sync_api import expect

from benchmarks.harness import running, settle
from tests.support.hub import mock_hub

# As the README and Community Cloud start it.
STREAMLIT = {
    "command": (sys.executable, "-m", "streamlit", "run", "streamlit_app.py"),
    "port_flag": "--server.port",
}
RESULTS = {
    "": lambda page: page.get_by_test_id("token-count").filter(has_text=re.compile("[1-9]")),
    "compare": lambda page: page.locator("svg text", has_text="Tokens per character"),
    "corpus": lambda page: page.locator("svg text", has_text="Amharic"),
    "vocabulary": lambda page: page.get_by_test_id("stDataFrame"),
    "extend": lambda page: page.locator("svg text", has_text="Vocabulary added"),
    "chat": lambda page: page.get_by_text("<|begin_of_text|>", exact=True),
    "audit": lambda page: page.get_by_text("6 of 30 rows have a finding"),
}


@pytest.fixture
def offline(tmp_path):
    """Every outgoing request would land on the mock, and none may."""
    with mock_hub({}) as hub:
        proxies = {"http_proxy": hub.url, "https_proxy": hub.url, "no_proxy": ""}
        yield hub.env(tmp_path) | proxies | {"TIKTOKEN_CACHE_DIR": str(tmp_path)}
        assert not hub.requests


def check(page, path):
    expect(RESULTS[path](page).first).to_be_visible()
    expect(page.get_by_role("link", name="Vocabulary")).to_be_visible()
    expect(page.get_by_text("Not loaded")).to_have_count(0)


@pytest.mark.parametrize(
    "path", [pytest.param(p, marks=pytest.mark.slow) for p in RESULTS if p != "corpus"]
)
def test_a_deep_link_shows_a_result(path, offline, visit):
    with running(env=offline, **STREAMLIT) as server:
        check(visit(f"{server.url}/{path}"), path)


def test_every_page_in_turn_fits_community_cloud(offline, visit):
    with running(env=offline, **STREAMLIT) as server:
        page = visit(f"{server.url}/corpus")
        check(page, "corpus")
        for path in RESULTS:
            page.get_by_role("link", name=path.capitalize() or "Tokenize").click()
            settle(page)
            check(page, path)
        if sys.platform == "linux":
            assert server.megabytes("VmHWM") < 690
