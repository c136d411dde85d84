"""The map in a child process of low priority, for a server that has other visitors to answer.

Starting an engine holds the GIL for up to a second, and its memory is hard to get back.
Run as a module, this file is the child.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import IO

from tokcore import child
from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.workers import Done, Job, Threads, cores


def _send(value: object, pipe: IO[bytes] | None) -> None:
    assert pipe
    pickle.dump(value, pipe)
    pipe.flush()


class Apart:
    capacity = Threads.capacity + 1

    def __init__(
        self, tokenizers: Sequence[Tokenizer], parse_special: bool, fast: Sequence[bool]
    ) -> None:
        self._child = child.start(__name__)
        # Pipes block, and the caller must stay free to report progress and to cancel.
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._replies: deque[Future[Done]] = deque()
        self._sender.submit(_send, (parse_special, fast), self._child.stdin)
        for tokenizer in tokenizers:
            self._sender.submit(_send, tokenizer, self._child.stdin)

    def submit(self, job: Job) -> None:
        assert self._child.stdout
        self._sender.submit(_send, job, self._child.stdin)
        self._replies.append(self._receiver.submit(pickle.load, self._child.stdout))

    def next(self, timeout: float | None) -> Done | None:
        if wait([self._replies[0]], timeout).not_done:
            return None
        try:
            return self._replies.popleft().result()
        except (EOFError, pickle.UnpicklingError):
            raise TokcoreError(
                "Counting stopped, most likely for want of memory. Try fewer tokenizers at a time."
            ) from None

    def close(self) -> None:
        self._child.kill()
        for threads in (self._sender, self._receiver):
            threads.shutdown(cancel_futures=True)
        with suppress(OSError), self._child:  # closes the pipes, and waits
            pass


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    with suppress(OSError, AttributeError):  # only Linux has both
        os.nice(10)
        Path("/proc/self/oom_score_adj").write_text("1000")  # rather this than the server
    parse_special, fast = pickle.load(requests)
    tokenizers = [pickle.load(requests) for _ in fast]
    workers, replier = Threads(tokenizers, parse_special, fast, cores()), ThreadPoolExecutor(1)
    while True:  # until the parent kills it, or its pipe closes
        workers.submit(pickle.load(requests))
        reply = replier.submit(lambda: _send(workers.next(None), replies))
        reply.add_done_callback(lambda done: done.exception() and os._exit(1))


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
