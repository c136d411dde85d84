"""Text in cells, and the tables that several pages have."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import streamlit as st

from tokcore.operations.corpus.export import SHARES, TITLES
from tokcore.operations.corpus.ranking import DEFINITIONS
from tokcore.operations.pairs import SPACE
from tokcore.operations.vocabulary import Matches
from tokcore.table import Row, dataframe
from tokcore.text import visible
from tokcore.tokens import Tokenization
from tokcore.ui import widgets

if TYPE_CHECKING:
    import pandas as pd
    from streamlit.elements.lib.column_config_utils import ColumnConfigMappingInput
    from streamlit.elements.lib.column_types import ColumnConfig

_PAGE_ROWS = 1_000  # so that a long text does not hold up typing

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

_MATCHES_A_PAGE = 100


_RATIOS = (
    *("tokens_per_character", "characters_per_token", "bytes_per_token"),
    *("fertility", "premium", "gini", "renyi_efficiency"),
)
# A small loss is never rounded to none, nor most documents to all.
_SHARES = {"lost_share": "%.3g%%", "fit_share": "%.6g%%"}
_TEXT = ("tokenizer", "group", "file", "text", "piece", "kind", "character", "code_point", "name")


def spaced(text: str) -> str:
    """A cell would hide outer spaces and control characters."""
    return visible(text).replace(" ", SPACE)


def split(texts: Iterable[str]) -> str:
    return " | ".join(map(spaced, texts))


def excerpt(text: str) -> str:
    """The start of a document, on one line, with only its outer spaces marked."""
    return re.sub("^ +| +$", lambda run: spaced(run[0]), visible(text[:300]))


def fitted(frame: pd.DataFrame, alt: str, columns: ColumnConfigMappingInput | None = None) -> None:
    """No wider than its cells, so that figures stay near their headings."""
    # Streamlit measures columns once, and would cut the first digits off a figure that has grown.
    with st.container(key=f"table_{hash((alt, frame.to_csv()))}"):
        st.dataframe(
            frame, width="content", hide_index=True, column_config=columns, placeholder="–", alt=alt
        )


def titled(title: str, rows: Sequence[Row]) -> None:
    """Rows whose keys are the headings; nothing if there are none."""
    if rows:
        st.subheader(title, anchor=False)
        fitted(dataframe(list(rows[0]), rows), title)


def choose_page(count: int, key: str, rows: int = _PAGE_ROWS) -> slice:
    pages = ceil(count / rows)
    page = st.pagination(pages, key=key) if pages > 1 else 1
    return slice((page - 1) * rows, page * rows)


def tokens(whole: Tokenization, page: slice, columns: tuple[str, ...] | None = None) -> None:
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
    """`asked` stands for the search, so that a new one starts at its first page."""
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


def figures(rows: Sequence[Row], columns: Sequence[str], alt: str) -> None:
    """Columns that are empty throughout are left out."""
    shown = [c for c in columns if c in ("rank", "cost") or any(row[c] is not None for row in rows)]
    frame = dataframe(shown, rows)
    for column in set(shown) & set(_TEXT):
        frame[column] = frame[column].map(excerpt)
    for column in set(shown) & set(SHARES):
        frame[column] = frame[column].astype(float) * 100
    fitted(frame, alt, {column: _figure_column(column) for column in shown})


def _figure_column(name: str) -> ColumnConfig:
    title, meaning = TITLES.get(name, name.replace("_", " ").capitalize()), DEFINITIONS.get(name)
    if name in (*_TEXT, "unranked", "origin", "revision", "engine"):
        return st.column_config.TextColumn(title, help=meaning, pinned=name == "tokenizer")
    if name in SHARES:
        return st.column_config.NumberColumn(
            title, help=meaning, format=_SHARES.get(name, "%.2f%%")
        )
    layout = "%.3f" if name in _RATIOS else {"cost": "%,.6f", "id": "%d"}.get(name, "%,d")
    return st.column_config.NumberColumn(title, help=meaning, format=layout)
