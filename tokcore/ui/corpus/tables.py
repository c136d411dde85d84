"""Rows of figures as tables, with each metric's definition one hover away."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import streamlit as st

from tokcore.operations.corpus.export import SHARES, TITLES
from tokcore.operations.corpus.metrics import DEFINITIONS
from tokcore.table import Row, dataframe
from tokcore.ui.tables import excerpt, fitted

if TYPE_CHECKING:
    from streamlit.elements.lib.column_types import ColumnConfig

_RATIOS = (
    *("tokens_per_character", "characters_per_token", "bytes_per_token"),
    *("fertility", "premium", "gini", "renyi_efficiency"),
)
# A small loss is never rounded to none, nor most documents to all.
_SHARES = {"lost_share": "%.3g%%", "fit_share": "%.6g%%"}
_TEXT = ("tokenizer", "group", "file", "text", "piece", "kind", "character", "code_point", "name")


def show(rows: Sequence[Row], columns: Sequence[str], alt: str) -> None:
    """Columns that are empty throughout are left out."""
    shown = [c for c in columns if c in ("rank", "cost") or any(row[c] is not None for row in rows)]
    frame = dataframe(shown, rows)
    for column in set(shown) & set(_TEXT):
        frame[column] = frame[column].map(excerpt)
    for column in set(shown) & set(SHARES):
        frame[column] = frame[column].astype(float) * 100
    fitted(frame, alt, {column: _column(column) for column in shown})


def _column(name: str) -> ColumnConfig:
    title, meaning = TITLES.get(name, name.replace("_", " ").capitalize()), DEFINITIONS.get(name)
    if name in (*_TEXT, "unranked", "origin", "revision", "engine"):
        return st.column_config.TextColumn(title, help=meaning, pinned=name == "tokenizer")
    if name in SHARES:
        return st.column_config.NumberColumn(
            title, help=meaning, format=_SHARES.get(name, "%.2f%%")
        )
    layout = "%.3f" if name in _RATIOS else {"cost": "%,.6f", "id": "%d"}.get(name, "%,d")
    return st.column_config.NumberColumn(title, help=meaning, format=layout)
