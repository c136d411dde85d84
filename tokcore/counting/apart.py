"""The map in a child process of low priority, for a server that has other visitors to answer.

Starting an engine holds the GIL for up to a second, and its memory is hard to get back.
"""

import threading
from collections.abc import Iterator, Sequence
from queue import SimpleQueue
from typing import Any

from tokcore.backends.base import Tokenizer
from tokcore.child import Child, ChildEndedError, Reply
from tokcore.counting.workers import Done, Job, Threads
from tokcore.errors import TokcoreError


class Apart:
    capacity = Threads.capacity + 1

    def __init__(self, tokenizers: Sequence[Tokenizer], parse_special: bool) -> None:
        self._child = Child(__name__, trusted=True, background=True)
        self._child.send((parse_special, len(tokenizers)))
        for tokenizer in tokenizers:  # one by one, since each is large
            self._child.send(tokenizer)

    def submit(self, job: Job) -> None:
        self._child.send(job)

    def next(self, timeout: float | None) -> Done | None:
        try:
            done: Done = self._child.receive(timeout)
        except TimeoutError:
            return None
        except ChildEndedError as ended:
            raise TokcoreError(
                "Counting stopped, most likely for want of memory. Try fewer tokenizers at a time."
            ) from ended
        return done

    def close(self) -> None:
        self._child.stop()


def serve(requests: Iterator[Any], reply: Reply) -> None:
    """In the child, reply to each job in turn, while another thread takes in the next ones."""
    parse_special, count = next(requests)
    tokenizers = [next(requests) for _ in range(count)]
    workers = Threads(tokenizers, parse_special)
    submitted = SimpleQueue[bool]()

    def submit_all() -> None:
        try:
            for job in requests:
                workers.submit(job)
                submitted.put(True)
        finally:
            submitted.put(False)

    threading.Thread(target=submit_all).start()
    while submitted.get():
        reply(workers.next(None))
