"""Why a tokenizer does badly: its worst and longest documents, its losses and its tokens."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from tokcore.operations.corpus.result import ROW_COLUMNS, Stats
from tokcore.rows_file import rows_download
from tokcore.table import Row, to_csv
from tokcore.ui import state, widgets
from tokcore.ui.corpus.columns import table
from tokcore.ui.tables import excerpt

_PLACE = ("group", "file", "line")
# Each list of `Stats.details`, with its title and its columns.
_VIEWS = {
    "worst_documents": (
        "Worst documents",
        ("tokens_per_character", "lost_share", "text", "tokens", *_PLACE),
    ),
    "longest_documents": ("Longest documents", ("tokens", "file", "line", "group", "text")),
    "lossy_documents": (
        "Documents that lose text",
        ("lost_share", "tokens_per_character", "text", "tokens", *_PLACE),
    ),
    "lost_characters": ("Lost characters", ("character", "count", "share", "code_point", "name")),
    "frequent_tokens": ("Frequent tokens", ("text", "count", "share", "id", "piece", "kind")),
}


def show(stats: Stats) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Tokenizer",
            [count.name for count in stats.counts],
            key="corpus_drilled",
            persist_state="session",
            width=300,
        )
        view = st.selectbox(
            "Show",
            _VIEWS,
            format_func=lambda view: _VIEWS[view][0],
            key="corpus_view",
            persist_state="session",
            width=300,
        )
    title, columns = _VIEWS[view]
    rows, size = stats.details(name)[view], stats.list_sizes(name)[view]
    if not rows:
        widgets.message("Nothing lost", f"{name} keeps every character of this corpus.", "green")
        return
    has_documents = "line" in columns
    table([{**row, "line": row.get("line") or None} for row in rows], columns, title)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"The first {len(rows):,} of {size:,}." if len(rows) < size else f"All {size:,}.")
        if has_documents:
            rows_button(stats, "csv", "every document's counts")
        else:
            widgets.download(partial(_whole, stats, name, view), view, "csv", "corpus_list", "all")
    if has_documents:
        _open_one(rows)


def rows_button(stats: Stats, extension: str, what: str) -> None:
    """Draw the download of each document's counts."""
    make = partial(_rows_file, stats, extension)
    widgets.download(make, "tokcore-rows", extension, f"corpus_rows_{extension}", what)


def _rows_file(stats: Stats, extension: str) -> bytes:
    return rows_download(extension, ROW_COLUMNS, stats.document_rows())


def _whole(stats: Stats, name: str, view: str) -> str:
    return to_csv(_VIEWS[view][1], stats.details(name, None)[view])


def _open_one(documents: Sequence[Row]) -> None:
    # Not a button in each row, which the keyboard cannot press.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        texts = {
            f"{n}. {excerpt(str(row['text']))}": row["text"] for n, row in enumerate(documents, 1)
        }
        chosen = st.selectbox(
            "Document", texts, key="corpus_document", persist_state="session", width=615
        )
        if st.button("Open in Compare", icon=":material/compare_arrows:"):
            state.set_text(str(texts[chosen]))
            st.switch_page("pages/compare.py")
    if not all(row["whole"] for row in documents):
        st.caption("Of a long document, Compare gets the start, or the first stretch that is lost.")
