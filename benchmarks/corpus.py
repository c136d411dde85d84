"""The whole of `tokcore stats` against only counting on the reference libraries, and its memory.

    python -m benchmarks.corpus_data FOLDER
    python -m benchmarks.corpus FOLDER --flores flores200-dev.parquet

Each side runs once, as a fresh process, so both pay for starting and for loading tokenizers.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

import tokcore
from benchmarks.corpus_baseline import CORES, read
from benchmarks.harness import TOKCORE
from tokcore.backends.traits import Bpe
from tokcore.counting.reference import Reference
from tokcore.ragged import Texts

BPE = ("openai-community/gpt2", "o200k_base", "llama-3", "mixtral-8x7b")
WORDS = ("google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base")
# The least speed-up on prose and code, and on FLORES-200.
TARGETS = {BPE: (8, 4), WORDS: (4, 2)}
MOST_MEGABYTES = 600
# Only tokcore reads typed special tokens on every library, so a few counts differ.
TOLERANCE = 0.001


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes


def run(*command: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {command}")
    return Run(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, output)


def stats(path: Path, names: tuple[str, ...], *options: str) -> Run:
    chosen = [f"--tokenizer={name}" for name in names]
    return run(*TOKCORE, "stats", path, *chosen, "--format", "json", *options)


def speed(path: Path, names: tuple[str, ...], target: int, *options: str) -> float:
    baseline = run(sys.executable, "-m", "benchmarks.corpus_baseline", path, *names)
    ours = stats(path, names, "--text-column", "text", *options)
    rows = {row["tokenizer"]: row for row in json.loads(ours.output)["totals"]}
    for name, expected in zip(names, json.loads(baseline.output), strict=True):
        if abs(rows[name]["tokens"] / expected - 1) > TOLERANCE:
            raise SystemExit(f"{name}: {rows[name]['tokens']} tokens, but {expected} expected")
    engines = ", ".join(sorted({row["engine"] for row in rows.values()}))
    print(
        f"{path.stem} ({rows[names[0]]['bytes'] / 1e6:.0f} MB), {len(names)} tokenizers on "
        f"{engines}: {baseline.seconds / ours.seconds:.1f}× (target {target}×); "
        f"{ours.seconds:.1f} s against {baseline.seconds:.1f} s",
        flush=True,
    )
    return ours.seconds


def bare_seconds(path: Path) -> float:
    """gigatoken alone on every core: built beforehand, with the text already in memory."""
    from tokcore.counting.bpe import BpeEngine

    texts = Texts(pa.array(read(path), pa.large_string()))
    total = 0.0
    for tokenizer in map(tokcore.load, BPE):
        shortcut = tokenizer.traits.shortcut
        assert isinstance(shortcut, Bpe)
        engine = BpeEngine(Reference(tokenizer, threads=CORES), shortcut)
        start = time.perf_counter()
        engine.encode(texts)
        total += time.perf_counter() - start
    return total


def memory(folder: Path) -> None:
    for unit, shape in (("paragraph", "many documents"), ("file", "one document")):
        for path in sorted(folder.glob("large-*.txt"), key=lambda path: path.stat().st_size):
            peak = stats(path, ("llama-3",), "--unit", unit).megabytes
            print(
                f"llama-3 on {path.stat().st_size / 1e6:,.0f} MB as {shape}: "
                f"peak {peak:.0f} MB (target under {MOST_MEGABYTES})",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what benchmarks.corpus_data wrote")
    parser.add_argument("--flores", type=Path, help="Parquet with columns language and text")
    parser.add_argument("--only", choices=("memory", "bpe", "words"))
    args = parser.parse_args()
    # First, since a child's peak is never below its parent's size.
    if args.only in (None, "memory"):
        memory(args.folder)
    corpora = [args.folder / "prose.jsonl", args.folder / "code.jsonl", args.flores]
    for part, names in (("bpe", BPE), ("words", WORDS)):
        for path in filter(None, corpora) if args.only in (None, part) else ():
            is_flores = path == args.flores
            options = ("--group-by", "language", "--parallel", "eng_Latn") * is_flores
            seconds = speed(path, names, TARGETS[names][is_flores], *options)
            if names == BPE:
                share = bare_seconds(path) / seconds
                print(f"  {share:.0%} of the bare engine's speed (aim 50%)", flush=True)


if __name__ == "__main__":
    main()
