"""Counting in a child process."""

import pytest

from tests.counting.support import batch, everything, generated, load, streamed
from tests.support.tokenizers import BERT
from tokcore.counting import apart
from tokcore.counting.count import count
from tokcore.errors import TokcoreError


def test_it_gives_the_same_result(tiny):
    lines = generated(300)
    batches = [batch(lines), *streamed(" ".join(lines), 999)]
    tokenizers = [load(name) for name in ("mixtral-8x7b", BERT)]
    assert everything(count(batches, tokenizers, apart=True, rows=True)) == everything(
        count(batches, tokenizers, rows=True)
    )


def test_a_child_that_dies_is_a_clear_error(monkeypatch):
    submit = apart.Apart.submit
    monkeypatch.setattr(apart.Apart, "submit", lambda s, job: (s._child.stop(), submit(s, job)))
    with pytest.raises(TokcoreError, match="memory"):
        count([batch(["a"])], [load(BERT)], apart=True)
