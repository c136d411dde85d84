"""From batches and tokenizers to counts."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.counting.apart import Apart
from tokcore.counting.cut import Cutter, Part
from tokcore.counting.encoder import Mismatch
from tokcore.counting.passes import Pass, next_pass
from tokcore.counting.results import Count, Failure, Progress
from tokcore.counting.tally import Counted, Sizes, Tally
from tokcore.counting.workers import Job, StartWorkers, Threads, Workers
from tokcore.errors import TokcoreError
from tokcore.loading import as_tokenizer
from tokcore.memory import keep_within, release
from tokcore.reading import Batch, Corpus

EngineChoice = Literal["auto", "reference"]

LONG_PIECE = 1_000_000  # bytes without a cut that are worth a note
_TICK = 0.1  # seconds between reports of progress


def count(
    batches: Iterable[Batch],
    tokenizers: Sequence[Tokenizer],
    *,
    add_special: bool = False,
    parse_special: bool = True,
    engine: EngineChoice = "auto",
    ray: str | None = None,
    apart: bool = False,
    rows: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> list[Count | Failure]:
    """Return a result for each tokenizer. `batches` must be able to start again.

    `progress` is called in this thread, several times a second. To cancel, raise from it.
    With `apart`, a child process does the encoding. With `rows`, each document's figures are kept.
    """
    if engine not in get_args(EngineChoice):
        raise TokcoreError(f"There is no engine {engine!r}. Choose auto or reference.")
    loaded = list(map(as_tokenizer, tokenizers))
    results: dict[Tokenizer, Count | Failure] = {}
    mismatches: dict[Tokenizer, Mismatch] = {}
    with ExitStack() as stack:
        stack.callback(release)
        cluster = None if ray is None else stack.enter_context(_cluster(ray))
        run = _Run(batches, cluster, add_special, parse_special, rows, progress or (lambda _: None))
        while waiting := [t for t in dict.fromkeys(loaded) if t not in results]:
            again = [tokenizer for tokenizer in waiting if tokenizer in mismatches]
            planned = next_pass(again or waiting, engine == "auto" and not again, apart)
            for tokenizer, found in run.once(planned, sparing=engine == "reference").items():
                if isinstance(found, Mismatch):
                    mismatches[tokenizer] = found
                else:
                    results[tokenizer] = found
    for tokenizer, mismatch in mismatches.items():
        if isinstance(result := results[tokenizer], Count):
            result.notes.append(
                f"The {mismatch} engine did not give the reference library's ids for "
                f"{tokenizer.name}, so it was counted again on the reference."
            )
    return [results[tokenizer] for tokenizer in loaded]


def _cluster(address: str) -> AbstractContextManager[StartWorkers]:
    from tokcore.counting.cluster import connect  # it imports Ray

    return connect(address)


@dataclass
class _Run:
    batches: Iterable[Batch]
    cluster: StartWorkers | None
    add_special: bool
    parse_special: bool
    rows: bool
    progress: Callable[[Progress], None]
    passes: int = 0
    reported: float = 0

    def once(self, planned: Pass, sparing: bool) -> dict[Tokenizer, Count | Failure | Mismatch]:
        """Read the text once. With `sparing`, only very long documents are cut."""
        self.passes += 1
        tokenizers = planned.tokenizers
        cutter = Cutter(tokenizers, sparing)
        sizes = Sizes()
        tallies = {t: Tally(t, self.add_special, self.rows) for t in tokenizers}
        faults: dict[Tokenizer, Count | Failure | Mismatch] = {}
        waiting: deque[Part] = deque()
        longest = (LONG_PIECE, "")

        def read() -> Iterator[Part]:
            for part in cutter.parts(self.batches):
                self._report(sizes)
                if part:
                    yield part

        def collect(workers: Workers) -> None:
            while (done := workers.next(_TICK)) is None:
                self._report(sizes)
            part, groups = waiting.popleft(), list(cutter.groups)
            sizes.add(part, done.sizes)
            for tokenizer, outcome in zip(tokenizers, done.outcomes, strict=True):
                if tokenizer in faults:
                    continue
                if isinstance(outcome, Counted):
                    tallies[tokenizer].add(part, done.sizes, outcome, groups)
                elif isinstance(outcome, Mismatch):
                    faults[tokenizer] = outcome
                else:
                    faults[tokenizer] = Failure(tokenizer.name, str(outcome))
            self._report(sizes)

        start = self.cluster or (Apart if planned.apart else Threads)
        with closing(start(tokenizers, self.parse_special)) as workers:
            for part in read():
                keep_within()
                expected = self._expected(cutter.bytes_read) if planned.fast else 0
                workers.submit(Job(part.texts, part.resumed, part.groups, part.previous, expected))
                waiting.append(part)
                lengths = np.diff(part.texts.offsets)
                longest = max(longest, (int(lengths.max()), part.files[lengths.argmax()]))
                if len(waiting) >= workers.capacity:
                    collect(workers)
                if len(faults) == len(tokenizers):
                    return faults
            while waiting:
                collect(workers)
        self.reported = 0
        self._report(sizes)
        notes = [_uncut_note(*longest, tokenizers)] if longest[1] else []
        return faults | {
            tokenizer: tally.count(sizes, list(cutter.groups), notes.copy())
            for tokenizer, tally in tallies.items()
            if tokenizer not in faults
        }

    def _expected(self, bytes_read: int) -> int:
        """Return the likely size of the whole text. It is never less than what has been read."""
        share = self.batches.share_read if isinstance(self.batches, Corpus) else 0
        return int(bytes_read / (share or 1))

    def _report(self, sizes: Sizes) -> None:
        if time.monotonic() - self.reported >= _TICK:
            self.reported = time.monotonic()
            total = sizes.total
            self.progress(Progress(total.documents, total.bytes, self.passes))


def _uncut_note(size: int, file: str, tokenizers: list[Tokenizer]) -> str:
    names = ", ".join(tokenizer.name for tokenizer in tokenizers)
    return (
        f"{size / 1e6:,.1f} MB of {file} has no place where a cut is known to leave the ids of "
        f"{names} unchanged, so it was encoded in one piece. The count is exact, but takes more "
        "memory."
    )
