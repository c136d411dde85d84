"""Test data that the repo does not hold. A test that needs it skips without it."""

import json
import math
import os
import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

ROOT = Path(__file__).parents[2]
_CASES = ROOT / "tests/fixtures/cases.json"
SHARED = Path(os.environ.get("TOKCORE_TEST_DATA", ROOT.parent / "shared"))
FAMILIES = ["deepseek_v3", "gemma3", "gptoss", "llama3_1", "qwen3"]


def shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs {name} in the folder that TOKCORE_TEST_DATA names")
    return path


@cache
def flores():
    """FLORES-200 dev: columns language, line and text."""
    import pandas as pd

    return pd.read_parquet(shared("data/flores200-dev.parquet"))


def in_many_languages(each=2):
    """Some lines of every language: of FLORES-200 where it is at hand, or else of our sample."""
    if SHARED.exists():
        languages = [lines.tolist() for _, lines in flores().groupby("language").text]
    else:
        files = sorted(ROOT.glob("tokcore/data/sample/parallel/*"))
        languages = [file.read_text("utf-8").splitlines() for file in files]
    return [line for lines in languages for line in lines[:: math.ceil(len(lines) / each)]]


@cache
def _scratch():
    return TemporaryDirectory(prefix="tokcore-tests-")  # deleted when the process ends


@cache
def real_family(name) -> Path:
    """The folder of one of `FAMILIES`, as its repo has it. Tests share it, so none may edit it."""
    with tarfile.open(shared(f"data/real-tokenizers/{name}.tar.xz")) as archive:
        archive.extractall(_scratch().name, filter="data")
    return Path(_scratch().name, name)


def cases(kind):
    """Small inputs with values that were measured on the reference libraries."""
    found = [c for c in json.loads(_CASES.read_bytes()) if c["kind"] == kind]
    assert found, kind
    return found


def vectors(stem, folder="llama-cpp-vectors"):
    """llama.cpp's own test inputs, each with its ids."""
    folder = shared(f"data/{folder}")
    inputs = (folder / f"{stem}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
    lines = (folder / f"{stem}.out").read_text().splitlines()
    return list(zip(inputs, ([int(i) for i in line.split()] for line in lines), strict=True))
