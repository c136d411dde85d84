"""`tokcore.count` on a million short rows, and `tokcore count` on a repo of 10,000 files.

    python -m benchmarks.corpus_data FOLDER
    python -m benchmarks.count FOLDER

The rows are timed in this process, with the tokenizer loaded. The first call also starts an engine,
and the next has other rows.
For the repo each side is a fresh process, and the best of three runs counts.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import tokcore
from benchmarks.corpus import TOLERANCE, run
from benchmarks.corpus_baseline import CORES, chunks, read
from benchmarks.harness import TOKCORE
from tokcore.backends.base import Tokenizer
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken

TARGET, ROWS, FILES = 2, 1_000_000, 10_000
NAMES = (
    *("o200k_base", "llama-3", "mixtral-8x7b", "openai-community/gpt2"),
    "google-bert/bert-base-cased",
)
SCRIPT = f"""
import sys, tiktoken
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

encoding = tiktoken.get_encoding("o200k_base")
def count(path):
    return len(encoding.encode_to_numpy(path.read_bytes().decode(), disallowed_special=()))
with ThreadPoolExecutor({CORES}) as pool:
    print(sum(pool.map(count, Path(sys.argv[1]).rglob("*.src"))))
"""


def library_calls(tokenizer: Tokenizer) -> list[Callable[[list[str]], list[int]]]:
    """Return the library's ways to count many texts, of which the quickest is the baseline."""
    if isinstance(tokenizer, HuggingFace):
        encode = tokenizer.native.encode_batch_fast
        return [lambda texts: list(map(len, encode(texts, add_special_tokens=False)))]
    if isinstance(tokenizer, SentencePiece):
        return [lambda texts: list(map(len, tokenizer.native.Encode(texts, num_threads=CORES)))]
    assert isinstance(tokenizer, Tiktoken)

    def in_turn(texts: list[str]) -> list[int]:
        return list(map(len, map(tokenizer.native.encode_ordinary, texts)))

    def in_threads(texts: list[str]) -> list[int]:
        step = len(texts) // CORES + 1
        with ThreadPoolExecutor(CORES) as pool:
            shares = (texts[start : start + step] for start in range(0, len(texts), step))
            return list(chain.from_iterable(pool.map(in_turn, shares)))

    return [in_turn, in_threads]


def rows(prose: Path) -> None:
    lines = filter(None, (line.strip() for text in read(prose) for line in text.splitlines()))
    calls = {call: list(islice(lines, ROWS)) for call in ("first call", "next call")}
    for tokenizer in map(tokcore.load, NAMES):
        for call, texts in calls.items():
            size = f"{len(texts):,} rows of {sum(map(len, texts)) / len(texts):.0f} characters"
            report(f"{tokenizer.name}, {call}, {size}", *timed_rows(tokenizer, texts))


def timed_rows(tokenizer: Tokenizer, texts: list[str]) -> tuple[float, float]:
    """Return tokcore's seconds, and those of the library's quickest call."""
    parts, column, times = chunks(texts), pd.Series(texts), []
    for call in library_calls(tokenizer):
        start = time.perf_counter()
        expected = list(chain.from_iterable(map(call, parts)))
        times.append(time.perf_counter() - start)
    start = time.perf_counter()
    found = tokcore.count(tokenizer, column, parse_special=isinstance(tokenizer, HuggingFace))
    seconds = time.perf_counter() - start
    if found.tolist() != expected:
        raise SystemExit(f"{tokenizer.name}: the counts differ")
    return seconds, min(times)


def repo(folder: Path) -> None:
    texts = [*read(folder / "code.jsonl"), *read(folder / "prose.jsonl")][:FILES]
    with TemporaryDirectory() as root:
        for number, text in enumerate(texts):
            path = Path(root, f"package{number // 400}", f"module{number // 20}", f"{number}.src")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        Path(root, ".gitignore").write_text("build/\ndist/\nnode_modules/\n*.o\n*.log\n*.py[cod]\n")
        command = (*TOKCORE, "count", "-t", "o200k_base", "-f", root, "--format", "json")
        runs = [(run(*command), run(sys.executable, "-c", SCRIPT, root)) for _ in range(3)]
    ours, script = map(min, zip(*runs, strict=True))
    if abs(json.loads(ours.output)["total"] / int(script.output) - 1) > TOLERANCE:
        raise SystemExit("The repo's totals differ")
    size = sum(map(len, texts)) / 1e6
    report(f"{len(texts):,} files ({size:.0f} MB), o200k_base", ours.seconds, script.seconds)


def report(what: str, seconds: float, baseline: float) -> None:
    ratio = f"{baseline / seconds:.1f}× (target {TARGET}×)"
    print(f"{what}: {ratio}; {seconds:.1f} s against {baseline:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what benchmarks.corpus_data wrote")
    parser.add_argument("--only", choices=("rows", "repo"))
    args = parser.parse_args()
    if args.only != "rows":
        repo(args.folder)
    if args.only != "repo":
        rows(args.folder / "prose.jsonl")


if __name__ == "__main__":
    main()
