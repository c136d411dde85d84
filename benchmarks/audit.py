"""An audit against batched `apply_chat_template`, and its memory on a large set.

Run it as `python -m benchmarks.audit [TOKENIZER]...`. It exits with 1 if a target is missed.

Each side reads the same file in a process of its own, once its tokenizer is loaded and it has
done a few rows. tokcore's time includes starting its engine; transformers gives only the ids.
"""

import json
import random
import re
import subprocess
import sys
import threading
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TARGET = 2.0
FLAT = 1.25  # the most that the peak may grow with the set


def write_set(path: Path, size: int) -> None:
    """Write conversations of one to three exchanges, from the words of the docs."""
    text = " ".join(page.read_text("utf-8") for page in sorted((ROOT / "docs").glob("*.md")))
    words, chance = re.findall(r"[\w.,']+", text), random.Random(0)

    def message(role: str, most: int) -> dict[str, str]:
        start = chance.randrange(len(words) - most)
        return {"role": role, "content": " ".join(words[start : start + chance.randint(5, most)])}

    with path.open("w", encoding="utf-8") as file:
        for _ in range(size):
            messages = [message("system", 20)] if chance.random() < 0.3 else []
            for _ in range(chance.randint(1, 3)):
                messages += [message("user", 60), message("assistant", 160)]
            file.write(json.dumps({"messages": messages}) + "\n")


def ours(name: str, path: Path, few: Path) -> dict[str, float]:
    import tokcore
    from tokcore import memory

    tokenizer, peak, done = tokcore.load(name), [0], threading.Event()
    tokcore.audit(tokenizer, few)

    def watch() -> None:
        while not done.wait(0.1):
            peak[0] = max(peak[0], memory.used())

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    rows, keep = few.with_name("rows.parquet"), few.with_name("clean.jsonl")
    tokens = tokcore.audit(tokenizer, path, max_length=512, rows=rows, keep=keep).tokens
    done.set()
    return {"seconds": time.perf_counter() - start, "tokens": tokens, "megabytes": peak[0] / 1e6}


def theirs(name: str, path: Path, few: Path) -> dict[str, float]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name)
    for file in (few, path):
        start = time.perf_counter()
        chats = [json.loads(line)["messages"] for line in file.read_bytes().splitlines()]
        ids = tokenizer.apply_chat_template(chats, return_dict=False)
    return {"seconds": time.perf_counter() - start, "tokens": sum(map(len, ids))}  # type: ignore[arg-type]


def apart(side: str, name: str, path: Path, few: Path) -> dict[str, float]:
    call = f"{side}({name!r}, Path({str(path)!r}), Path({str(few)!r}))"
    code = f"from benchmarks.audit import *; print(json.dumps({call}))"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True)
    found: dict[str, float] = json.loads(done.stdout)
    return found


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("tokenizers", nargs="*", default=[MODEL], help="repos or folders")
    parser.add_argument("--size", type=int, default=20_000)
    parser.add_argument("--large", type=int, default=500_000, help="0 leaves memory out")
    args, met = parser.parse_args(), True
    with TemporaryDirectory() as folder:
        few, usual, large = (Path(folder, f"{name}.jsonl") for name in ("few", "usual", "large"))
        write_set(few, 20)
        write_set(usual, args.size)
        peaks = []
        for name in args.tokenizers:
            a, b = (apart(side, name, usual, few) for side in ("ours", "theirs"))
            ratio = b["seconds"] / a["seconds"]
            met &= ratio >= TARGET and a["tokens"] == b["tokens"]
            peaks.append(a["megabytes"])
            print(
                f"{name}: {a['seconds']:.1f} s against {b['seconds']:.1f} s, {ratio:.1f}x "
                f"(target: {TARGET:.0f}x); {a['tokens']:,} tokens against {b['tokens']:,}"
            )
        if args.large:
            write_set(large, args.large)
            found = apart("ours", args.tokenizers[0], large, few)
            met &= found["megabytes"] <= FLAT * peaks[0]
            print(
                f"Peak memory: {peaks[0]:.0f} MB at {args.size:,} conversations, and "
                f"{found['megabytes']:.0f} MB at {args.large:,}, in {found['seconds']:.0f} s"
            )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
