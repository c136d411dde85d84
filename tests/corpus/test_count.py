"""`count` on texts, columns and folders, and `truncate`."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import regex
import tokenizers

import tokcore
from tests.corpus.support import RECORDS, as_arrow, as_csv, write
from tests.counting.conftest import tiny  # noqa: F401
from tests.counting.support import generated
from tests.support import tokenizers as t
from tests.support.data import shared
from tests.support.hub import tiny_tokenizer
from tokcore import TokcoreError
from tokcore.counting.bpe import BpeEngine
from tokcore.ragged import Lists

MIXTRAL = "mixtral-8x7b"
LINES = generated(200, special=False)


def reference(name, text):
    return len(t.reference_ids(name, text))


@pytest.fixture
def batched(tiny, monkeypatch):  # noqa: F811
    """Sizes at which these few texts are read in chunks, cut, and given to an engine."""
    for name in ("operations.count._FEW", "operations.count.WHOLE"):
        monkeypatch.setattr(f"tokcore.{name}", 0)
    for module in ("whole", "contents"):
        monkeypatch.setattr(f"tokcore.reading.{module}.CHUNK", 997)
    monkeypatch.setattr("tokcore.counting.lengths._last", {})


@pytest.mark.parametrize("name", [MIXTRAL, t.GPT2, t.BERT, t.T5_MODEL])
def test_each_text_has_the_references_count(batched, name):
    texts = ["", *LINES[:100], "", " ".join(LINES), "", *LINES[100:], ""]
    assert tokcore.count(t.load(name), texts) == [reference(name, text) for text in texts]


def test_an_engine_that_is_found_wrong_leaves_no_count_behind(batched, monkeypatch):
    encode, calls = BpeEngine.encode, []

    def failing(self, texts):
        calls.append(texts)
        return encode(self, texts) if len(calls) == 1 else (Lists.empty(len(texts)), None)

    monkeypatch.setattr(BpeEngine, "encode", failing)
    assert tokcore.count(t.load(MIXTRAL), LINES) == [reference(MIXTRAL, text) for text in LINES]
    assert len(calls) == 2


def test_a_series_of_calls_starts_one_engine(batched, monkeypatch):
    started, start = [], BpeEngine.__init__
    monkeypatch.setattr(BpeEngine, "__init__", lambda *given: started.append(1) or start(*given))
    size = sum(len(line.encode()) for line in LINES)
    monkeypatch.setattr("tokcore.counting.encoder.break_even", lambda tokenizer: 2 * size)
    for name, engines in [(MIXTRAL, 0), (MIXTRAL, 1), (MIXTRAL, 1), (t.GPT2, 1), (MIXTRAL, 1)]:
        assert tokcore.count(t.load(name), LINES) == [reference(name, text) for text in LINES]
        assert len(started) == engines


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_counts_after_its_parent_has():
    script = """
import multiprocessing, tokcore
texts = [f"This is line {n} of a million." for n in range(1_000_000)]
def total():
    return sum(tokcore.count("mixtral-8x7b", texts))
expected = total()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(total).get(timeout=60) == expected
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_any_column_of_texts_can_be_assigned():
    texts = ["Good morning", None, "", "a\ud800", "สวัสดี"]
    expected = [reference(MIXTRAL, (text or "").replace("\ud800", "\ufffd")) for text in texts]
    valid = [text and text.replace("\ud800", "\ufffd") for text in texts]
    frame = pd.DataFrame({"text": valid}, index=[7, 7, 3, 1, 0])
    columns = [frame.text, frame.text.astype("category"), frame.text.astype(object), texts]
    columns += [iter(texts), np.array(texts, object), pa.chunked_array([valid[:2], valid[2:]])]
    for column in columns:
        frame["n"] = tokcore.count(t.load(MIXTRAL), column)
        assert (frame.n.tolist(), frame.n.dtype) == (expected, "int64")
    assert tokcore.count(t.load(MIXTRAL), []) == []
    assert tokcore.count(t.load(MIXTRAL), frame.text[:0]).tolist() == []
    assert tokcore.count(t.load(MIXTRAL), ["README.md"]) == [reference(MIXTRAL, "README.md")]
    for wrong in (frame, Path("README.md"), [Path("README.md")], [["a"]], b"a", None, {"a": "b"}):
        with pytest.raises(TokcoreError, match="not a text"):
            tokcore.count(t.load(MIXTRAL), wrong)


@pytest.mark.parametrize("text", ["", "a\ud800<s>", "word " * 210_000], ids=["none", "odd", "long"])
def test_a_string_gives_a_number(text):
    tokenizer = t.load(MIXTRAL)
    for switches in ({}, {"add_special": True, "parse_special": False}):
        found = tokcore.count(tokenizer, text, **switches)
        assert (type(found), found) == (int, len(tokenizer.encode(text, **switches)))


def test_a_name_is_loaded_once_until_its_file_changes(tmp_path, monkeypatch):
    path, builds, build = tmp_path / "tokenizer.json", [], tokcore.loading.build
    monkeypatch.setattr("tokcore.loading.build", lambda source: builds.append(1) or build(source))
    path.write_bytes(tiny_tokenizer())
    assert [tokcore.count(path, "hello,world") for _ in range(3)] == [1, 1, 1]
    path.write_bytes(tiny_tokenizer(pre_tokenizer={"type": "Whitespace"}))
    expected = len(tokenizers.Tokenizer.from_file(str(path)).encode("hello,world"))
    assert (tokcore.count(path, "hello,world"), len(builds)) == (expected, 2)


TEXTS = {
    "repo/a.py": "\ufeffprint('héllo')\r\n" * 3,
    "repo/empty.py": "",
    "repo/data/table.csv": as_csv(),
    "repo/data/package.json": '{"text": "one"}',
    "repo/docs/long.md": " ".join(line for line in LINES if line.isprintable()) * 2,
}
LATIN = "Le café est très bon à Noël"


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    others = {
        "repo/latin.txt": LATIN.encode("cp1252"),
        "repo/logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(300),
        "repo/rows.arrow": as_arrow(RECORDS),
        "repo/old.txt.gz": gzip.compress(b"packed"),
        "repo/.gitignore": "build/\n",
        "repo/build/out.js": "let a = 1;",
    }
    write(tmp_path, {name: text.encode() for name, text in TEXTS.items()} | others)
    return {f: reference(MIXTRAL, text) for f, text in (TEXTS | {"repo/latin.txt": LATIN}).items()}


def test_a_folder_is_listed_by_file_as_its_files_stand(cli, repo, batched):
    printed = cli("count", "-t", MIXTRAL, "-f", "repo", "--format", "json")
    largest_first = sorted(repo.items(), key=lambda entry: -entry[1])
    assert [tuple(file.values()) for file in printed.json["files"]] == largest_first
    assert printed.json["total"] == sum(repo.values())
    assert "Skipped 3 files: not text" in printed.err
    assert "Skipped 1 file of 10 bytes: excluded by .gitignore (repo/build)." in printed.err
    assert printed.json == tokcore.count_files(MIXTRAL, Path("repo")).to_dict()
    for file in ("repo/a.py", "repo/latin.txt"):
        assert cli("count", "-t", MIXTRAL, "-f", file).json == repo[file]
    assert cli("count", "-t", MIXTRAL, "-f", "repo/docs").out.split()[2] == "repo/docs/long.md"


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("-f repo/**/*.py -f repo/a.py", "a.py empty.py"),
        ("-f repo --exclude data --exclude *.py --exclude repo/docs/*", "latin.txt"),
        ("-f ./repo/ --exclude d*/**/*.[cm]* --exclude *.*y", "data/package.json latin.txt"),
        ("-f repo/**/*.js* --exclude data/", "build/out.js"),
        ("-f repo --no-ignore --exclude [a-z]*.[!j]* --exclude data", "build/out.js"),
        ("-f repo/a.py -f repo/latin.txt --exclude *.txt", "a.py"),
    ],
)
def test_globs_and_exclusions(cli, repo, line, files):
    listed = cli("count", "-t", MIXTRAL, *line.split(), "--format", "json").json["files"]
    assert sorted(file["file"].partition("repo/")[2] for file in listed) == files.split()


def test_a_file_that_cannot_be_read_is_skipped_but_passes_no_gate(cli, repo):
    Path("repo/broken.txt").write_bytes("héllo wörld ünd".encode() + b"\xff")
    line = ("count", "-t", MIXTRAL, "--format", "json", "-f")
    for stopping in (["repo", "--max", "9999"], ["repo/a.py", "-f", "repo/broken.txt"]):
        status, out, err = cli(*line, *stopping)
        assert (status, out, "repo/broken.txt, line 1" in err) == (2, "", True)
    for skipping in (cli(*line, "repo"), cli(*line, "repo", "--max", "9999", "--skip-malformed")):
        assert skipping.json["total"] == sum(repo.values())
        assert "cannot be read as text (repo/broken.txt)" in skipping.err


def test_max_is_a_gate_and_there_is_a_default_tokenizer(cli, repo, monkeypatch):
    monkeypatch.setenv("TOKCORE_DEFAULT_TOKENIZERS", f"{MIXTRAL},llama-3")
    total = sum(repo.values())
    passed, failed = (cli("count", "-f", "repo", "--max", most) for most in (total, total - 1))
    assert (passed.status, failed.status, passed.out) == (0, 1, failed.out)
    assert f"These are {MIXTRAL}'s tokens" in passed.err
    assert f"1 more than the maximum of {total - 1:,}" in failed.err
    assert cli("count", "a b", "--max", "1")[:2] == (1, "2\n")


def test_a_text_as_long_as_the_window_does_not_fit_it(cli):
    gate = ("count", "-t", t.MINILM, "--max", "256")
    assert cli(*gate, "a " * 254)[:2] == (0, "254\n")
    status, out, err = cli(*gate, "a " * 256)
    assert (status, out, "and adds 2: 2 more" in err) == (1, "256\n", True)
    cut = tokcore.truncate(t.load(t.MINILM), "a " * 256, 256)
    assert (len(t.reference_ids(t.MINILM, cut.text)), "Room is left" in cut.notes[0]) == (254, True)


def test_files_that_each_fit_need_not_fit_together(cli, tmp_path):
    shared("data/tiktoken-cache")
    write(tmp_path, dict.fromkeys(["a.md", "b.md"], " a" * 8_192))
    said = cli("count", "-t", "gpt-4", "-f", tmp_path).err
    assert "Each file fits gpt-4's window of 8,192 tokens, but together they take 200%" in said


@pytest.mark.parametrize("name", t.VARIED)
def test_a_truncated_text_is_a_start_that_fits(name):
    chance, tokenizer = random.Random(0), t.load(name)
    for text in [*LINES[:40], " ".join(LINES)]:
        most, add_special = chance.randint(2, 40), chance.random() < 0.5
        cut = tokcore.truncate(tokenizer, text, most, add_special=add_special)
        added = len(tokenizer.encode("", add_special))
        assert cut.tokens == reference(name, cut.text) + added <= most
        assert cut.truncated == (reference(name, text) + added > most)
        assert text.startswith(cut.text)
        graphemes = regex.findall(r"\X", cut.text)
        assert regex.findall(r"\X", text)[: len(graphemes)] == graphemes


def test_truncate_keeps_all_that_fits(cli):
    text = "one two 🦊👩‍👩‍👧 three " * 500
    assert [tokcore.truncate(t.load(t.GPT2), text, n).text for n in (0, 2, 4, 5, 9)] == [
        *("", "one two", "one two", "one two 🦊", "one two 🦊")
    ]
    assert (
        cli("truncate", "-t", t.BERT, 4, "--add-special", stdin=b"One two\nthree").out == "One two"
    )
    assert cli("truncate", "-t", MIXTRAL, 9, "a\r\n", "--format", "json").json["text"] == "a\r\n"
    assert "adds 2 special tokens" in cli("truncate", "-t", t.BERT, 1, "--add-special", "a").err
    assert "Give 0 or more" in cli("truncate", "-t", t.BERT, -1, "a").err


def test_one_text_needs_no_numpy_and_a_folder_no_pandas():
    script = f"""
import sys
from tokcore.cli import main
main(["count", "-t", "llama-3", "-f", {__file__!r}])
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
main(["count", "-t", "llama-3", "-f", {str(Path(__file__).parent)!r}])
assert not {{"pandas", "genai_prices"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
