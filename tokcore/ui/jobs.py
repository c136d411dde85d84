"""Heavy jobs take turns, so that one visitor's corpus cannot crowd out the rest."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from tokcore import limits

_turns = threading.BoundedSemaphore(limits.HEAVY_JOBS.value)


@contextmanager
def turn() -> Iterator[None]:
    """Wait for a free place, saying so. Leaving the page or cancelling ends the wait."""
    status = st.empty()
    while not _turns.acquire(timeout=0.3):
        status.info("Waiting for another job on this server to finish.", icon=":material/schedule:")
    try:
        status.empty()
        yield
    finally:
        _turns.release()
