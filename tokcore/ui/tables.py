"""Text in cells, and the tables that several pages have."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import streamlit as st

from tokcore.operations.pairs import SPACE
from tokcore.table import TEXT, YES_NO, Column, Row, dataframe
from tokcore.text import readable, visible
from tokcore.tokens import Tokenization
from tokcore.ui import widgets

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from streamlit.elements.lib.column_config_utils import ColumnConfigMappingInput
    from streamlit.elements.lib.column_types import ColumnConfig

    from tokcore.operations.vocabulary import Matches

_MEASURED = 1_000  # rows that the browser is sent at first

# Numbers that name a token or a place, and so stand under their headings like any text.
_column = partial(st.column_config.Column, alignment="left")
TOKEN_COLUMNS = {
    "place": _column("#", width=60, help="The token's place, from 0."),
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


def draw(
    frame: pd.DataFrame | pa.Table,
    alt: str,
    columns: ColumnConfigMappingInput | None = None,
    key: str = "",
    **options: Any,
) -> None:
    """Draw a table with `st.dataframe`'s options. Its `alt` and `key` must be unique on the page.

    A long one stays on the server, which sends the rows in sight and sorts them all.
    """
    import pyarrow as pa

    start = frame[:_MEASURED]
    cells = start.to_pydict() if isinstance(start, pa.Table) else start.to_dict("list")
    widths = [(name, max(map(len, map(str, column)), default=0)) for name, column in cells.items()]
    options = {"hide_index": True, "placeholder": "", "lazy": len(frame) > _MEASURED, **options}
    # Streamlit measures a table's columns once, so one whose cells have grown must be a new table.
    with st.container(key=f"table_{hash((alt, key, *widths))}"):
        st.dataframe(frame, column_config=columns, alt=alt, **options)


def fitted(frame: pd.DataFrame, alt: str, columns: ColumnConfigMappingInput | None = None) -> None:
    """Draw a table no wider than its cells, so that figures stay near their headings."""
    draw(frame, alt, columns, width="content", placeholder="–")


def titled(title: str, rows: Sequence[Row]) -> None:
    """Draw rows whose keys are the headings, or nothing if there are none."""
    if rows:
        st.subheader(title, anchor=False)
        fitted(dataframe(list(rows[0]), rows), title)


def tokens(whole: Tokenization, alt: str = "Tokens", shown: Sequence[str] | None = None) -> None:
    """Draw a text's tokens."""
    import pyarrow as pa

    distinct, places = np.unique(whole.ids, return_inverse=True)
    used = list(map(whole.lookup, distinct.tolist()))
    table = pa.table(
        {"id": distinct, **_spellings([t.bytes for t in used], [t.piece for t in used])}
    )
    table = table.append_column("kind", pa.array(token.kind for token in used)).take(places)
    for name, positions in (("start", whole.starts), ("end", whole.ends)):
        table = table.append_column(name, pa.array(positions, mask=whole.starts < 0))
    table = table.add_column(0, "place", pa.array(np.arange(whole.count)))
    draw(table.select(["place", *shown]) if shown else table, alt, TOKEN_COLUMNS)


def _spellings(data: Sequence[bytes], pieces: Sequence[str]) -> dict[str, list[str]]:
    """Return the three columns in which a table spells tokens."""
    return {
        "text": [spaced(readable(each)) for each in data],
        "piece": list(map(spaced, pieces)),
        "bytes": [each.hex(" ") for each in data],
    }


def matches(found: Matches, key: str, alt: str, several: bool = False) -> None:
    """Draw a vocabulary's tokens, and their downloads."""
    import pyarrow as pa

    parts = []
    for part in found.parts():
        cells = part.cells()
        parts.append(pa.table(cells | _spellings(cells["bytes"], cells["piece"])))
    table = pa.concat_tables(parts, promote_options="default")
    hidden = {"tokenizer": not several, "boundary": table["boundary"].null_count == len(table)}
    table = table.select([column for column in found.columns if not hidden.get(column)])
    draw(table, alt, TOKEN_COLUMNS, height=490 if len(table) > 13 else "content")
    with st.container(horizontal=True):
        widgets.download(found.to_csv, "tokens", "csv", f"{key}_csv")
        widgets.download(found.to_json, "tokens", "json", f"{key}_json")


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
        draw(frame, alt, config, placeholder="–")
    else:
        fitted(frame, alt, config)


def _configured(column: Column) -> ColumnConfig:
    title, meaning = column.title, column.meaning
    if column.notation is TEXT:
        return st.column_config.TextColumn(title, help=meaning, pinned=column.name == "tokenizer")
    if column.notation is YES_NO:
        return st.column_config.CheckboxColumn(title, help=meaning)
    return st.column_config.NumberColumn(title, help=meaning, format=column.notation.printf)
