"""Each document's counts, and the lists that are cut."""

import json
from collections import Counter

import pandas as pd
import pytest

import tokcore
from tests.corpus.support import ROWS, as_csv, write
from tests.counting.conftest import tiny  # noqa: F401
from tests.counting.support import generated
from tests.support.tokenizers import BERT, load, reference_ids
from tokcore.counting.bpe import BpeEngine
from tokcore.ragged import Lists

MIXTRAL = "mixtral-8x7b"
READERS = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


@pytest.mark.parametrize("extension", READERS)
def test_rows_have_their_place_and_add_up(cli, tmp_path, monkeypatch, extension):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"a.csv": as_csv(), "b.csv": "language,text\nThai,\nThai,ok สวัสดี\n"})
    line = f"stats -t {MIXTRAL} -t {BERT} a.csv b.csv --group-by language --add-special"
    printed = cli(*line.split(), "--rows", f"rows.{extension}", "--format", "json").json
    rows = READERS[extension](f"rows.{extension}")
    places = [("a.csv", n, *row[1:]) for n, row in zip((2, 3, 4, 6, 7, 8), ROWS, strict=True)]
    assert list(rows) == ["file", "line", "group", "tokenizer", "tokens", "lost_characters"]
    assert list(rows.itertuples(index=False, name=None)) == [
        (*place, name, len(reference_ids(name, text)) + added, 6 * (name == BERT and "ok" in text))
        for name, added in ((MIXTRAL, 1), (BERT, 2))
        for *place, text in [*places, ("b.csv", 3, "Thai", "ok สวัสดี")]
    ]
    for total in printed["totals"]:
        own = rows[rows.tokenizer == total["tokenizer"]]
        assert own.tokens.sum() == total["tokens"]
        assert own.lost_characters.sum() == total["lost_characters"]


def test_a_recount_leaves_each_row_once(tiny, tmp_path, monkeypatch):  # noqa: F811
    encode, calls = BpeEngine.encode, []

    def failing(self, texts):
        calls.append(texts)
        return encode(self, texts) if len(calls) == 1 else (Lists.empty(len(texts)), None)

    monkeypatch.setattr(BpeEngine, "encode", failing)
    monkeypatch.setattr("tokcore.counting.spool._IN_MEMORY", 100)
    lines = generated(300, special=False)
    texts, path = ["start", " ".join(lines), *lines], tmp_path / "rows.parquet"
    result = tokcore.stats([load(MIXTRAL), load(BERT)], texts, rows=path)
    assert "counted again" in result.notes[-1]
    expected = [len(reference_ids(name, text)) for name in (MIXTRAL, BERT) for text in texts]
    assert pd.read_parquet(path).tokens.tolist() == expected
    longest = result.longest_documents(MIXTRAL)
    assert [row["tokens"] for row in longest] == sorted(expected[: len(texts)])[:-51:-1]


def test_rows_never_replace_the_input(cli, tmp_path):
    write(tmp_path, {"a.csv": as_csv()})
    path = tmp_path / "a.csv"
    assert "overwrite the input" in cli("stats", "-t", MIXTRAL, tmp_path, "--rows", path).err
    with pytest.raises(tokcore.TokcoreError, match="overwrite the input"):
        tokcore.stats(load(MIXTRAL), path, rows=path)
    assert path.read_bytes() == as_csv().encode()


def test_a_list_that_is_cut_says_of_how_many_and_leads_to_the_rest(cli):
    texts = [f"{n} {chr(0xA000 + n)}" for n in range(260)] + ["fine"] * 40
    line = ("stats", "-t", BERT, "-", "--unit", "line", "--details")
    stdin = "\n".join(texts).encode()
    used = Counter(token for text in texts for token in reference_ids(BERT, text))
    table = cli(*line, stdin=stdin).out
    assert f"Lossy documents: {BERT} (10 of 260; --rows FILE saves all)" in table
    assert f"Worst documents: {BERT} (10 of 300;" in table
    assert f"Frequent tokens: {BERT} (10 of {len(used)}; --limit 0 lists all)" in table
    cut = cli(*line, "--format", "json", stdin=stdin).json
    assert len(cut["details"][BERT]["lost_characters"]) == 200
    assert cut["list_sizes"][BERT]["lost_characters"] == 260
    whole = json.loads(cli(*line, "--limit", "0", "--format", "json", stdin=stdin).out)
    assert len(whole["details"][BERT]["lost_characters"]) == 260
    assert {row["id"]: row["count"] for row in whole["details"][BERT]["frequent_tokens"]} == used
