"""The whole of `tokcore stats` against only counting on the reference libraries, and its memory.

    python -m benchmarks.corpus_data FOLDER
    python -m benchmarks.corpus FOLDER --flores flores200-dev.parquet --families MODELS

MODELS holds the folders deepseek_v3, qwen3 and gemma3, each with that model's tokenizer.
Each side runs once, as a fresh process, so both pay for starting and for loading tokenizers.
Only the families and the list of strings are timed in this process, with the tokenizer loaded.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa

import tokcore
from benchmarks.corpus_baseline import CORES, chunks, count, read
from benchmarks.harness import TOKCORE, seconds
from tokcore.backends.base import Tokenizer
from tokcore.backends.traits import Bpe
from tokcore.counting.reference import Reference
from tokcore.counting.words import ROW
from tokcore.loading.catalogue import default_tokenizers
from tokcore.ragged import Texts

PARTS = ("memory", "small", "bpe", "words", "families", "list")
BPE = ("openai-community/gpt2", "o200k_base", "llama-3", "mixtral-8x7b")
WORDS = ("google-bert/bert-base-cased", "FacebookAI/xlm-roberta-base")
# The least speed-up on prose and code, and on FLORES-200.
TARGETS = {BPE: (8, 4), WORDS: (4, 2)}
FAMILY_TARGETS = {"deepseek_v3": 6, "qwen3_5": 6, "gemma3": 3}
LIST_TARGET, LIST_ROWS = 2, 1_000_000
SMALL_MEGABYTES = (0.5, 2, 5, 10, 20, 40)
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


def speed(path: Path, names: tuple[str, ...], target: int, *options: str) -> None:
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


def loaded_speed(
    label: str, tokenizer: Tokenizer, texts: list[str], source: Path | list[str], target: int
) -> None:
    """Time the library on texts in memory. tokcore also reads them, and builds its engine."""
    parts = chunks(texts)
    start = time.perf_counter()
    expected = count(tokenizer, parts)
    middle = time.perf_counter()
    (found,) = tokcore.stats(tokenizer, source).totals
    theirs, ours = middle - start, time.perf_counter() - middle
    if found["tokens"] != expected:
        raise SystemExit(f"{label}: {found['tokens']} tokens, but {expected} expected")
    print(
        f"{label} on {found['engine']}: {theirs / ours:.1f}× (target {target}×); "
        f"{ours:.1f} s against {theirs:.1f} s",
        flush=True,
    )


def family(models: Path, name: str) -> Tokenizer:
    """Return a family's tokenizer. Qwen 3.5's is its pattern on Qwen 3's vocabulary."""
    if name != "qwen3_5":
        return tokcore.load(models / name)
    from tokenizers import Tokenizer as Native
    from transformers.models.qwen3_5.tokenization_qwen3_5 import PRETOKENIZE_REGEX

    spec = json.loads((models / "qwen3/tokenizer.json").read_bytes())
    spec["pre_tokenizer"]["pretokenizers"][0]["pattern"]["Regex"] = PRETOKENIZE_REGEX
    return tokcore.load(Native.from_str(json.dumps(spec)))


def short_strings(prose: Path) -> None:
    lines = (line for text in read(prose) for line in text.splitlines() if line.strip())
    texts = list(islice(lines, LIST_ROWS))
    for name in ("llama-3", BPE[0]):
        label = f"{name}, a list of {len(texts):,} strings"
        loaded_speed(label, tokcore.load(name), texts, texts, LIST_TARGET)


def small_inputs(code: Path) -> None:
    """Print the best of three runs of the default engines against the libraries alone."""
    names = tuple(default_tokenizers())
    for megabytes in SMALL_MEGABYTES:
        with TemporaryDirectory() as folder, code.open("rb") as file:
            path = Path(folder, "part.jsonl")
            path.write_bytes(b"".join(file.readlines(int(megabytes * 1e6))))
            rounds = [
                [stats(path, names, "--engine", engine).seconds for engine in ("auto", "reference")]
                for _ in range(3)
            ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(
            f"the default four on {megabytes} MB: {theirs / ours:.2f}× the reference engine "
            f"(target 1×); {ours:.1f} s against {theirs:.1f} s",
            flush=True,
        )


def floor(path: Path, names: tuple[str, ...]) -> str:
    """Time what the libraries alone must do, on every core, with the text already in memory.

    That is gigatoken for a BPE, and otherwise the library on each distinct word, once.
    """
    from tokcore.counting.bpe import BpeEngine

    texts = Texts(pa.array(read(path), pa.large_string()))
    words = texts.words().distinct.array.to_pylist()
    starting = encoding = 0.0
    for name in names:
        start = time.perf_counter()
        tokenizer = tokcore.load(name)
        reference, shortcut = Reference(tokenizer, threads=CORES), tokenizer.traits.shortcut
        engine = BpeEngine(reference, shortcut) if isinstance(shortcut, Bpe) else None
        starting += time.perf_counter() - start
        if engine:
            encoding += seconds(partial(engine.encode, texts), 1)
        else:
            rows = [" ".join(words[n : n + ROW]) for n in range(0, len(words), ROW)]
            encoding += seconds(partial(count, tokenizer, chunks(rows)), 1)
    return f"the libraries alone: {starting:.1f} s to load and build, {encoding:.1f} s to encode"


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
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--families", type=Path)
    args = parser.parse_args()
    prose, code = args.folder / "prose.jsonl", args.folder / "code.jsonl"
    # First, since a child's peak is never below its parent's size.
    if "memory" in args.only:
        memory(args.folder)
    if "small" in args.only:
        small_inputs(code)
    for part, names in (("bpe", BPE), ("words", WORDS)):
        for path in filter(None, [prose, code, args.flores]) if part in args.only else ():
            is_flores = path == args.flores
            options = ("--group-by", "language", "--parallel", "eng_Latn") if is_flores else ()
            speed(path, names, TARGETS[names][is_flores], *options)
            print(f"  {floor(path, names)}", flush=True)
    if args.families and "families" in args.only:
        texts = read(code)
        for name, target in FAMILY_TARGETS.items():
            loaded_speed(f"{name}, code", family(args.families, name), texts, code, target)
    if "list" in args.only:
        short_strings(prose)


if __name__ == "__main__":
    main()
