"""A long check on a page: it takes its turn, shows progress and can be cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from tokcore.backends.engines import memory
from tokcore.errors import TokcoreError
from tokcore.ui import jobs, widgets
from tokcore.ui.corpus.source import on_page


@contextmanager
def running(key: str) -> Iterator[Callable[[str, float], object]]:
    """Any click ends the script at its next Streamlit call, which showing progress is."""
    place = st.empty()
    row = place.container(horizontal=True, vertical_alignment="center")
    row.button("Cancel", key=f"{key}_cancel")
    bar = row.progress(0.0, "Starting…")
    try:
        with row, jobs.turn():
            yield lambda stage, share: bar.progress(share, f"{stage}…")
    except TokcoreError as error:
        with place.container():
            widgets.problem(on_page(error))
    else:
        place.empty()
    finally:
        memory.release()
