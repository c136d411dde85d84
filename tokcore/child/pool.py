"""Children that are kept warm between callers."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakSet

from tokcore.child import Child
from tokcore.errors import LimitError

C = TypeVar("C", bound=Child)

_SPARE = object()  # the key of a child that has served nobody yet

_pools: "WeakSet[Pool[Any]]" = WeakSet()


class _Idle(NamedTuple, Generic[C]):
    key: object
    child: C
    since: float


class Pool(Generic[C]):
    """Lends each child to one caller at a time, and only ever for one key.

    The key stands for what the child holds, such as a template. Up to `at_once` children are lent,
    and the `kept` latest are kept for `idle_seconds`. `work` names what they run, in the plural.
    """

    def __init__(self, work: str, *, at_once: int, kept: int, idle_seconds: float = 120) -> None:
        self._work, self._at_once, self._kept = work, at_once, kept
        self._idle_seconds = idle_seconds
        self._reset()
        _pools.add(self)
        if sys.platform != "win32":
            # A forked process, as in `datasets.map`, must not borrow its parent's children.
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._places = threading.BoundedSemaphore(self._at_once)
        self._idle: list[_Idle[C]] = []  # the oldest is first
        self._timer: threading.Timer | None = None

    @contextmanager
    def borrow(self, key: object, start: Callable[[], C], wait_seconds: float) -> Iterator[C]:
        """Lend the child that last served this key, or else a spare, or else a new one.

        It is kept only if it has given one reply for each request. Otherwise it is stopped, since
        it may still be at work, and the next caller would get this one's reply.
        """
        if not self._places.acquire(timeout=wait_seconds):
            raise LimitError(f"The server is busy with other {self._work}. Try again shortly.")
        try:
            child = self._take(key) or self._take(_SPARE) or start()
            try:
                yield child
            finally:
                if child.alive and not child.unanswered:
                    self._keep(key, child)
                else:
                    child.stop()
        finally:
            self._places.release()

    def warm(self, start: Callable[[], C]) -> None:
        """Keep a spare child, so that the next new key does not wait for Python to start."""
        with self._lock:
            self._keep(_SPARE, self._take(_SPARE) or start())

    def stop_oldest(self) -> bool:
        """Stop the child that has been idle longest, and return whether there was one."""
        with self._lock:
            if oldest := self._idle[:1]:
                self._idle.pop(0).child.stop()
            return bool(oldest)

    def _take(self, key: object) -> C | None:
        with self._lock:
            self._idle = [idle for idle in self._idle if idle.child.alive]
            for idle in reversed(self._idle):
                if idle.key == key:
                    self._idle.remove(idle)
                    return idle.child
        return None

    def _keep(self, key: object, child: C) -> None:
        with self._lock:
            self._idle.append(_Idle(key, child, time.monotonic()))
            if len(self._idle) > self._kept:
                self._idle.pop(0).child.stop()
            if self._timer is None:
                self._release_stale()

    def _release_stale(self) -> None:
        """Stop the children that have been idle too long, and set the timer for the next."""
        with self._lock:
            self._timer = None
            cutoff = time.monotonic() - self._idle_seconds
            while self._idle and self._idle[0].since <= cutoff:
                self._idle.pop(0).child.stop()
            if self._idle:
                self._timer = threading.Timer(self._idle[0].since - cutoff, self._release_stale)
                self._timer.daemon = True
                self._timer.start()


def stop_idle() -> bool:
    """Stop one idle child of any pool, and return whether there was one."""
    return any(pool.stop_oldest() for pool in list(_pools))
