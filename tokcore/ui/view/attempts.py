"""Tokenizing a visitor's text, a thread for each tokenizer, so that none waits for another."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import NamedTuple

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.compare import Attempt, try_tokenize
from tokcore.ui import state
from tokcore.ui.state import Switches
from tokcore.ui.view import editor

# A tokenizer is left behind once it has taken this long, and this many times the fastest one.
PATIENCE_SECONDS = 0.3
PATIENCE_FACTOR = 5


class _PendingAttempt(NamedTuple):
    request: tuple[str, bool, bool]
    future: Future[Attempt]


def one(tokenizer: Tokenizer, switches: Switches) -> Attempt:
    """Return one tokenizer's attempt at the current text, once it is finished."""
    return every([tokenizer], switches)[0]


def every(tokenizers: Sequence[Tokenizer], switches: Switches) -> list[Attempt]:
    """Return each one's attempt. One still at work has neither tokens nor an error.

    Nor has any, if the text is too long.
    """
    if editor.refusal():
        return [Attempt(tokenizer, None) for tokenizer in tokenizers]
    request = (state.text(), switches.add_special, switches.parse_special)
    earlier: dict[str, _PendingAttempt] = st.session_state.get("pending_attempts", {})
    jobs, started = {}, []
    pool = ThreadPoolExecutor(len(tokenizers) or 1)
    for tokenizer in tokenizers:
        job = earlier.get(tokenizer.info.fingerprint)
        if job and len(tokenizers) == 1:
            wait([job.future])  # there is nothing else to show meanwhile
        # One job at a time each, or typing would pile work on a slow tokenizer.
        if job is None or (job.request != request and job.future.done()):
            job = _PendingAttempt(request, pool.submit(try_tokenize, tokenizer, *request))
            started.append(job.future)
        jobs[tokenizer.info.fingerprint] = job
    pool.shutdown(wait=False)
    st.session_state["pending_attempts"] = jobs

    start = time.monotonic()
    wait([j.future for j in jobs.values() if j.request == request], return_when=FIRST_COMPLETED)
    wait(started, max(PATIENCE_SECONDS, PATIENCE_FACTOR * (time.monotonic() - start)))
    done = {key: j.future for key, j in jobs.items() if j.request == request and j.future.done()}
    return [
        future.result() if (future := done.get(t.info.fingerprint)) else Attempt(t, None)
        for t in tokenizers
    ]
