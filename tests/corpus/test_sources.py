import bz2
import gzip
import io
import json
import lzma
import marshal
import os
import random
import subprocess
import sys
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest

from tests.corpus.support import (
    HEADER,
    RECORDS,
    ROWS,
    TEXTS,
    as_arrow,
    as_csv,
    as_xlsx,
    as_zip,
    corpus,
    notes,
    texts,
    write,
)
from tokcore import LimitError, TokcoreError
from tokcore.loading import Access
from tokcore.reading import Corpus, Options, Paths, Upload

CSV = as_csv().encode()
FILES = {
    "a.csv": CSV,
    "a.json": json.dumps(RECORDS).encode(),
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "a.xlsx": as_xlsx(Data=[HEADER, *ROWS]),
    "a.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "a.arrow": as_arrow(RECORDS),
    "a.feather": as_arrow(RECORDS, pa.ipc.new_file),
    "a.csv.gz": gzip.compress(CSV, mtime=0),
    "a.csv.zst": b"".join(pa.compress(p, "zstd", asbytes=True) for p in (CSV[:50], CSV[50:])),
    "a.csv.bz2": bz2.compress(CSV),
    "a.csv.xz": lzma.compress(CSV),
    "a.zip": as_zip({"in/a.csv.gz": gzip.compress(CSV, mtime=0), "__MACOSX/._a.csv": b"\0"}),
    "b.zip": as_zip({"a.parquet": pd.DataFrame(RECORDS).to_parquet()}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_container_as_an_upload_a_path_and_an_open_file(name, tmp_path):
    write(tmp_path, {name: FILES[name]})
    with (tmp_path / name).open("rb") as opened:
        for source in (Upload(name, FILES[name]), tmp_path / name, opened):
            found = Corpus(source)
            assert [(d.group, d.text) for d in found.documents()] == [("a", t) for t in TEXTS]
            assert list(found.texts()) == TEXTS
            assert found.share_read == 1


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_give_only_clear_errors(name):
    chance, refused = random.Random(name), 0
    for _ in range(40):
        data = bytearray(FILES[name])
        start = chance.randrange(len(data))
        end = chance.choice([start, start + 1, start + 8, len(data)])
        data[start:end] = chance.choice([b"", b'"', b"\n", chance.randbytes(end - start)])
        try:
            for batch in corpus(name, bytes(data)):
                batch.texts.validate(full=True)
        except TokcoreError as error:
            refused += 1
            assert name in str(error)
    assert refused


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.csv.bz2", "a.csv.xz", "a.zip"])
def test_a_file_that_is_cut_short_is_an_error(name, tmp_path):
    write(tmp_path, {name: FILES[name][:-9]})
    with pytest.raises(TokcoreError, match="cut short"):
        list(Corpus(tmp_path / name))


def test_a_folder_reports_what_it_leaves_out(tmp_path):
    write(tmp_path, {"a.py": "x = 1\n", "b/c.md": "c", "e.txt": "", ".git/HEAD": "x", "p.pdf": "x"})
    write(tmp_path, {"logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))})
    write(tmp_path, {"tsconfig.json": "{ // comments\n}"})
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "z").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    found = Corpus(tmp_path)
    assert list(found.texts()) == ["x = 1\n", "c", "{ // comments\n}"]
    assert {reason.split(";")[0]: t.count for (_, reason), t in found.report.skipped.items()} == {
        "hidden": 1,
        "already read": 1,
        "no such file or directory": 1,
        "not a regular file": 1,
        "empty": 1,
        "not text": 1,
        "not a format that tokcore reads": 1,
    }


def test_compiled_files_are_not_taken_for_utf16(tmp_path):
    write(tmp_path, {"a.py": "x = 1", "a.pyc": marshal.dumps(compile("x = 'é'", "a.py", "exec"))})
    assert list(Corpus(tmp_path).texts()) == ["x = 1"]


def test_damaged_files_can_be_skipped():
    files = {
        "a.txt": b"fine",
        "b.txt": "déjà vu".encode() + b"\xff",
        "c.gz": FILES["a.csv.gz"][:-9],
    }
    uploads = [Upload(*file) for file in files.items()]
    with pytest.raises(TokcoreError, match=r"b.txt, line 1.*skip_malformed=True"):
        list(Corpus(uploads))
    found = Corpus(uploads, Options(skip_malformed=True))
    assert list(found.texts()) == ["fine"]
    assert "Skipped 2 files: malformed (b.txt, line 1" in notes(found)


def test_globs(tmp_path, monkeypatch):
    write(tmp_path, {"a.txt": "a", "b.md": "b", "d/c.txt": "c", "d/e/f.txt": "f", "[x].md": "x"})
    monkeypatch.chdir(tmp_path)
    for pattern, expected in {"*.txt": "a", "**/*.txt": "acf", "d/*": "cf", "[x].md": "x"}.items():
        assert "".join(Corpus(pattern).texts()) == expected
    assert "".join(Corpus(Paths(("a.txt", "?.*"))).texts()) == "ab"
    for missing in ("*.csv", "nowhere", "", "word " * 2000):
        with pytest.raises(TokcoreError, match="put it in a list"):
            Corpus(missing)


def test_files_that_share_a_name_are_not_merged(tmp_path):
    write(tmp_path, dict.fromkeys(["en/a.txt", "fr/a.txt", "b.en", "b.fr", "c.v2.txt"], "x"))
    groups = {document.group for document in Corpus(tmp_path).documents()}
    assert groups == {"en/a", "fr/a", "b.en", "b.fr", "c.v2"}


def test_very_many_files_are_one_group_unless_asked():
    uploads = [Upload(f"{n}.txt", b"x") for n in range(251)]
    found = Corpus(uploads)
    assert {document.group for document in found.documents()} == {"all"}
    assert (len(found.report.notes()), len(found.report.notes(groups=False))) == (2, 1)
    assert len({d.group for d in Corpus(uploads, Options(group_by="file")).documents()}) == 251


def test_a_stranger_reads_only_the_data_folders(tmp_path, monkeypatch):
    write(tmp_path, {"data/a.txt": "open", "private/secret.txt": "secret"})
    (tmp_path / "data/file.txt").symlink_to(tmp_path / "private/secret.txt")
    (tmp_path / "data/folder").symlink_to(tmp_path / "private")
    monkeypatch.setenv("TOKCORE_DATA", str(tmp_path / "data"))

    def read(typed):
        return Corpus(Paths((typed,), Access(trusted=False)))

    for typed in (".", "*", "**", "**/*.txt", str(tmp_path / "data")):
        assert list(read(typed).texts()) == ["open"]
        assert "secret" not in notes(read(typed))
    for typed in ("file.txt", "folder", "folder/*", "../*/*", "*/secret.txt", "*/../../*", "-"):
        with pytest.raises(TokcoreError):
            read(typed)


LONG = "a" * 30_000
BOMBS = {
    "a.txt.gz": lambda: gzip.compress(b"a" * 1_100_000),
    "a.zip": lambda: as_zip({"a.txt": "a" * 600_000, "b.txt": "a" * 600_000}),
    "a.xlsx": lambda: as_xlsx(Data=[["text"], *[[LONG]] * 50]),
    "a.parquet": lambda: pd.DataFrame({"text": ["a"] * 30 + [LONG] * 50}).to_parquet(),
    "a.arrow": lambda: as_arrow([{"text": pa.array([LONG]).dictionary_encode()[0]}] * 50),
}


@pytest.mark.parametrize("name", BOMBS)
def test_uploads_may_not_expand_past_the_limit_but_paths_may(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_UNPACKED_MB", "1")
    write(tmp_path, {name: BOMBS[name]()})
    with pytest.raises(LimitError, match="UNPACKED_MB"):
        texts(name, (tmp_path / name).read_bytes())
    assert sum(map(len, Corpus(tmp_path / name).texts())) > 1_000_000


def test_uploads_are_limited_in_total(monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_UPLOAD_MB", "1")
    with pytest.raises(LimitError, match="UPLOAD_MB"):
        Corpus([Upload(name, b"a" * 600_000) for name in "ab"])


def test_strings(tmp_path):
    found = Corpus(text for text in ["a\r\nb", "", None, " ", "\ud800"])
    assert list(found.texts()) == ["a\r\nb", " ", "\ufffd"]
    assert "Skipped 2 rows" in notes(found)
    grouped = Corpus({"en": "a\n\nb", "fr": ["c"]}, Options(unit="line"))
    assert [d.group + d.text for d in grouped.documents()] == ["ena", "enb", "frc"]
    assert list(Corpus(io.StringIO("é")).texts()) == ["é"]
    for wrong in ([str(tmp_path)], 7, ["a", 7], []):
        with pytest.raises(TokcoreError):
            list(Corpus(wrong))


def test_reading_does_without_pandas(tmp_path):
    write(tmp_path, {**FILES, "b.txt": "a\n\nb", "c.csv": "text\n\na"})
    code = (
        "import sys; from tokcore.reading import *;"
        "list(Corpus(sys.argv[1], Options(unit='line'))); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_the_sample():
    sizes = Counter(document.group for document in Corpus().documents())
    assert Counter(sizes.values()) == {30: 30, 1: 5}
    assert (sizes["English"], sizes["Code"]) == (30, 1)
