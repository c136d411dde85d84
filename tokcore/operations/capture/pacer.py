"""Saving as often as can be afforded. Saving all ids at every step would be quadratic."""

import atexit
import threading
from collections.abc import Callable
from time import perf_counter

_PATIENCE = 20  # a save waits for this many times as long as the last one took

_pending: set["Pacer"] = set()


class Pacer:
    """`save` may run on another thread, so what it reads is changed only under `lock`."""

    def __init__(self, save: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self._save = save
        self._seconds = 0.0
        self._timer: threading.Timer | None = None

    def now(self) -> None:
        with self.lock:
            started = perf_counter()
            self._save()
            self._seconds = perf_counter() - started
            if self._timer:  # only now, so that a save that is interrupted stays due
                self._timer.cancel()
            self._timer = None
            _pending.discard(self)

    def soon(self) -> None:
        with self.lock:
            if self._timer is None:
                _pending.add(self)
                self._timer = threading.Timer(_PATIENCE * self._seconds, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Do a save that is waiting."""
        with self.lock:
            if self in _pending:
                self.now()


@atexit.register
def run_pending() -> None:
    for pacer in list(_pending):
        pacer.flush()
