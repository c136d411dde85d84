"""The one way to count many conversations, for `audit`, `stats` and `count_chats`.

Each lot of rows goes to a thread, which mostly waits for a template's process of its own, or to a
worker on a Ray cluster.
"""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import orjson

from tokcore import memory, row_keys
from tokcore.backends.base import Tokenizer
from tokcore.counting.encoder import Mismatch, break_even
from tokcore.counting.passes import next_pass
from tokcore.counting.results import Failure, Progress
from tokcore.counting.workers import cores
from tokcore.errors import LimitError, TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.chat.conversation import json_copy
from tokcore.operations.chat.examples import split_conversations
from tokcore.operations.chat.figures import Figures
from tokcore.operations.chat.measure import ExampleSettings, FormatError, Measurer, RowLimitError
from tokcore.operations.chat.one_conversation import context_window_of
from tokcore.operations.chat.totals import LIST, ChatCounts, place
from tokcore.ragged import from_bytes
from tokcore.reading import Batch, Corpus
from tokcore.reading.groups import one_group
from tokcore.result import as_json
from tokcore.wording import about

_LOT = 1_000  # rows
_THREADS = 4  # at most: Python's own share of the work would keep more waiting
_OBJECTS = 100_000  # new ones, before the garbage collector runs
_TICK = 0.1  # seconds between reports of progress

_Outcome = Figures | TokcoreError | Mismatch
# Takes rows, and the bytes of text that each tokenizer may expect; None for one that has failed.
_Submit = Callable[[list[str], list[float | None]], Future[list[_Outcome | None]]]


@dataclass
class ListedRows:
    """Conversations that are objects or JSON text, as a corpus would give them."""

    items: Sequence[object]

    def __iter__(self) -> Iterator[Batch]:
        for start in range(0, len(self.items), _LOT):
            rows = list(map(_as_json, self.items[start : start + _LOT]))
            lines = np.arange(len(rows)) + start + 1
            yield Batch(from_bytes(rows), one_group(LIST, len(rows)), LIST, lines)


def _as_json(item: object) -> bytes:
    try:
        if isinstance(item, str | bytes):
            (item, *others) = split_conversations(item)
            if others:
                raise TokcoreError("This is several conversations. Give each on its own.")
        try:
            return orjson.dumps(item)
        except TypeError:
            return as_json(json_copy(item)[0]).encode()
    except TokcoreError as error:
        return orjson.dumps({row_keys.MALFORMED: str(error)})


def count_chats(
    tokenizer: TokenizerLike,
    conversations: Iterable[object],
    *,
    template: str | None = None,
    variables: Mapping[str, object] | None = None,
    context_window: int | None = None,
) -> ChatCounts:
    """Return lengths, the share trained on, and how many conversations raise each warning."""
    if isinstance(conversations, str | bytes | Mapping | os.PathLike):
        raise TokcoreError("Pass a list of conversations. For files, use tokcore.stats.")
    rows, settings = ListedRows(list(conversations)), (template, variables, context_window)
    (counts,) = count_examples(rows, [as_tokenizer(tokenizer)], *settings)
    if isinstance(counts, Failure):
        raise TokcoreError(counts.message)
    return counts


def count_examples(
    batches: Iterable[Batch],
    tokenizers: Sequence[Tokenizer],
    template: str | None = None,
    variables: Mapping[str, object] | None = None,
    window: int | None = None,
    *,
    fast: bool = True,
    ray: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[ChatCounts | Failure]:
    """Return each tokenizer's counts, from one pass. One with no format for the rows fails alone.

    Without `fast`, no engine is used. To cancel, raise from `progress`.
    """
    given = json_copy(variables or {})[0]
    settings = [ExampleSettings(template, given, context_window_of(t, window)) for t in tokenizers]
    workers = (
        _on_threads(tokenizers, settings) if ray is None else _on_ray(tokenizers, settings, ray)
    )
    run = _Collector(tokenizers, settings, progress or (lambda _: None))
    size = batches.size if isinstance(batches, Corpus) else 0
    with workers as (submit, capacity):
        mismatch = run.over(batches, submit, capacity, size if fast else None)
    memory.release()
    if mismatch is None:
        return run.results
    # Only a sample of an engine's ids is checked, so none of those so far can be trusted.
    again = count_examples(
        batches, tokenizers, template, variables, window, fast=False, ray=ray, progress=progress
    )
    for counts in again:
        if isinstance(counts, ChatCounts):
            counts.remarks[f"The {mismatch} engine gave other ids, so the reference counted."] = (
                None
            )
    return again


class _Collector:
    """Hands out the lots, and collects their figures in order."""

    def __init__(
        self,
        tokenizers: Sequence[Tokenizer],
        settings: Sequence[ExampleSettings],
        progress: Callable[[Progress], None],
    ) -> None:
        self._tokenizers, self._progress = tokenizers, progress
        infos = (tokenizer.info for tokenizer in tokenizers)
        self.results: list[ChatCounts | Failure] = list(map(ChatCounts, infos, settings))
        self._done = Progress(0, 0)
        self._mismatch: Mismatch | None = None
        self._has_room: dict[Tokenizer, bool] = {}  # for its engine

    def over(
        self, batches: Iterable[Batch], submit: _Submit, capacity: int, size: int | None
    ) -> Mismatch | None:
        """Count the batches, unless an engine fails. With a `size` of None, none starts."""
        waiting: deque[tuple[Batch, Future[list[_Outcome | None]]]] = deque()
        read = 0
        for batch in batches:
            read += batch.texts.nbytes
            for start in range(0, len(batch.texts), _LOT):
                some = slice(start, start + _LOT)
                parts = batch.texts[some], batch.groups[some], batch.lines[some]
                lot = replace(batch, texts=parts[0], groups=parts[1], lines=parts[2])
                expected = self._expected(0 if size is None else max(size, read))
                waiting.append((lot, submit(lot.texts.to_pylist(), expected)))
                if len(waiting) >= capacity:
                    self._collect(*waiting.popleft())
            if self._mismatch or all(isinstance(result, Failure) for result in self.results):
                break
        while waiting:
            self._collect(*waiting.popleft())
        return self._mismatch

    def _expected(self, size: float) -> list[float | None]:
        """Return the size for each tokenizer, or 0 if its engine would not fit in memory."""
        for tokenizer in self._tokenizers:
            if tokenizer not in self._has_room and size >= break_even(tokenizer):
                starting = [t for t, fits in self._has_room.items() if fits] + [tokenizer]
                planned = next_pass(starting, fast=True, apart=False)
                self._has_room[tokenizer] = planned.fast and len(planned.tokenizers) == len(
                    starting
                )
        return [
            None if isinstance(result, Failure) else size if self._has_room.get(tokenizer) else 0
            for tokenizer, result in zip(self._tokenizers, self.results, strict=True)
        ]

    def _collect(self, lot: Batch, future: Future[list[_Outcome | None]]) -> None:
        while wait([future], _TICK).not_done:
            self._progress(self._done)
        for n, (counts, outcome) in enumerate(zip(self.results, future.result(), strict=True)):
            if isinstance(outcome, Mismatch):
                self._mismatch = outcome
            if isinstance(outcome, RowLimitError):
                message, index = outcome.args
                raise LimitError(f"{place(lot.file, lot.lines[index])}: {message}")
            if isinstance(counts, ChatCounts) and isinstance(outcome, Figures):
                counts.add(lot, outcome)
            elif isinstance(counts, ChatCounts):
                self.results[n] = Failure(counts.info.name, about(counts.info.name, str(outcome)))
        rows, size = self._done.documents + len(lot.texts), self._done.bytes + lot.texts.nbytes
        self._done = Progress(rows, size)
        self._progress(self._done)
        memory.keep_within()


class _LotWorker:
    """Measures a lot with each tokenizer. It holds only caches, so it can be started again."""

    def __init__(
        self, tokenizers: Sequence[Tokenizer], settings: Sequence[ExampleSettings], threads: int
    ) -> None:
        self.measurers = [
            Measurer(*pair, threads) for pair in zip(tokenizers, settings, strict=True)
        ]

    def work(self, rows: list[str], sizes: list[float | None]) -> list[_Outcome | None]:
        outcomes: list[_Outcome | None] = []
        for measurer, size in zip(self.measurers, sizes, strict=True):
            try:
                outcomes.append(None if size is None else measurer.measure(rows, size))
            except (FormatError, RowLimitError, Mismatch) as fault:
                outcomes.append(type(fault)(*fault.args))  # without its traceback
        return outcomes


@contextmanager
def _on_threads(
    tokenizers: Sequence[Tokenizer], settings: Sequence[ExampleSettings]
) -> Iterator[tuple[_Submit, int]]:
    """Yield a function that starts a lot, and how many should be under way."""
    worker, threads = _LotWorker(tokenizers, settings, cores()), min(cores() + 1, _THREADS)
    pool = ThreadPoolExecutor(threads, "tokcore-chats")
    # Rows make many objects and no cycles, and looking for those would take a fifth of the time.
    threshold = gc.get_threshold()[0]
    gc.set_threshold(threshold and max(threshold, _OBJECTS))
    try:
        yield lambda rows, sizes: pool.submit(worker.work, rows, sizes), threads + 1
    finally:
        for measurer in worker.measurers:
            measurer.stop.set()
        pool.shutdown(cancel_futures=True)
        gc.set_threshold(threshold)


@contextmanager
def _on_ray(
    tokenizers: Sequence[Tokenizer], settings: Sequence[ExampleSettings], address: str
) -> Iterator[tuple[_Submit, int]]:
    """Yield the same for a Ray cluster, with a worker for each processor."""
    from tokcore.counting import cluster

    with cluster.connect(address), cluster.actors(_LotWorker, tokenizers, settings, 1) as pool:
        yield pool
