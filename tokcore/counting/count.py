"""From batches and tokenizers to counts."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, get_args

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.backends.traits import ByWords
from tokcore.counting.cut import Cutter, Part
from tokcore.counting.encoder import Mismatch
from tokcore.counting.results import Count, Failure, Progress
from tokcore.counting.tally import Counted, Sizes, Tally
from tokcore.counting.workers import Job, StartWorkers, Threads, Workers, cores
from tokcore.errors import TokcoreError
from tokcore.loading import as_tokenizer
from tokcore.memory import release
from tokcore.ragged import from_strings
from tokcore.reading import Batch
from tokcore.text import clean

EngineChoice = Literal["auto", "reference"]

# Bytes of text that the reference counts in about the time that an engine takes to start.
SMALL, SMALL_BY_WORDS = 3_000_000, 200_000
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
    progress: Callable[[Progress], None] | None = None,
) -> list[Count | Failure]:
    """A result for each tokenizer. `batches` must be able to start again.

    `progress` is called in this thread, several times a second. To cancel, raise from it.
    With `apart`, a child process does the encoding.
    """
    if engine not in get_args(EngineChoice):
        raise TokcoreError(f"There is no engine {engine!r}. Choose auto or reference.")
    backends = list(map(as_tokenizer, tokenizers))
    results: dict[Tokenizer, Count | Failure] = {}
    with ExitStack() as stack:
        stack.callback(release)
        start = stack.enter_context(_workers(ray, apart))
        run = _Run(batches, start, add_special, parse_special, progress or (lambda _: None))
        # One that cannot be cut at a space gets its own pass, or it would stop the others' cuts.
        distinct = list(dict.fromkeys(backends))
        sure = [backend for backend in distinct if "space" in backend.cuts.known]
        for chosen in [sure, *([backend] for backend in distinct if backend not in sure)]:
            found = run.once(chosen, engine == "auto")
            results |= {b: each for b, each in found.items() if not isinstance(each, Mismatch)}
            again = [backend for backend in chosen if backend not in results]
            for backend, result in run.once(again, False).items():
                assert not isinstance(result, Mismatch)
                results[backend] = result
                if isinstance(result, Count):
                    result.notes.append(
                        f"The {found[backend]} engine did not give the reference library's ids "
                        f"for {backend.name}, so it was counted again on the reference."
                    )
    return [results[backend] for backend in backends]


def count_text(
    text: str,
    tokenizers: Sequence[Tokenizer],
    *,
    add_special: bool = False,
    parse_special: bool = True,
) -> list[int]:
    """`len(tokenizer.encode(text))` for each tokenizer, in little more memory than the text."""
    if not text:
        return [len(tokenizer.encode("", add_special)) for tokenizer in tokenizers]
    totals = []
    batches = _OneText(text)
    for result in count(batches, tokenizers, add_special=add_special, parse_special=parse_special):
        if isinstance(result, Failure):
            raise TokcoreError(result.message)
        totals.append(result.total.tokens)
    return totals


@dataclass
class _OneText:
    text: str

    def __iter__(self) -> Iterator[Batch]:
        step = 500_000
        for start in range(0, len(self.text), step):
            texts = from_strings([clean(self.text[start : start + step])[0]])
            continues = start + step < len(self.text)
            yield Batch(texts, from_strings([""]), "the text", np.zeros(1, np.int64), continues)


def _workers(ray: str | None, apart: bool) -> AbstractContextManager[StartWorkers]:
    if apart:
        from tokcore.counting.apart import Apart

        return nullcontext(Apart)
    if ray is None:
        return nullcontext(
            lambda tokenizers, parse, fast: Threads(tokenizers, parse, fast, cores())
        )
    from tokcore.counting.cluster import connect

    return connect(ray)


@dataclass
class _Run:
    batches: Iterable[Batch]
    start: StartWorkers
    add_special: bool
    parse_special: bool
    progress: Callable[[Progress], None]
    passes: int = 0
    reported: float = 0

    def once(
        self, tokenizers: list[Tokenizer], fast: bool
    ) -> dict[Tokenizer, Count | Failure | Mismatch]:
        """Read the text once for these tokenizers."""
        if not tokenizers:
            return {}
        self.passes += 1
        cutter = Cutter(tokenizers, sparing=not fast)
        sizes = Sizes()
        tallies = {tokenizer: Tally(tokenizer, self.add_special) for tokenizer in tokenizers}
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

        parts = read()
        if first := list(islice(parts, 2)):  # enough to tell whether the input is small
            worthwhile = [fast and cutter.bytes_read >= _small(t) for t in tokenizers]
            with closing(self.start(tokenizers, self.parse_special, worthwhile)) as workers:
                for part in chain(first, parts):
                    workers.submit(Job(part.texts, part.resumed, part.groups, part.previous))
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

    def _report(self, sizes: Sizes) -> None:
        if time.monotonic() - self.reported >= _TICK:
            self.reported = time.monotonic()
            total = sizes.total
            self.progress(Progress(total.documents, total.bytes, self.passes))


def _small(tokenizer: Tokenizer) -> int:
    return SMALL_BY_WORDS if isinstance(tokenizer.traits.shortcut, ByWords) else SMALL


def _uncut_note(size: int, file: str, tokenizers: list[Tokenizer]) -> str:
    names = ", ".join(tokenizer.name for tokenizer in tokenizers)
    return (
        f"{size / 1e6:,.1f} MB of {file} has no place where a cut is known to leave the ids of "
        f"{names} unchanged, so it was encoded in one piece. The count is exact, but takes more "
        "memory."
    )
