from importlib import import_module

import pytest


@pytest.fixture
def tiny(monkeypatch):
    """Sizes at which a few lines take every path that gigabytes do."""
    cut = import_module("tokcore.counting.cut")
    monkeypatch.setattr(cut, "PART", 3_000)
    monkeypatch.setattr(cut, "WHOLE", 80)
    monkeypatch.setattr("tokcore.backends.cuts.PIECE", 40)
    monkeypatch.setattr("tokcore.counting.encoder.break_even", lambda tokenizer: 1)
    # Other processes start their engines by this figure alone.
    run = import_module("tokcore.counting.count")._Run
    monkeypatch.setattr(run, "_expected", lambda self, bytes_read: 10**12)
