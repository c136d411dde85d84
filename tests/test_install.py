"""The package works outside the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from benchmarks.harness import CHROMIUM, chromium, running, settle
from tests.support import tokenizers as t
from tests.support.data import ROOT

pytestmark = pytest.mark.slow


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def built_wheel(folder):
    """From a copy of the tracked files, with a secret planted beside the packaged config."""
    source = folder / "source"
    for name in run("git", "ls-files", cwd=ROOT).splitlines():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes((ROOT / name).read_bytes())
    (source / ".streamlit/secrets.toml").write_text('HF_TOKEN = "secret"')
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, source)
    wheel = next(folder.glob("*.whl"))
    assert not [name for name in zipfile.ZipFile(wheel).namelist() if "secrets" in name]
    return str(wheel)


@pytest.mark.parametrize(
    "origin", [built_wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"]
)
def test_count_and_serve(origin, tmp_path):
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    venv.create(tmp_path / "env", symlinks=True)
    python, tokcore = (str(tmp_path / "env/bin" / name) for name in ("python", "tokcore"))
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", origin(tmp_path))
    # Borrow the dependencies. A plain path entry does not bring the editable checkout with it.
    packages = next((tmp_path / "env/lib").glob("*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    where = run(python, "-c", "import tokcore; print(tokcore.__file__)", cwd=elsewhere)
    assert where.startswith(os.fspath(packages))

    count = run(tokcore, "count", "-t", "llama-3", "Hello, 世界", cwd=elsewhere)
    assert int(count) == len(t.reference_ids("llama-3", "Hello, 世界"))
    with running(command=(tokcore, "serve"), cwd=elsewhere) as (url, *_), chromium() as browser:
        page = browser.new_page()
        for path in ("corpus", "chat", ""):
            page.goto(f"{url}/{path}")
            settle(page)
            assert not page.get_by_text("Problem", exact=True).count()
            assert not page.get_by_test_id("stException").count()
        assert int(page.get_by_test_id("token-count").inner_text()) > 0
