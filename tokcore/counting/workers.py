"""The map: measuring a part once, and encoding it with every tokenizer."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol

from tokcore.backends.base import Tokenizer
from tokcore.counting.encoder import Encoder, Mismatch
from tokcore.counting.measure import measure
from tokcore.counting.reference import Reference
from tokcore.counting.tally import Counted
from tokcore.errors import TokcoreError
from tokcore.ragged import Integers, Mask, Texts

Outcome = Counted | Mismatch | TokcoreError


class Job(NamedTuple):
    """What a worker needs of a `Part`."""

    texts: Texts
    resumed: Mask
    groups: Integers
    previous: int
    expected: int  # bytes in the whole corpus, which say whether an engine is worth starting


class Done(NamedTuple):
    sizes: Integers
    outcomes: list[Outcome]  # for each tokenizer


class Workers(Protocol):
    capacity: int  # how many jobs should be under way

    def submit(self, job: Job) -> None: ...

    def next(self, timeout: float | None) -> Done | None:
        """The oldest job's result, or None if it takes longer."""

    def close(self) -> None: ...


# From tokenizers, and whether to parse special tokens.
StartWorkers = Callable[[Sequence[Tokenizer], bool], Workers]


def cores() -> int:
    try:
        return len(os.sched_getaffinity(0))
    except AttributeError:  # only Linux has it
        return os.cpu_count() or 1


class _Lane:
    """A tokenizer's own thread, so that its engine needs no lock."""

    def __init__(self, reference: Reference) -> None:
        self.thread = ThreadPoolExecutor(1, "tokcore-count")
        self._encoder = self.thread.submit(Encoder, reference)
        self._fault: Mismatch | TokcoreError | None = None

    def count(self, job: Job) -> Outcome:
        if self._fault:
            return self._fault
        try:
            encoder = self._encoder.result()
            encoder.expect(job.expected)
            return Counted.of(encoder.encode(job.texts, job.resumed), job.groups)
        except (Mismatch, TokcoreError) as fault:
            self._fault = type(fault)(*fault.args)  # without the traceback, which holds the engine
            return self._fault


class Threads:
    """Workers in this process. The caller's thread measures while the lanes encode."""

    capacity = 3

    def __init__(
        self, tokenizers: Sequence[Tokenizer], parse_special: bool, threads: int | None = None
    ) -> None:
        each = math.ceil((threads or cores()) / len(tokenizers))
        self._stop = threading.Event()
        references = [Reference(t, parse_special, each, self._stop) for t in tokenizers]
        self._lanes = list(map(_Lane, references))
        self._jobs: list[tuple[Integers, list[Future[Outcome]]]] = []

    def submit(self, job: Job) -> None:
        sizes = measure(job.texts, job.resumed, job.previous)
        self._jobs.append((sizes, [lane.thread.submit(lane.count, job) for lane in self._lanes]))

    def next(self, timeout: float | None) -> Done | None:
        if wait(self._jobs[0][1], timeout).not_done:
            return None
        sizes, futures = self._jobs.pop(0)
        return Done(sizes, [future.result() for future in futures])

    def close(self) -> None:
        self._stop.set()
        for lane in self._lanes:
            lane.thread.shutdown(cancel_futures=True)
        self._lanes, self._jobs = [], []
