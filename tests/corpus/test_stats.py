import csv
import io
import json
import shlex
from itertools import count

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

import tokcore
from tests.corpus.support import RECORDS, ROWS, TEXTS, as_csv
from tests.support.data import flores, shared
from tests.support.tokenizers import BERT, GPT2, T5, XLMR, load, reference_ids
from tokcore import TokcoreError
from tokcore.charts import corpus as charts
from tokcore.counting.metrics import METRICS

MIXTRAL = "mixtral-8x7b"
HOSTILE = ["=1+1", "![x](http://a.invalid/x) <b>|", r"\input{x} 5% & _$", "a\x1b[2J\nb"]


def reference(name, texts):
    return sum(len(reference_ids(name, text)) for text in texts)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "my reviews.csv").write_text(as_csv(), newline="")
    return tmp_path / "my reviews.csv"


def test_the_command_and_python_give_the_references_counts(cli, table):
    printed = cli("stats", "-t", MIXTRAL, table, "--group-by", "language", "--format", "json").json
    assert printed["totals"][0]["tokens"] == reference(MIXTRAL, TEXTS)
    assert {row["group"]: row["tokens"] for row in printed["groups"]} == {
        language: reference(MIXTRAL, [text for _, group, text in ROWS if group == language])
        for language in ("English", "French", "German")
    }
    assert "Read 6 documents from 1 file (UTF-8)." in printed["notes"]
    for source in (table, str(table), pd.DataFrame(RECORDS)):
        result = tokcore.stats(load(MIXTRAL), source, group_by="language")
        assert (result.totals, result.groups) == (printed["totals"], printed["groups"])
    assert len(result.to_dataframe()) == 4


def test_the_recorded_command_repeats_the_run(cli, table):
    first = cli(
        *("stats", "-t", MIXTRAL, table, "--text-column", "text", "--group-by", "language"),
        *("--parallel", "French", "--add-special", "--no-parse-special", "--header"),
        *("--context-window", "8", "--price", "2", "--engine", "reference", "--format", "json"),
    ).json
    assert first["tokenizers"][0]["revision"] == load(MIXTRAL).info.revision
    assert first["totals"][0]["cost"] == (reference(MIXTRAL, TEXTS) + 6) * 2 / 1e6
    assert cli(*shlex.split(first["command"])[1:], "--format", "json").json == first


def test_the_sample_has_premiums_for_its_parallel_groups_only():
    groups = {row["group"]: row for row in tokcore.stats(load(MIXTRAL)).groups}
    assert groups["Thai"]["premium"] == groups["Thai"]["tokens"] / groups["English"]["tokens"]
    assert groups["Code"]["premium"] is None


def test_standard_input_and_the_table(cli):
    outcome = cli("stats", "-t", MIXTRAL, "-", "--details", stdin=b"one two\r\n")
    tokens = reference(MIXTRAL, ["one two\r\n"])
    assert outcome.out.startswith(f"{MIXTRAL} needs {tokens} tokens.")
    assert "Frequent tokens" in outcome.out


def test_progress_goes_to_standard_error(cli, table, monkeypatch):
    monkeypatch.setattr("tokcore.cli.output.monotonic", count(step=60).__next__)
    outcome = cli("stats", "-t", MIXTRAL, table, "--format", "json")
    assert "Counting: 100%, 6 documents" in outcome.err
    assert outcome.json["totals"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.txt"], "No file or folder matches"),
        (["--group-by", "language"], "has no table"),
        (["--parallel", "english"], "'English'"),
        (["--price", "free"], "not a price"),
        (["--price", "other=1"], "not being counted"),
        (["--context-window", "0"], "1 token or more"),
        (["--encoding", "klingon"], "not a text encoding"),
        (["--chart", "chart.gif"], "cannot tell the format"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    status, out, err = cli("stats", "-t", MIXTRAL, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.fixture(scope="module")
def hostile():
    return tokcore.stats(load(MIXTRAL), dict.fromkeys(HOSTILE, "text"), parallel=HOSTILE[3])


def test_csv_is_safe_in_a_spreadsheet(hostile):
    rows = list(csv.DictReader(io.StringIO(hostile.to_csv())))
    assert rows[1]["group"] == "'=1+1"
    assert {row["revision"] for row in rows} == {load(MIXTRAL).info.revision}
    assert rows[0]["command"].startswith("tokcore stats -t mixtral-8x7b")


def test_names_stay_text_in_markdown_latex_and_notebooks(hostile):
    page = MarkdownIt("commonmark").enable("table").render(hostile.to_markdown())
    assert "![x](http://a.invalid/x) &lt;b&gt;|</td>" in page
    assert not any(mark in page for mark in ("<img", "<b>", "\x1b"))
    assert r"\textbackslash{}input\{x\} 5\% \& \_\$ & 0.250 \\" in hostile.to_latex()
    for exported in (page, hostile.to_latex()):
        assert load(MIXTRAL).info.revision in exported
    assert "<table" in hostile._repr_html_()
    assert "<b>" not in hostile.chart("groups").to_html()


@pytest.mark.parametrize("kind", ["totals", "groups", "lengths"])
def test_a_tokenizer_name_cannot_end_a_saved_charts_script(kind, tmp_path):
    path = tmp_path / "<" / "script><b>.json"
    path.parent.mkdir()
    Tokenizer(WordLevel({"a": 0}, "a")).save(str(path))
    html = tokcore.stats([str(path)], {"x": ["a"], "y": ["a"]}).chart(kind).to_html()
    assert "script><\\u2060b>" in html
    assert "<b>" not in html


def test_a_figure_by_group_comes_with_its_loss():
    result = tokcore.stats([load(BERT), load(MIXTRAL)], {"en": "Hello", "th": "สวัสดีครับ"})
    assert r"\* (100.0%) |" in result.to_markdown()
    (panel,) = charts.heatmaps(result.frame(result.groups), METRICS["fertility"], result.names)
    assert panel.data[panel.data.lossy].label.tolist() == ["100.0% lost"]


def test_charts_are_valid_and_many_groups_go_in_panels(cli, table, tmp_path):
    result = tokcore.stats(load(MIXTRAL), {f"g{n}": "a " * n + "b" for n in range(204)})
    panels = charts.heatmaps(result.frame(result.groups), METRICS["tokens"], result.names, 2)
    assert [len(panel.data) for panel in panels] == [34] * 6
    assert pd.concat([panel.data for panel in panels]).value.is_monotonic_increasing
    for kind in ("totals", "groups", "lengths"):
        assert result.chart(kind).to_dict()["datasets"]
    with pytest.raises(TokcoreError, match="no metric"):
        result.chart("groups", "speed")
    assert cli("stats", "-t", MIXTRAL, table, "--chart", tmp_path / "chart.json").status == 0
    assert json.loads((tmp_path / "chart.json").read_text())["layer"]


@pytest.mark.slow
def test_flores_from_its_parquet_file():
    names = ["llama-3", MIXTRAL, GPT2, BERT, T5, XLMR]
    path = shared("data/flores200-dev.parquet")
    result = tokcore.stats(map(load, names), path, group_by="language", parallel="eng_Latn")
    rows = {(row["tokenizer"], row["group"]): row for row in result.groups}
    for language, lines in flores().groupby("language").text:
        for name in names:
            assert rows[name, language]["tokens"] == reference(name, lines), (name, language)
    assert [name for name in names if rows[name, "tha_Thai"]["rank"] is None] == [BERT, T5]
    assert 1 < rows[XLMR, "zho_Hans"]["fertility"] < 2
