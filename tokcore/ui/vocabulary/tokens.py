"""Some of a vocabulary's tokens, a page at a time."""

import streamlit as st

from tokcore.operations.vocabulary import Matches
from tokcore.ui import tables, widgets

PAGE_ROWS = 100


def table(matches: Matches, key: str, asked: object, several: bool = False) -> None:
    """`asked` stands for the search, so that a new one starts at its first page."""
    if st.session_state.get(f"{key}_asked") != (asked, len(matches)):
        st.session_state[f"{key}_asked"] = (asked, len(matches))
        st.session_state[f"{key}_page"] = 1
    place = st.container()
    page = tables.choose_page(len(matches), f"{key}_page", PAGE_ROWS)
    with st.container(horizontal=True):
        widgets.download(matches.to_csv, "tokens", "csv", f"{key}_csv")
        widgets.download(matches.to_json, "tokens", "json", f"{key}_json")
    frame = matches[page].to_dataframe()
    frame["text"] = frame["text"].map(tables.spaced)
    frame["piece"] = frame["piece"].map(tables.spaced)
    frame["bytes"] = [bytes.fromhex(cell).hex(" ") for cell in frame["bytes"]]
    hidden = {"tokenizer": not several, "boundary": frame["boundary"].isna().all()}
    place.dataframe(
        frame,
        hide_index=True,
        column_order=[column for column in frame.columns if not hidden.get(column)],
        column_config=tables.TOKEN_COLUMNS,
        height=490 if len(frame) > 13 else "content",
        placeholder="",
        alt="Tokens",
    )
