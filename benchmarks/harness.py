"""A real dashboard on loopback and a real browser, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import requests
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parents[1]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TOKCORE = (sys.executable, "-m", "tokcore")
SERVE = (*TOKCORE, "serve")


class Server(NamedTuple):
    url: str
    pid: int
    log: Path

    def megabytes(self, field: str = "VmRSS") -> float:
        """Resident memory on Linux; `VmHWM` is its peak."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(
    *arguments: str,
    env: Mapping[str, str] | None = None,
    command: Sequence[str] = SERVE,
    port_flag: str = "--port",
    cwd: Path = ROOT,
) -> Iterator[Server]:
    """A traceback in the server's log is an error."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # `tokcore serve` needs no address to stay on loopback, but `streamlit run` does.
    settings = {"STREAMLIT_SERVER_HEADLESS": "true", "STREAMLIT_SERVER_ADDRESS": "127.0.0.1"}
    settings = {**os.environ, **settings, **(env or {})}
    base = settings.get("STREAMLIT_SERVER_BASE_URL_PATH")
    health = "/".join(filter(None, [url, base, "_stcore/health"]))
    line = [*command, port_flag, str(port), *arguments]
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        process = subprocess.Popen(line, env=settings, cwd=cwd, stdout=output, stderr=output)
        try:
            if not wait_for(health, process):
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            yield Server(url, process.pid, log)
            if "Traceback" in log.read_text():
                raise RuntimeError(f"The server logged an error:\n{log.read_text()}")
        finally:
            process.kill()
            process.wait()


def wait_for(url: str, process: "subprocess.Popen[bytes]") -> bool:
    """Whether `url` answers before the process ends or 90 s pass."""
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        try:
            requests.get(url, timeout=2)
        except requests.RequestException:
            time.sleep(0.05)
        else:
            return True
    return False


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def settle(page: Page) -> None:
    """Wait until the script has run and the page has stopped changing."""
    idle = '[data-testid="stApp"][data-test-script-state="notRunning"]'
    page.locator("h1").first.wait_for()
    for _ in range(2):
        page.wait_for_timeout(250)
        page.locator(idle).wait_for()


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)
