"""Learning 8,000 merges for Llama 3 against a baseline, and the memory that 500 MB take.

    python -m benchmarks.corpus_data FOLDER
    python -m benchmarks.train FOLDER --flores flores200-dev.parquet

Both sides go from a loaded tokenizer and a list of texts to a tokenizer with the new merges.
tokcore also measures one line.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import tokenizers

import tokcore
from benchmarks.corpus import run
from benchmarks.harness import TOKCORE
from benchmarks.train_baseline import baseline
from tokcore.backends.huggingface.rebuilt import converted
from tokcore.limits import MB

MERGES = 8_000


def _timed(work: Callable[[], tokenizers.Tokenizer], unseen: list[str]) -> tuple[float, float, int]:
    """Return the seconds, the processor's seconds, and the result's count of the unseen text."""
    start, used = time.perf_counter(), time.process_time()
    extended = work()
    seconds = time.perf_counter() - start, time.process_time() - used
    return *seconds, sum(map(len, extended.encode_batch_fast(unseen, add_special_tokens=False)))


def speed(name: str, documents: list[str], megabytes: int, target: int) -> None:
    """Learn from documents spread evenly over the list, and check both sides on others."""
    step = max(sum(len(text.encode()) for text in documents) / (megabytes * MB), 1.01)
    chosen = {int(n * step) for n in range(int(len(documents) / step))}
    texts = [documents[n] for n in sorted(chosen)]
    unseen = [text for n, text in enumerate(documents) if n not in chosen][::20]
    base = converted(tokcore.load("llama-3"))
    assert base
    theirs = _timed(lambda: baseline(base.native, texts, MERGES), unseen)
    ours = _timed(
        lambda: tokcore.extend(base, corpus=texts, learn=MERGES, eval=["a"]).tokenizer.native,
        unseen,
    )
    print(
        f"{name}, {sum(len(text.encode()) for text in texts) / MB:.1f} MB: {ours[0]:.1f} s against "
        f"{theirs[0]:.1f} s, {theirs[0] / ours[0]:.1f}x (target {target}x; by processor time "
        f"{theirs[1] / ours[1]:.1f}x). Unseen text takes {ours[2] / theirs[2] - 1:+.2%} tokens.",
        flush=True,
    )


def peak_memory(large: Path) -> None:
    with TemporaryDirectory() as folder, large.open("rb") as source:
        with (path := Path(folder, "corpus.txt")).open("wb") as copy:
            for _ in range(500):  # a little at a time, since a child starts at its parent's peak
                copy.write(source.read(MB) + source.readline())
        for command in (("extend", "--learn", "8000"), ("train", "--size", "32000")):
            done = run(*TOKCORE, *command, "-t", "llama-3", path)
            print(f"{' '.join(command)}, 500 MB: {done.seconds:.0f} s, {done.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as benchmarks.corpus_data writes it")
    parser.add_argument("--flores", type=Path, required=True)
    parser.add_argument("--no-memory", action="store_true", help="skip the runs on 500 MB")
    args = parser.parse_args()
    if not args.no_memory:
        peak_memory(args.folder / "large-2000.txt")
    with (args.folder / "code.jsonl").open("rb") as file:
        speed("Code", [json.loads(line)["text"] for line in file], 20, 3)
    speed("FLORES", list(pd.read_parquet(args.flores)["text"]), 10, 2)


if __name__ == "__main__":
    main()
