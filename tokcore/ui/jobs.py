"""Long work: it takes its turn, shows progress, can be cancelled, and outlasts a rerun.

Any click ends a script, so a job has a thread of its own, and each run of the script only watches.
A visitor has one job at a time.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from typing import Generic, TypeVar

import streamlit as st

from tokcore import limits, memory

T = TypeVar("T")
Report = Callable[[str, float], None]  # what is being done, and the share that is done

_WAITING = "Waiting for another job on this server to finish."
_POLL_SECONDS = 0.2
# Long enough for a rerun that loads a tokenizer. After it, the visitor is taken to have left.
_UNWATCHED_SECONDS = 20

# So that one visitor's corpus cannot crowd out the rest.
_turns = threading.BoundedSemaphore(limits.HEAVY_JOBS.value)


class _Stopped(BaseException):
    """Not an `Exception`, which the work might report as a library's failure."""


class _VisitorJob(Generic[T]):
    def __init__(self, request: object) -> None:
        self.request = request
        self.future: Future[T] = Future()
        self.progress = ("Starting…", 0.0)
        self.watched = time.monotonic()
        self.cancelled = False

    def report(self, stage: str, share: float) -> None:
        self.cancelled |= time.monotonic() - self.watched > _UNWATCHED_SECONDS
        if self.cancelled:
            raise _Stopped
        self.progress = (stage, share)

    def run(self, work: Callable[[Report], T], heavy: bool, earlier: list[Future[object]]) -> None:
        wait(earlier)  # it may be reading the same corpus
        earlier.clear()
        try:
            with _turn(lambda: self.report(_WAITING, 0)) if heavy else nullcontext():
                self.report("Starting…", 0)
                self.future.set_result(work(self.report))
        except BaseException as error:  # for `follow`; a traceback keeps the work alive
            self.future.set_exception(error.with_traceback(None) if self.cancelled else error)
        memory.release()


def follow(
    request: object,
    work: Callable[[Report], T],
    start: bool,
    heavy: bool = True,
    on_cancel: Callable[[], None] | None = None,
) -> T | None:
    """Wait for the job that is doing `request`. If there is none, `start` one, or give None.

    Not for a fragment, where a click on Cancel would wait for the job.
    """
    place = st.empty()
    job: _VisitorJob[T] | None = st.session_state.get("job")
    if job is None or job.request != request or job.cancelled:
        if not start:
            return None
        cancel()
        earlier = [job.future] if job else []
        job = _VisitorJob(request)
        st.session_state.job = job
        threading.Thread(target=job.run, args=(work, heavy, earlier), daemon=True).start()

    def stop() -> None:
        cancel()
        if on_cancel:
            on_cancel()

    job.watched = time.monotonic()
    row = place.container(horizontal=True, vertical_alignment="center")
    row.button("Cancel", key="job_cancel", on_click=stop)
    bar = row.empty()
    while not job.future.done():
        job.watched = time.monotonic()
        stage, share = job.progress
        bar.progress(share, stage)
        wait([job.future], _POLL_SECONDS)
    place.empty()
    del st.session_state.job
    return None if job.cancelled else job.future.result()


def cancel() -> None:
    if job := st.session_state.get("job"):
        job.cancelled = True


@contextmanager
def turn() -> Iterator[None]:
    """For heavy work in the script itself. Leaving the page ends the wait."""
    cancel()  # or the visitor would wait for their own job, whose input they have just changed
    status = st.empty()
    with _turn(lambda: status.info(_WAITING, icon=":material/schedule:")):
        status.empty()
        yield


@contextmanager
def _turn(waiting: Callable[[], object]) -> Iterator[None]:
    while not _turns.acquire(timeout=0.3):
        waiting()
    try:
        yield
    finally:
        _turns.release()
