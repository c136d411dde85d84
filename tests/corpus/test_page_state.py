"""What the page counts, and when; Streamlit's test runner can watch that, and a browser cannot."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.support.data import ROOT
from tokcore.ui.corpus import job


@pytest.fixture
def counted(monkeypatch):
    calls, real = [], job.count

    def count(corpus, tokenizers, **options):
        calls.append([tokenizer.name for tokenizer in tokenizers])
        return real(corpus, tokenizers, **options)

    monkeypatch.setattr(job, "count", count)
    return calls


def test_only_a_new_tokenizer_is_counted(counted, monkeypatch):
    monkeypatch.setenv("TOKCORE_DEFAULT_TOKENIZERS", "mixtral-8x7b")
    app = AppTest.from_file(ROOT / "streamlit_app.py", default_timeout=60)
    app.switch_page("pages/corpus.py").run()
    app.selectbox(key="corpus_metric").set_value("premium").run()
    assert counted == [["mixtral-8x7b"]]
    app.multiselect(key="pick_many").set_value(["mixtral-8x7b", "llama-3"]).run()
    assert counted == [["mixtral-8x7b"], ["llama-3"]]
    assert not app.exception
    assert any("llama-3 is best" in text.value for text in app.text)
    # A stranger, on a server with no data folders.
    assert app.segmented_control(key="corpus_kind").options == ["Sample", "Paste", "Upload"]
