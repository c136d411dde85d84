from importlib import import_module

import pytest


@pytest.fixture
def tiny(monkeypatch):
    """Sizes at which a few lines take every path that gigabytes do."""
    cut, count = (import_module(f"tokcore.counting.{name}") for name in ("cut", "count"))
    monkeypatch.setattr(cut, "PART", 3_000)
    monkeypatch.setattr(cut, "WHOLE", 80)
    monkeypatch.setattr("tokcore.backends.cuts.PIECE", 40)
    monkeypatch.setattr(count, "SMALL", 0)
    monkeypatch.setattr(count, "SMALL_BY_WORDS", 0)
