import json

import pytest

from benchmarks import memory
from tests.support.data import ROOT, real_family

pytestmark = pytest.mark.slow


def test_every_page_and_a_large_corpus_stay_within_the_budget(browser, tmp_path):
    files = [path.read_text("utf-8") for path in sorted(ROOT.glob("tokcore/**/*.py"))]
    lines = "".join(f"{json.dumps({'text': text})}\n" for text in files if text)
    (tmp_path / "code.jsonl").write_text(lines * (memory.CORPUS_MB * 1_000_000 // len(lines)))
    with browser.new_page(viewport={"width": 1440, "height": 1000}) as page:
        peaks = memory.within_budget(page, tmp_path / "code.jsonl")
    assert max(peaks.values()) < memory.BUDGET_MB, peaks


def test_gemma_fits_beside_llama(browser):
    with browser.new_page(viewport={"width": 1440, "height": 1000}) as page:
        peaks = memory.with_gemma(page, real_family("gemma3"))
    assert max(peaks.values()) < memory.GEMMA_MB, peaks
