import io
import json
import os
import shutil
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tests.support.data import SHARED

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _tiktoken_cache(tmp_path_factory):
    """A copy, since tiktoken writes to its cache."""
    folder = tmp_path_factory.mktemp("tiktoken")
    for file in (SHARED / "data/tiktoken-cache").glob("*"):
        shutil.copyfile(file, folder / file.name)
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)


@pytest.fixture(autouse=True)
def _main_module(monkeypatch):
    """Streamlit's AppTest leaves its script as `__main__`, which a spawned process would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    lacks_data = "TOKCORE_TEST_DATA" in str(report.longrepr) and not SHARED.exists()
    if report.skipped and os.environ.get("TOKCORE_TEST_NO_SKIP") and not lacks_data:
        report.outcome = "failed"
        report.longrepr = f"No test may skip here: {report.longrepr}"
    return report


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `tokcore ARGUMENTS` in this process."""
    from tokcore.cli import main

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
