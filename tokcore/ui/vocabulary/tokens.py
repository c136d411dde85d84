"""Tokens in a table: every space visible, a page at a time."""

import math
from collections.abc import Iterable

import streamlit as st

from tokcore.operations.vocabulary import Matches
from tokcore.text import visible
from tokcore.ui import widgets

PAGE_ROWS = 100
_HELP = {
    "text": "What the token stands for. ␣ is a space or a word-start mark, and \\xe2 is a byte "
    "that is only part of a character.",
    "piece": "As the vocabulary's file spells it.",
    "bytes": "In hex.",
    "kind": "byte: a fallback byte or part of a character. added: matched before the model runs.",
    "length": "In characters, a word-start mark included.",
    "boundary": "Whether the token starts a word or goes on with one.",
}


def spaced(text: object) -> str:
    """A cell would hide outer spaces and control characters."""
    return visible(str(text)).replace(" ", "␣")


def split(texts: Iterable[str]) -> str:
    return " | ".join(map(spaced, texts))


def table(matches: Matches, key: str, asked: object, several: bool = False) -> None:
    """`asked` stands for the search, so that a new one starts at its first page."""
    pages = math.ceil(len(matches) / PAGE_ROWS)
    if st.session_state.get(f"{key}_asked") != (asked, pages):
        st.session_state[f"{key}_asked"] = (asked, pages)
        st.session_state[f"{key}_page"] = 1
    place = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        page = st.pagination(pages, key=f"{key}_page") if pages > 1 else 1
        st.space("stretch")
        widgets.download("Export CSV", matches.to_csv, "tokens", "csv", f"{key}_csv")
        widgets.download("Export JSON", matches.to_json, "tokens", "json", f"{key}_json")
    frame = matches[(page - 1) * PAGE_ROWS : page * PAGE_ROWS].to_dataframe()
    frame["text"] = frame["text"].map(spaced)
    frame["piece"] = frame["piece"].map(spaced)
    hidden = {"tokenizer": not several, "boundary": frame["boundary"].isna().all()}
    config = {c: st.column_config.Column(c.capitalize(), help=_HELP.get(c)) for c in frame.columns}
    for column in ("id", "length"):
        config[column]["width"] = 70
    place.dataframe(
        frame,
        hide_index=True,
        column_order=[column for column in frame.columns if not hidden.get(column)],
        column_config=config,
        height=490 if len(frame) > 13 else "content",
        placeholder="",
        alt="Tokens",
    )
