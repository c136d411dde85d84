"""A real dashboard on loopback, and a real browser."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from tempfile import TemporaryFile

import requests

from tests.support.data import ROOT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SERVE = (sys.executable, "-m", "tokcore", "serve")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, env=None, command=SERVE, port_flag="--port", cwd=ROOT):
    """Yields the URL. A traceback in the server's log fails the test."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    settings = {"STREAMLIT_SERVER_HEADLESS": "true", "STREAMLIT_SERVER_ADDRESS": "127.0.0.1"}
    settings = {**os.environ, **settings, **(env or {})}
    health = "/".join(
        filter(None, [url, settings.get("STREAMLIT_SERVER_BASE_URL_PATH"), "_stcore/health"])
    )
    with TemporaryFile() as log:

        def output():
            log.seek(0)
            return log.read().decode(errors="replace")

        process = subprocess.Popen(
            [*command, port_flag, str(port), *arguments],
            env=settings,
            cwd=cwd,
            stdout=log,
            stderr=log,
        )
        try:
            deadline = time.monotonic() + 90
            while not _answers(health):
                assert process.poll() is None and time.monotonic() < deadline, output()
                time.sleep(0.1)
            yield url
            assert "Traceback" not in output(), output()
        finally:
            process.kill()
            process.wait()


def _answers(url):
    try:
        return requests.get(url, timeout=2).ok
    except requests.RequestException:
        return False


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def settle(page):
    """Wait until the script has run and the page has stopped changing."""
    idle = '[data-testid="stApp"][data-test-script-state="notRunning"]'
    page.locator("h1").first.wait_for()
    for _ in range(2):
        page.wait_for_timeout(250)
        page.locator(idle).wait_for()
