"""The budget of memory that this process and its children share. It is kept on Linux only."""

import ctypes
import gc
import platform
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tokcore import limits
from tokcore.child import children
from tokcore.child.pool import stop_idle

_GLIBC = platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from its malloc.h
# More than this of mapped files is a data set's, which the system can drop at any time.
_LIBRARIES = 200 * limits.MB
_HEADROOM = 20 * limits.MB  # for the small things that nobody asks about
_NEARLY_SPENT = 200 * limits.MB
_PATIENCE_SECONDS = 60

# Each lets go of one thing that can be loaded again, and says whether there was one.
evictors: list[Callable[[], bool]] = [stop_idle]

_reserved = 0
_turn = threading.Condition()


def release() -> None:
    """Give freed memory back. glibc and Arrow keep hundreds of megabytes of it after a run."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def used() -> int:
    """Return the resident bytes of this process and its children."""
    try:
        resident, mapped = map(int, Path("/proc/self/statm").read_text().split()[1:3])
    except OSError:
        return 0
    import resource

    page = resource.getpagesize()
    own = (resident - mapped) * page + min(mapped * page, _LIBRARIES)
    return own + sum(child.resident_bytes() for child in children())


def room() -> int:
    return limits.MEMORY_MB.value * limits.MB - _HEADROOM - _reserved - used()


def keep_within() -> None:
    """Between the steps of long work, give freed memory back if the budget is nearly spent.

    From then on glibc keeps 1 MB for each thread in place of up to 64, which is a little slower.
    """
    if room() < _NEARLY_SPENT:
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD) if _GLIBC else ():
            ctypes.CDLL(None).mallopt(setting, limits.MB)
        release()


def make_room(size: float) -> bool:
    """Let go of what can be loaded again until `size` bytes fit, and return whether they do."""
    while size > room():
        gc.collect()  # a tokenizer refers to itself
        release()
        if size > room() and not any(evict() for evict in evictors):
            return False
    return True


@contextmanager
def reserving(size: float, subject: str, advice: str) -> Iterator[None]:
    """Hold room for a short piece of work at its peak, or refuse the work.

    Work that does not fit beside others' waits for them first.
    """
    global _reserved
    with _turn:
        _turn.wait_for(lambda: not _reserved or size <= room(), _PATIENCE_SECONDS)
        if not make_room(size):
            raise limits.MEMORY_MB.error(
                f"{subject} needs about {size / limits.MB:,.0f} MB more, and so the memory in use",
                advice,
            )
        _reserved += int(size)
    try:
        yield
    finally:
        release()
        with _turn:
            _reserved -= int(size)
            _turn.notify_all()
