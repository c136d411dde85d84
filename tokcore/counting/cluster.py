"""The map on a Ray cluster. Workers get text and tokenizers from here, so share no disk."""

import logging
import os
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.counting.workers import Done, Job, StartWorkers, Threads, cores
from tokcore.errors import TokcoreError, library_errors

try:
    import ray
except ImportError:
    raise TokcoreError("Counting on a cluster needs Ray. Install it: pip install ray") from None

RETRIES = 5  # of a part whose worker died


@contextmanager
def connect(address: str) -> Iterator[StartWorkers]:
    """`local` starts a cluster for this run. A caller that is connected to Ray stays so."""
    with ExitStack() as stack:
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            advice = "Check the address, and that the cluster runs this version of Ray and Python."
            with library_errors(f"Ray cannot be used at {address}", advice):
                if address == "local":
                    _start_local(stack)
                else:
                    _check_reachable(address)
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        yield Cluster


def _start_local(stack: ExitStack) -> None:
    """A cluster that listens on loopback and contacts no other host."""
    # With clusters off, Ray takes the loopback address instead of finding its route to 8.8.8.8.
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    stack.enter_context(patch.dict(os.environ, settings))
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # Even with the dashboard and usage statistics off, this server asks clouds' metadata hosts
    # where it is running. Ray has no setting that leaves it out.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(
            "local",
            num_cpus=cores(),
            num_gpus=0,
            resources={"TPU": 0},  # finding out a TPU's type also asks a metadata host
            object_store_memory=100_000_000 + 20_000_000 * cores(),
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _check_reachable(address: str) -> None:
    """Ray itself would retry for many minutes."""
    if address == "auto":
        return
    parts = urlsplit(address if "://" in address else f"//{address}")
    if not (parts.hostname and parts.port):
        raise ValueError("an address is local, auto, HOST:PORT or ray://HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), limits.NETWORK_SECONDS.value).close()


class Worker:
    """Holds only caches, so one that is started again carries on as if nothing had happened."""

    def __init__(self, parse_special: bool) -> None:
        self._parse_special = parse_special
        self._threads: Threads | None = None

    def count(self, stored: list[Any], job: Job) -> Done | None:
        """The tokenizers come in a list, so that Ray does not fetch them for every part."""
        if self._threads is None:
            self._threads = Threads(ray.get(stored), self._parse_special, 1)
        self._threads.submit(job)
        return self._threads.next(None)


class Cluster:
    """Up to a worker for each of the cluster's processors. A part goes to the least busy."""

    def __init__(self, tokenizers: Sequence[Tokenizer], parse_special: bool) -> None:
        self._size = _processors()
        self.capacity = 2 * self._size
        self._remote = _remote(Worker)
        self._stored = [ray.put(tokenizer) for tokenizer in tokenizers]
        self._parse_special = parse_special
        self._workers: list[Any] = []
        self._jobs: deque[tuple[Any, Any]] = deque()

    def submit(self, job: Job) -> None:
        if len(self._workers) < self._size:
            self._workers.append(self._remote.remote(self._parse_special))
        busy = [worker for worker, _ in self._jobs]
        worker = min(self._workers, key=busy.count)
        with _failures():
            self._jobs.append((worker, worker.count.remote(self._stored, job)))

    def next(self, timeout: float | None) -> Done | None:
        with _failures():
            if not ray.wait([self._jobs[0][1]], timeout=timeout)[0]:
                return None
            done: Done = ray.get(self._jobs.popleft()[1])
        return done

    def close(self) -> None:
        for worker in self._workers:
            ray.kill(worker)


@contextmanager
def actors(worker: type, *arguments: object) -> Iterator[tuple[Callable[..., Future[Any]], int]]:
    """Yield a function that calls `work` on each worker in turn, and how many calls to keep going.

    A worker is made from `arguments` when it gets its first call.
    """
    stored, size, turns = list(map(ray.put, arguments)), _processors(), count()
    workers: list[Any] = []

    def submit(*job: object) -> Future[Any]:
        if len(workers) < size:
            workers.append(_remote(worker).remote(*stored))
        future: Future[Any] = workers[next(turns) % size].work.remote(*job).future()
        return future

    try:
        with _failures():
            yield submit, 2 * size
    finally:
        for started in workers:
            ray.kill(started)


def _processors() -> int:
    return max(1, int(ray.cluster_resources().get("CPU", 0)))


def _remote(worker: type) -> Any:
    # A worker reserves no processor, since one that never got it would stall the run.
    options = {"num_cpus": 0, "max_restarts": -1, "max_task_retries": RETRIES}
    return ray.remote(worker).options(scheduling_strategy="SPREAD", **options)


def _failures() -> AbstractContextManager[None]:
    return library_errors(
        "The Ray cluster could not count a part",
        "Check that every node has this version of tokcore and enough memory.",
    )
