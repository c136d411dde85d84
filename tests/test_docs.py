"""The commands and Python examples in the docs run as written."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.support import tokenizers as t
from tests.support.data import ROOT
from tokcore import limits
from tokcore.counting.metrics import METRICS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Installing, serving and administering have tests of their own, or need another machine.
NOT_RUN = re.compile(r"^(make|pip|sudo|docker|streamlit|python -m benchmarks|export)\b", re.M)


def examples(page):
    blocks = re.findall(
        r"^```(sh|bash|python|csv)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    )
    return [(kind, code) for kind, code in blocks if kind == "python" or not NOT_RUN.search(code)]


@pytest.fixture
def folder(tmp_path):
    """The files that examples speak of as the reader's own."""
    frame = pd.DataFrame({"language": ["English", "Thai"], "text": ["Good morning", "สวัสดี"]})
    frame.to_csv(tmp_path / "messages.csv", index=False)
    for name in ("data", "my-model"):
        (tmp_path / name).mkdir()
    frame.to_parquet(tmp_path / "data/a.parquet")
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(t.hub_file(t.SMOLLM, name), tmp_path / "my-model" / name)
    (tmp_path / "conversation.json").write_text(json.dumps([{"role": "user", "content": "Hi"}]))
    row = {"instruction": "Name a tree.", "output": "Rowan."}
    (tmp_path / "train.jsonl").write_text(json.dumps(row))
    shutil.copytree(ROOT / "tokcore/loading", tmp_path / "src")
    shutil.copyfile(ROOT / "README.md", tmp_path / "README.md")
    return tmp_path


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem != "README"))
        for page in PAGES
        if examples(page)
    ],
)
def test_examples_run(page, folder):
    if page.stem in ("loupe", "extend"):
        pytest.importorskip("torch")
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TOKCORE_CAPTURE": str(folder / "capture.json"),
    }
    commands = [[sys.executable, "-c", "\n".join(c for k, c in examples(page) if k == "python")]]
    for kind, code in examples(page):
        if kind == "csv":
            (folder / "strings.csv").write_text(code, "utf-8")
        elif kind != "python":
            commands += [["bash", "-c", line] for line in code.replace("\\\n", "").splitlines()]
    for command in commands:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        differs = command[-1].startswith("tokcore diff") and done.returncode == 1
        assert done.returncode == 0 or differs, (command[-1], done.stderr)
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_limit_and_every_page_is_listed():
    deployment = (ROOT / "docs/deployment.md").read_text("utf-8")
    known = [limit.name for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [name for name in known if f"| `{name}` |" not in deployment] == []
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_page_of_metrics_defines_each_as_the_code_does():
    page = (ROOT / "docs/metrics.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \|$", page, re.M)
    assert sorted(rows) == sorted((m.name, m.title, m.meaning) for m in METRICS.values())
