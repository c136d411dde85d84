"""Text in cells, and the tables that several pages have."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import streamlit as st

from tokcore.operations.pairs import SPACE
from tokcore.table import TEXT, YES_NO, Column, Row, dataframe
from tokcore.text import visible
from tokcore.tokens import Tokenization
from tokcore.ui import widgets

if TYPE_CHECKING:
    import pandas as pd
    from streamlit.elements.lib.column_config_utils import ColumnConfigMappingInput
    from streamlit.elements.lib.column_types import ColumnConfig

    from tokcore.operations.vocabulary import Matches

_PAGE_ROWS = 1_000  # so that a long text does not hold up typing
_MATCHES_A_PAGE = 100

# Numbers that name a token or a place, and so stand under their headings like any text.
_column = partial(st.column_config.Column, alignment="left")
TOKEN_COLUMNS = {
    "_index": _column("#", help="The token's place, from 0."),
    "tokenizer": _column("Tokenizer"),
    "id": _column("Id", width=70),
    "text": _column(
        "Text",
        help=f"What the token stands for. {SPACE} is a space or a word-start mark, and \\xe2 is a "
        "byte that is only part of a character.",
    ),
    "piece": _column("Piece", help="As the vocabulary spells it."),
    "bytes": _column("Bytes", help="In hex."),
    "kind": _column(
        "Kind",
        help="byte: a fallback byte or part of a character. added: matched before the model runs.",
    ),
    "start": _column("Start", help="In code points; none if inserted."),
    "end": _column("End"),
    "script": _column("Script"),
    "length": _column("Length", width=70, help="In characters, a word-start mark included."),
    "boundary": _column("Boundary", help="Whether the token starts a word or goes on with one."),
}


def spaced(text: str) -> str:
    """Return text with its spaces and control characters marked, which a cell would hide."""
    return visible(text).replace(" ", SPACE)


def split(texts: Iterable[str]) -> str:
    """Return tokens' texts for one cell, with bars between them."""
    return " | ".join(map(spaced, texts))


def excerpt(text: str) -> str:
    """Return the start of a document on one line, with only its outer spaces marked."""
    return re.sub("^ +| +$", lambda run: spaced(run[0]), visible(text[:300]))


def fitted(frame: pd.DataFrame, alt: str, columns: ColumnConfigMappingInput | None = None) -> None:
    """Draw a table no wider than its cells, so that figures stay near their headings."""
    # Streamlit measures columns once, and would cut the first digits off a figure that has grown.
    with st.container(key=f"table_{hash((alt, frame.to_csv()))}"):
        st.dataframe(
            frame, width="content", hide_index=True, column_config=columns, placeholder="–", alt=alt
        )


def titled(title: str, rows: Sequence[Row]) -> None:
    """Draw rows whose keys are the headings, or nothing if there are none."""
    if rows:
        st.subheader(title, anchor=False)
        fitted(dataframe(list(rows[0]), rows), title)


def choose_page(count: int, key: str, rows: int = _PAGE_ROWS) -> slice:
    """Draw the page numbers, if there are several, and return the chosen page's rows."""
    pages = ceil(count / rows)
    page = st.pagination(pages, key=key) if pages > 1 else 1
    return slice((page - 1) * rows, page * rows)


def tokens(whole: Tokenization, page: slice, columns: tuple[str, ...] | None = None) -> None:
    """Draw one page of a text's tokens."""
    part = replace(whole, ids=whole.ids[page], starts=whole.starts[page], ends=whole.ends[page])
    frame = part.to_dataframe()
    frame.index += page.start
    for column in ("text", "piece"):
        frame[column] = frame[column].map(spaced)
    frame["bytes"] = [token.bytes.hex(" ") for token in part.tokens]
    st.dataframe(
        frame, column_config=TOKEN_COLUMNS, column_order=columns, placeholder="", alt="Tokens"
    )


def matches(found: Matches, key: str, asked: object, several: bool = False) -> None:
    """Draw a vocabulary's tokens. `asked` stands for the search: a new one starts at page 1."""
    if st.session_state.get(f"{key}_asked") != (asked, len(found)):
        st.session_state[f"{key}_asked"] = (asked, len(found))
        st.session_state[f"{key}_page"] = 1
    place = st.container()
    page = choose_page(len(found), f"{key}_page", _MATCHES_A_PAGE)
    with st.container(horizontal=True):
        widgets.download(found.to_csv, "tokens", "csv", f"{key}_csv")
        widgets.download(found.to_json, "tokens", "json", f"{key}_json")
    frame = found[page].to_dataframe()
    frame["text"] = frame["text"].map(spaced)
    frame["piece"] = frame["piece"].map(spaced)
    frame["bytes"] = [bytes.fromhex(cell).hex(" ") for cell in frame["bytes"]]
    hidden = {"tokenizer": not several, "boundary": frame["boundary"].isna().all()}
    place.dataframe(
        frame,
        hide_index=True,
        column_order=[column for column in frame.columns if not hidden.get(column)],
        column_config=TOKEN_COLUMNS,
        height=490 if len(frame) > 13 else "content",
        placeholder="",
        alt="Tokens",
    )


def figures(
    rows: Sequence[Row], columns: Sequence[Column], alt: str, stretch: bool = False
) -> None:
    """Draw rows in their columns' notations, with each column's meaning one hover away."""
    frame = dataframe([column.name for column in columns], rows)
    for column in columns:
        if column.notation is TEXT:
            frame[column.name] = frame[column.name].map(excerpt, na_action="ignore")
        elif column.notation.printf.endswith("%"):
            frame[column.name] = frame[column.name].astype(float) * 100
    config = {column.name: _configured(column) for column in columns}
    if stretch:
        st.dataframe(frame, column_config=config, hide_index=True, placeholder="–", alt=alt)
    else:
        fitted(frame, alt, config)


def _configured(column: Column) -> ColumnConfig:
    title, meaning = column.title, column.meaning
    if column.notation is TEXT:
        return st.column_config.TextColumn(title, help=meaning, pinned=column.name == "tokenizer")
    if column.notation is YES_NO:
        return st.column_config.CheckboxColumn(title, help=meaning)
    return st.column_config.NumberColumn(title, help=meaning, format=column.notation.printf)
