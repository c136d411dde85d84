"""A small upload cannot make the server hold, or encode in one piece, more than the limits."""

import gzip
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tokcore
from tests.support import tokenizers as t
from tokcore.reading import Corpus, Upload

# Each is refused in a process that could not hold what it unpacks to.
CAPPED = """
import os, pathlib, resource, sys
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # its own reserves 1 GB that it does not use
import tokcore
from tokcore.reading import Upload
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)
tokenizer = tokcore.load("mixtral-8x7b")
for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        tokcore.stats([tokenizer], [Upload(file.name, file.read_bytes())])
    except tokcore.LimitError as error:
        print(file.name, str(error).rpartition("TOKCORE_LIMIT_")[2])
"""


@pytest.mark.slow
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    block = gzip.compress(b"a" * 10_000_000)
    starts = {
        "a.txt": b"",
        "b.csv": b"text\n",
        "c.jsonl": b'{"text": "',
        "d.json": b'["',
        "e.xlsx": b"",
    }
    for name, start in starts.items():
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(start) + block * 30)
    (tmp_path / "f.txt.gz").write_bytes(block * 210)
    pq.write_table(
        pa.table({"text": ["a" * 210_000_000]}), tmp_path / "g.parquet", compression="zstd"
    )
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "a.txt.gz UNCUT_MB.",
        "b.csv.gz RECORD_MB.",
        "c.jsonl.gz RECORD_MB.",
        "d.json.gz RECORD_MB.",
        "e.xlsx.gz UPLOAD_MB.",
        "f.txt.gz UNPACKED_MB.",
        "g.parquet UPLOAD_MB.",
    ], done.stderr


def test_a_long_ordinary_document_is_still_counted_but_not_held(monkeypatch):
    monkeypatch.setenv("TOKCORE_LIMIT_RECORD_MB", "4")
    text = "".join(f"line {n} of many\n" for n in range(300_000))
    upload = [Upload("long.txt", text.encode())]
    (total,) = tokcore.stats([t.load("llama-3")], upload).totals
    assert total["tokens"] == len(t.native("llama-3").model.encode_ordinary(text))
    with pytest.raises(tokcore.LimitError, match="RECORD_MB"):
        list(Corpus(upload).documents())
