"""Tokenizing a visitor's text, a thread for each tokenizer, so that none waits for another."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.compare import Reading, read
from tokcore.ui import state
from tokcore.ui.state import Switches
from tokcore.ui.view import editor

# A tokenizer is left behind once it has taken this long, and this many times the fastest one.
PATIENCE_SECONDS = 0.3
PATIENCE_FACTOR = 5


class _ReadingJob(NamedTuple):
    request: tuple[str, bool, bool]
    future: Future[Reading]


def one(tokenizer: Tokenizer, switches: Switches) -> Reading:
    """The finished reading of the current text."""
    return every([tokenizer], switches)[0]


def every(tokenizers: Sequence[Tokenizer], switches: Switches) -> list[Reading]:
    """One that is still at work, or has too long a text, has neither tokens nor an error."""
    if editor.refusal():
        return [Reading(tokenizer, None) for tokenizer in tokenizers]
    request = (state.text(), switches.add_special, switches.parse_special)
    earlier: dict[str, _ReadingJob] = st.session_state.get("reading_jobs", {})
    jobs, started = {}, []
    pool = ThreadPoolExecutor(len(tokenizers) or 1)
    for tokenizer in tokenizers:
        job = earlier.get(tokenizer.info.fingerprint)
        if job and len(tokenizers) == 1:
            wait([job.future])  # there is nothing else to show meanwhile
        # One job at a time each, or typing would pile work on a slow tokenizer.
        if job is None or (job.request != request and job.future.done()):
            job = _ReadingJob(request, pool.submit(read, tokenizer, *request))
            started.append(job.future)
        jobs[tokenizer.info.fingerprint] = job
    pool.shutdown(wait=False)
    st.session_state["reading_jobs"] = jobs

    start = time.monotonic()
    wait([j.future for j in jobs.values() if j.request == request], return_when=FIRST_COMPLETED)
    wait(started, max(PATIENCE_SECONDS, PATIENCE_FACTOR * (time.monotonic() - start)))
    done = {key: j.future for key, j in jobs.items() if j.request == request and j.future.done()}
    return [
        future.result() if (future := done.get(t.info.fingerprint)) else Reading(t, None)
        for t in tokenizers
    ]
