"""What `.gitignore` files, exclusions and a number of rows leave out, and that it is said."""

import json
import os
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import tokcore
from tests.corpus.support import HEADER, RECORDS, ROWS, TEXTS, as_arrow, as_csv, as_xlsx, write
from tests.corpus.support import texts as read
from tests.support.tokenizers import GPT2, load
from tokcore.reading import Corpus, Options, Paths, as_corpus

MIXTRAL = "mixtral-8x7b"
RULES = [
    *(
        "*.log",
        "!keep.log",
        "build",
        "build/",
        "/build",
        "!build/",
        "src/*",
        "!src/a.py",
        "*",
        "!*/",
    ),
    *("!*.py", "**/docs", "src/**/a.py", "docs/**", "!docs", "[ab].py", "# a.py", "a.py  ", "/*"),
    *("src/build/", "a\\", "[", "*/", "!src", "**", "docs/*/", "?.log", "src/**/"),
]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_folder_has_the_files_that_git_sees(tmp_path):
    chance = random.Random(0)
    folders = ["", "src/", "build/", "docs/", "src/build/", "src/docs/", "docs/build/src/"]
    names = ["a.py", "b.py", "x.log", "keep.log"]
    write(tmp_path, {folder + name: "text" for folder in folders for name in names})
    git = ["git", "-c", f"core.excludesFile={os.devnull}", "-C", tmp_path]
    subprocess.run([*git, "init", "-q"], check=True)
    for _ in range(100):
        rules = {
            f"{folder}.gitignore": chance.choice(["\n", "\r\n"]).join(chance.sample(RULES, k))
            for folder, k in (("", 3), ("src/", 2), ("docs/", 1))
        }
        write(tmp_path, rules)
        listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], text=True)
        found = Corpus(tmp_path)
        seen = {file.name.removeprefix(f"{tmp_path}/") for file in found.files}
        assert seen == {name for name in listed.split() if "gitignore" not in name}, rules


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {".gitignore": "dist/\n*.log", "a.py": "one", "b.md": "two", "x.log": "three"}
    write(tmp_path / "repo", files | {"dist/a.js": "four", "dist/deep/b.js": "5" * 200_000})


@pytest.mark.parametrize(
    "line", [f"stats -t {MIXTRAL}", f"diff {MIXTRAL} {MIXTRAL}", f"extend -t {GPT2} --add one"]
)
def test_every_command_says_how_much_is_ignored(cli, repo, line):
    assert (
        "Skipped 3 files of 0.2 MB: excluded by .gitignore (repo/dist; repo/x.log; …). "
        "You can have such files read (--no-ignore)."
    ) in cli(*line.split(), "repo").err
    said = cli(*line.split(), "repo", "--no-ignore", "--exclude", "deep").err
    assert "Read 4 documents" in said
    assert ".gitignore (" not in said


def test_what_is_named_is_read_and_the_choice_is_recorded(cli, repo):
    assert list(as_corpus([Path("repo"), Path("repo/x.log")]).texts()) == ["one", "two", "three"]
    assert list(as_corpus("repo/*.log").texts()) == ["three"]
    result = tokcore.stats(load(MIXTRAL), "repo", ignore=False, exclude="*.js", max_rows=3)
    assert result.group_names == ["a", "b", "x"]
    assert cli(*shlex.split(result.command)[1:], "--format", "json").json == result.to_dict()
    Path("repo/.gitignore").write_text("*")
    assert "(--no-ignore)" in cli("stats", "-t", MIXTRAL, "repo").err
    assert "does not apply" in cli("stats", "-t", MIXTRAL, "--no-ignore").err
    with pytest.raises(tokcore.TokcoreError, match="this input has none"):
        tokcore.stats(load(MIXTRAL), ["repo", "is a word"], exclude="*.js")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", as_csv()),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.arrow", as_arrow(RECORDS)),
        ("a.xlsx", as_xlsx(one=[HEADER, *ROWS[:3]], two=[HEADER, *ROWS[3:]])),
    ],
    ids=lambda value: value[:7] if value[:2] == "a." else "",
)
def test_the_first_rows_of_a_table(name, data):
    for most in (1, 3, 4, 6, 7):
        assert read(name, data, max_rows=most) == TEXTS[:most]


def test_the_first_rows_of_any_source(tmp_path, monkeypatch):
    for module in ("contents", "plain"):
        monkeypatch.setattr(f"tokcore.reading.{module}.CHUNK", 8)
    lines = ["a", "a long line that comes in pieces", "c", "d"]
    write(tmp_path, {"1.txt": "\n".join(lines[:3]), "2.txt": lines[3], "3.jsonl": "{\n{"})
    for most in range(1, 5):
        files = Corpus(Paths((str(tmp_path),)), Options(unit="line", max_rows=most))
        assert list(files.texts()) == lines[:most]
        assert files.report.documents == most
        assert f"stopped after the first {most} row" in files.report.notes()[-1]
        for source in (lines, {"x": lines[:2], "y": lines[2:]}, pd.DataFrame({"text": lines})):
            assert list(as_corpus(source, max_rows=most).texts()) == lines[:most]
    assert len(list(as_corpus(tmp_path, max_rows=1).texts())) == 1
    assert len(tokcore.stats(load(MIXTRAL), lines, max_rows=5).notes) == 1


def test_parallel_columns_are_cut_at_the_same_row_and_empty_ones_do_not_count():
    frame = pd.DataFrame({"en": ["a", None, "b", "c"], "fr": ["x", "", "y", "z"]})
    assert list(as_corpus(frame, ["en", "fr"], max_rows=2).texts()) == ["a", "b", "x", "y"]
