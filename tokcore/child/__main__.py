"""The child's side: it takes on its limits, and hands the parent's requests to a module."""

import json
import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

_PR_SET_PDEATHSIG = 1  # from Linux's prctl.h


def main() -> None:
    # Whatever a library prints goes where standard error goes, and not among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = _requests()
    target, memory_bytes, trusted, background, parent = next(requests)
    _die_with(parent)
    if background:
        with suppress(OSError, AttributeError):  # only Linux has both
            os.nice(10)
            Path("/proc/self/oom_score_adj").write_text("1000")
    by_path = isinstance(target, Path)
    serve = run_path(str(target))["serve"] if by_path else import_module(target).serve
    _confine(memory_bytes, may_write=not by_path)

    def write(data: bytes) -> None:
        replies.write(data)  # in one call, so that any thread may reply
        replies.flush()

    def reply(value: object) -> None:
        write(pickle.dumps(value) if trusted else f"{json.dumps(value)}\n".encode())

    write(b"ready\n")
    serve(requests, reply)


def _requests() -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield pickle.load(sys.stdin.buffer)


def _die_with(parent: int) -> None:
    """Arrange to end when the parent does. On Windows, that waits for the work in hand."""

    def end_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)

    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        end_if_orphaned()
    elif sys.platform != "win32":
        signal.signal(signal.SIGALRM, end_if_orphaned)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)


def _confine(memory_bytes: int | None, may_write: bool) -> None:
    """Set the system's limits. Windows has none, and macOS does not keep the one on memory."""
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_CORE: 0}  # a core dump would put a visitor's text on disk
    if not may_write:
        limits[resource.RLIMIT_FSIZE] = 0
    if memory_bytes and sys.platform == "linux":
        limits[resource.RLIMIT_DATA] = memory_bytes
    for kind, most in limits.items():
        with suppress(ValueError):  # the system's own limit is lower already
            resource.setrlimit(kind, (most, most))


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        os._exit(1)  # a normal exit would wait for the module's threads
    os._exit(0)
