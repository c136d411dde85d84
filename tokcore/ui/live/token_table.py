"""Tables of tokens, a page at a time, so that a long text does not hold up typing."""

from dataclasses import replace
from math import ceil

import streamlit as st

from tokcore.text import visible
from tokcore.tokens import Tokenization

PAGE_SIZE = 1_000

_COLUMNS = {
    "_index": st.column_config.NumberColumn("#", help="The token's place, from 0."),
    "id": st.column_config.NumberColumn("Id"),
    "text": st.column_config.TextColumn("Reads as", help="Part of a character shows as hex."),
    "piece": st.column_config.TextColumn("Piece", help="As the vocabulary spells it."),
    "bytes": st.column_config.TextColumn("Bytes"),
    "kind": st.column_config.TextColumn("Kind"),
    "start": st.column_config.NumberColumn("Start", help="In code points; none if inserted."),
    "end": st.column_config.NumberColumn("End"),
}


def choose_page(count: int, key: str) -> slice:
    pages = ceil(count / PAGE_SIZE)
    page = st.pagination(pages, key=key) if pages > 1 else 1
    return slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)


def show(whole: Tokenization, page: slice, columns: tuple[str, ...] | None = None) -> None:
    part = replace(whole, ids=whole.ids[page], starts=whole.starts[page], ends=whole.ends[page])
    frame = part.to_dataframe()
    frame.index += page.start
    for column in ("text", "piece"):
        frame[column] = [visible(cell).replace(" ", "␣") for cell in frame[column]]
    frame["bytes"] = [token.bytes.hex(" ") for token in part.tokens]
    st.dataframe(frame, column_config=_COLUMNS, column_order=columns, placeholder="")
