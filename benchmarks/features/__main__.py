"""Print the table in docs/performance.md: python -m benchmarks.features [FEATURE...]"""

import gc
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import inputs, pages, scripts
from benchmarks.features.cases import cases
from benchmarks.features.inputs import GPT2, LARGE, SMALL, USUAL, Size
from benchmarks.harness import TOKCORE, chromium, running, seconds

SCRIPT = (sys.executable, "-m", scripts.__name__)
FRONTS = ("Python", "Command", "Page")


def timed(work: Callable[[], object]) -> float:
    """After one run to warm up: the median of five, or fewer of what is slow."""
    gc.collect()
    gc.freeze()  # or each side would pay for sweeping what the other has loaded
    first = seconds(work, 1)
    return seconds(work, 5 if first < 1.5 else 3 if first < 4 else 1)


def process(command: Sequence[str]) -> float:
    def run() -> None:
        done = subprocess.run(command, capture_output=True)
        # `diff` exits with 1 where they differ, and so does Python after a crash.
        if done.returncode > ("diff" in command) or not done.stdout:
            raise SystemExit(done.stderr.decode())

    return timed(run)


def shown(time: float) -> str:
    return f"{time:.2f} s" if time >= 1 else f"{time * 1000:.{int(time < 0.01)}f} ms"


def cell(ours: float, script: float) -> str:
    return f"{shown(ours)}, {script / ours:.1f}×"


def on_pages(folders: Mapping[Size, Path]) -> list[dict[str, float]]:
    with chromium() as browser:
        cold, switches = pages.start_and_switches(browser)
        print(f"A cold server's first tokens: {shown(cold)}")
        print("A warm switch to", ", ".join(f"{to}: {shown(t)}" for to, t in switches.items()))
        times = []
        for size in (SMALL, LARGE):
            with running() as (url, *_):  # afresh, or "load" would find its tokenizer in the cache
                times.append(dict(pages.features(browser, url, folders[size], size)))
        return times


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help="default: all")
    parser.add_argument("--no-pages", action="store_true", help="leave out the browser")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, size.name) for size in (SMALL, USUAL, LARGE)}
        for size, folder in folders.items():
            inputs.write(folder, size)
        page_times = [{}, {}] if args.no_pages else on_pages(folders)
        count = process((*TOKCORE, "count", "-t", GPT2, "Hello"))
        auto = process((*SCRIPT, "count_with_auto", GPT2))
        print(f"`tokcore count` with GPT-2, against AutoTokenizer: {cell(count, auto)}\n")

        small, usual, large = (cases(folder, size) for size, folder in folders.items())
        sized = [f"{front}, {size}" for front in FRONTS for size in ("small", "large")]
        print(f"| Feature | {' | '.join(sized)} | Growth |\n{'|---' * 8}|")
        for name in small:
            if args.features and name.split(",")[0] not in args.features:
                continue
            both = small[name], large[name]
            calls = [timed(case.python) for case in both]
            theirs = [timed(partial(getattr(scripts, c.script[0]), *c.script[1:])) for c in both]
            commands = [process((*TOKCORE, *case.command)) for case in both]
            processes = [process((*SCRIPT, *case.script)) for case in both]
            row = [name, *map(cell, calls, theirs), *map(cell, commands, processes)]
            for times, script in zip(page_times, processes, strict=True):
                row.append(cell(times[name], script) if name in times else "-")
            print(f"| {' | '.join(row)} | {calls[1] / timed(usual[name].python):.0f} |", flush=True)


main()
