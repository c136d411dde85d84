"""Giving freed memory back to the system."""

import ctypes
import platform

import pyarrow as pa

_GLIBC = platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"


def release() -> None:
    """glibc and Arrow keep what was freed, a pool for each thread: hundreds of megabytes a run."""
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
