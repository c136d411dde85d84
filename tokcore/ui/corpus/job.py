"""Counting on the page: with progress, a way to cancel, and nothing counted twice."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore.errors import TokcoreError
from tokcore.operations.corpus.count import count
from tokcore.operations.corpus.export import progress_line
from tokcore.operations.corpus.read import Corpus
from tokcore.operations.corpus.results import Count, Failure, Progress
from tokcore.operations.corpus.run import Run
from tokcore.tokenizer import Tokenizer
from tokcore.ui import jobs, widgets
from tokcore.ui.corpus.source import is_typed_in, on_page

KEY = "corpus"  # of the page's picker


@dataclass
class Job:
    """One corpus, as one visitor has counted it so far."""

    wanted: bool  # so a tokenizer that is added is counted without being asked
    run: Run | None = None
    # By tokenizer fingerprint and the two switches.
    results: dict[tuple[str, bool, bool], Count | Failure] = field(default_factory=dict)
    error: str | None = None


def job_of(corpus: Corpus) -> Job:
    """It goes when the visitor's corpus does."""
    kept: WeakKeyDictionary[Corpus, Job] = st.session_state.setdefault(
        "corpus_jobs", WeakKeyDictionary()
    )
    return kept.setdefault(corpus, Job(wanted=is_typed_in(KEY)))


def counted_results(
    corpus: Corpus, tokenizers: Sequence[Tokenizer], add_special: bool, parse_special: bool
) -> tuple[list[Count | Failure], Run] | None:
    """Counts what is missing, if the visitor wants that, and gives all that there is."""
    job = job_of(corpus)
    keys = {t.name: (t.info.fingerprint, add_special, parse_special) for t in tokenizers}
    missing = [t for t in tokenizers if keys[t.name] not in job.results]
    with running(corpus, job, [t.name for t in missing]) as show:
        if show:
            found = count(
                corpus, missing, add_special=add_special, parse_special=parse_special, progress=show
            )
            job.results |= {keys[t.name]: each for t, each in zip(missing, found, strict=True)}
            job.run = Run.of(corpus, add_special, parse_special, "auto")
    results = [job.results[key] for key in keys.values() if key in job.results]
    if not results or job.run is None:
        return None
    return results, replace(job.run, add_special=add_special, parse_special=parse_special)


@contextmanager
def running(
    corpus: Corpus, job: Job, missing: Sequence[str]
) -> Iterator[Callable[[Progress], None] | None]:
    """Gives a way to show progress if it is time to count; otherwise it offers a button.

    Any click ends the script at its next Streamlit call, which showing progress is.
    """

    def want(wanted: bool) -> None:
        job.wanted, job.error = wanted, None

    place = st.empty()
    if missing and job.wanted:
        row = place.container(horizontal=True, vertical_alignment="center")
        row.button("Cancel", key="corpus_cancel", on_click=want, args=(False,))
        bar = row.progress(0.0, "Counting…")

        def show(progress: Progress) -> None:
            bar.progress(corpus.share_read, progress_line(progress, corpus.share_read))

        try:
            with row, nullcontext() if is_typed_in(KEY) else jobs.turn():
                yield show
        except TokcoreError as error:
            job.wanted, job.error = False, on_page(error)
            st.rerun()
        place.empty()
        return
    if missing:
        with place.container():
            if job.error:
                widgets.problem(job.error)
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "Count tokens",
                    type="primary",
                    icon=":material/play_arrow:",
                    key="corpus_count",
                    on_click=want,
                    args=(True,),
                )
                if job.run:
                    st.text(f"Not counted yet: {', '.join(missing)}")
    yield None
