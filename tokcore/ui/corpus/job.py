"""Counting on the page, with nothing counted twice."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.counting.count import count
from tokcore.counting.results import Count, Failure, Progress
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.run import CorpusRun, progress_line
from tokcore.reading import Corpus
from tokcore.ui import jobs, widgets
from tokcore.ui.corpus.source import fold_preview, is_typed_in

KEY = "corpus"  # of the page's picker
_LARGE = 2_000_000  # bytes that are worth a process of their own


Result = TypeVar("Result")
Show = Callable[[Progress], None]


@dataclass
class _CorpusProgress:
    """One corpus, as one visitor has counted it so far."""

    key: str  # of its picker
    wanted: bool  # so a tokenizer that is added is counted without being asked
    run: CorpusRun | None = None
    results: dict[tuple[str, Hashable], object] = field(default_factory=dict)
    error: str | None = None

    def want(self, wanted: bool) -> None:
        self.wanted, self.error = wanted, None
        fold_preview(self.key)


def counts(
    corpus: Corpus, tokenizers: Sequence[Tokenizer], add_special: bool, parse_special: bool
) -> tuple[list[Count | Failure], CorpusRun] | None:
    found, run = results(
        corpus,
        tokenizers,
        (add_special, parse_special),
        lambda missing, show: count(
            corpus,
            missing,
            add_special=add_special,
            parse_special=parse_special,
            apart=corpus.size > _LARGE,
            rows=True,
            progress=show,
        ),
    )
    if not found or run is None:
        return None
    return found, replace(run, add_special=add_special, parse_special=parse_special)


def results(
    corpus: Corpus,
    tokenizers: Sequence[Tokenizer],
    settings: Hashable,
    work: Callable[[list[Tokenizer], Show], Sequence[Result]],
    picker: str = KEY,
    action: str = "Count tokens",
) -> tuple[list[Result], CorpusRun | None]:
    """Does `work` for the tokenizers that lack a result, if the visitor wants that."""
    # The results go when the visitor's corpus does.
    kept: WeakKeyDictionary[Corpus, _CorpusProgress] = st.session_state.setdefault(
        "corpus_jobs", WeakKeyDictionary()
    )
    job = kept.setdefault(corpus, _CorpusProgress(picker, wanted=is_typed_in(picker)))
    keys = {tokenizer: (tokenizer.info.fingerprint, settings) for tokenizer in tokenizers}

    def missing() -> list[Tokenizer]:
        return [tokenizer for tokenizer, key in keys.items() if key not in job.results]

    def count_these(chosen: list[Tokenizer], report: jobs.Report) -> None:
        def show(progress: Progress) -> None:
            share = corpus.share_done(progress.bytes)
            report(progress_line(progress, share), share)

        done = work(chosen, show)
        job.run = CorpusRun.of(corpus, False, True, "auto")
        job.results.update(zip(map(keys.__getitem__, chosen), done, strict=True))

    place = st.empty()
    if job.wanted and (chosen := missing()):
        try:
            with place.container():
                jobs.follow(
                    (corpus, settings),
                    partial(count_these, chosen),
                    start=True,
                    heavy=not is_typed_in(picker),
                    on_cancel=partial(job.want, False),
                )
        except TokcoreError as error:
            job.wanted, job.error = False, str(error)
    if missing() and job.wanted:
        st.rerun()  # a tokenizer was added during the count, and gets the next one
    if missing():
        with place.container():
            _offer(job, missing(), action)
    else:
        place.empty()
    found = [job.results[key] for key in keys.values() if key in job.results]
    return cast("list[Result]", found), job.run


def _offer(job: _CorpusProgress, missing: Sequence[Tokenizer], action: str) -> None:
    if job.error:
        widgets.problem(job.error)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            action,
            type="primary",
            icon=":material/play_arrow:",
            key="corpus_count",
            on_click=job.want,
            args=(True,),
        )
        if job.run:
            st.text(f"Not counted yet: {', '.join(tokenizer.name for tokenizer in missing)}")
