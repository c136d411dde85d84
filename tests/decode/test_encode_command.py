import sys

import pytest

from tests.support.tokenizers import BERT_UNCASED, SMOLLM, load, native, reference_ids

MIXTRAL = "mixtral-8x7b"


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.delenv(name, raising=False)


def test_json_has_ids_tokens_and_spans(cli):
    result = cli("encode", "-t", MIXTRAL, "--add-special", "--format", "json", "Hi 猫").json
    assert result["ids"] == native(MIXTRAL).encode("Hi 猫", bos=True, eos=False)
    assert (result["count"], result["lossless"], result["changes"]) == (4, True, [])
    fields = ("piece", "bytes", "kind", "start", "end")
    assert [tuple(map(token.get, fields)) for token in result["tokens"][::3]] == [
        ("<s>", b"<s>".hex(), "special", None, None),
        ("猫", "猫".encode().hex(), "normal", 3, 4),
    ]


def test_a_loss_is_in_the_json_and_on_stderr(cli):
    load(SMOLLM)
    outcome = cli("encode", "-t", SMOLLM, "--format", "json", stdin=b"a\x04b")
    assert outcome.json["changes"] == [{"kind": "dropped", "start": 1, "end": 2, "result": ""}]
    assert not outcome.json["lossless"]
    assert "dropped" in outcome.err


def test_only_a_terminal_gets_colour_and_no_color_stops_it(cli, monkeypatch):
    arguments = ("encode", "-t", MIXTRAL, "a\x1b[2J 🦊")
    assert "\x1b" not in cli(*arguments).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    coloured = cli(*arguments).out
    assert "48;5;" in coloured and "\x1b[2J" not in coloured
    assert "🦊\x1b[0m\x1b[2m×4" in coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli(*arguments).out


def test_explain_prints_each_stage_and_a_words_steps(cli):
    load(BERT_UNCASED)
    out = cli("encode", "-t", BERT_UNCASED, "--explain", "--add-special", "Hi, tokenizers").out
    for expected in (
        "1 change by BertNormalizer",
        "[hi][,][tokenizers]",
        "[hi][,][token][##izer][##s]",
        "[[CLS]][[SEP]]",
        "Longest match in ##izers is ##izer",
    ):
        assert expected in out


def test_explain_as_json_ends_on_the_real_tokens(cli):
    result = cli("encode", "-t", MIXTRAL, "--word", "naïve", "--format", "json", "a naïve cat").json
    assert result["stages"]["steps"][-1]["ids"] == reference_ids(MIXTRAL, "naïve")


@pytest.mark.parametrize("extra", [["--word", "dog"], ["--explain", "--format", "csv"]])
def test_bad_input_is_one_message(cli, extra):
    outcome = cli("encode", "-t", MIXTRAL, "cat", *extra)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
