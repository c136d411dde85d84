"""Why a tokenizer does badly: its worst documents, what it loses, and its commonest tokens."""

from collections.abc import Sequence

import streamlit as st

from tokcore.operations.corpus.summary import Stats
from tokcore.table import Row
from tokcore.ui import state, widgets
from tokcore.ui.corpus import tables
from tokcore.ui.tables import excerpt

_WORST, _LOSSY, _LOST, _FREQUENT = _VIEWS = (
    "Worst documents",
    "Documents that lose text",
    "Lost characters",
    "Frequent tokens",
)
_DOCUMENT = ("tokens_per_character", "lost_share", "text", "tokens", "group", "file", "line")


def show(stats: Stats) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Tokenizer",
            [count.name for count in stats.counts],
            key="corpus_drilled",
            persist_state="session",
            width=300,
        )
        view = st.selectbox("Show", _VIEWS, key="corpus_view", persist_state="session", width=300)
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
        columns = ["character", "count", "share", "code_point", "name"]
        tables.show(stats.lost_characters(name), columns, "The characters lost most")


def _documents(documents: Sequence[Row]) -> None:
    rows = [{**row, "line": row["line"] or None} for row in documents]
    tables.show(rows, _DOCUMENT, "Documents to look at")
    # Not a button in each row, which the keyboard cannot press.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        texts = {f"{n}. {excerpt(str(row['text']))}": row["text"] for n, row in enumerate(rows, 1)}
        chosen = st.selectbox("Document", texts, width=615)
        if st.button("Open in Compare", icon=":material/compare_arrows:", disabled=not texts):
            state.set_text(str(texts[chosen]))
            st.switch_page("pages/compare.py")
    if not all(row["whole"] for row in documents):
        st.caption("Of a long document, Compare gets the start, or the first stretch that is lost.")
