"""Why a tokenizer does badly: its worst documents, what it loses, and its commonest tokens."""

from collections.abc import Sequence

import streamlit as st

from tokcore.operations.corpus.summary import Stats
from tokcore.table import Row
from tokcore.ui import state, widgets
from tokcore.ui.corpus import tables

_WORST, _LOSSY, _LOST, _FREQUENT = _VIEWS = (
    "Worst documents",
    "Documents that lose text",
    "Lost characters",
    "Frequent tokens",
)
_DOCUMENT = ("text", "tokens_per_character", "lost_share", "tokens", "group", "file", "line")


def show(stats: Stats) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Tokenizer",
            [count.name for count in stats.counts],
            key="corpus_drilled",
            persist_state="session",
            width=300,
        )
        view = st.segmented_control(
            "Show",
            _VIEWS,
            default=_WORST,
            required=True,
            key="corpus_view",
            persist_state="session",
            label_visibility="collapsed",
            wrap=True,
        )
    if view == _FREQUENT:
        columns = ["text", "count", "share", "id", "piece", "kind"]
        tables.show(stats.frequent_tokens(name), columns, "The most frequent tokens")
    elif view == _WORST:
        _documents(stats.worst_documents(name))
    elif not stats.count(name).total.lost:
        widgets.message("Nothing lost", f"{name} keeps every character of this corpus.", "green")
    elif view == _LOSSY:
        _documents(stats.lossy_documents(name))
    else:
        columns = ["character", "code_point", "name", "count", "share"]
        tables.show(stats.lost_characters(name), columns, "The characters lost most")


def _documents(documents: Sequence[Row]) -> None:
    def open_document() -> None:
        state.set_text(str(documents[st.session_state.corpus_open.row]["text"]))
        st.session_state.corpus_leaving = True

    button = st.column_config.ButtonColumn("", on_click=open_document, key="corpus_open", width=150)
    rows = [{**row, "line": row["line"] or None} for row in documents]
    tables.show(rows, _DOCUMENT, "Documents to look at", button)
    if not all(row["whole"] for row in documents):
        st.caption("Of a long document, Compare gets the start, or the first stretch that is lost.")
    if st.session_state.pop("corpus_leaving", False):
        st.switch_page("pages/compare.py")
