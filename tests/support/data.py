"""Test data that the repo does not hold. A test that needs it skips without it."""

import json
import os
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("TOKCORE_TEST_DATA", ROOT.parent / "shared"))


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


def cases(kind):
    """Small inputs with values that were measured on the reference libraries."""
    found = [c for c in json.loads(shared("cases.json").read_bytes()) if c["kind"] == kind]
    assert found, kind
    return found
