"""Many conversations, counted through each tokenizer's chat format."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tokcore.charts import chat as charts
from tokcore.operations.chat import CODES, ChatCounts
from tokcore.table import dataframe, to_csv
from tokcore.text import counted
from tokcore.ui import state, widgets


def _whole(label: str, meaning: str | None = None) -> Any:
    return st.column_config.NumberColumn(label, help=meaning, format="localized")


def show(results: Sequence[ChatCounts], key: str = "chat_counts") -> None:
    rows = [row for result in results for row in result.rows()]
    columns = {
        "tokenizer": "Tokenizer",
        "conversations": _whole("Conversations"),
        "failed": _whole("Not counted", "They could not be read, or the format refused them."),
        "tokens": _whole("Tokens"),
        "trained_share": st.column_config.NumberColumn(
            "Trained on", help="Tokens in the assistant mask / all tokens.", format="percent"
        ),
        "overhead_share": st.column_config.NumberColumn(
            "Overhead", help="Tokens that the format adds / all tokens.", format="percent"
        ),
        "median": _whole("Median length"),
        "p95": _whole("95th percentile"),
        "longest": _whole("Longest"),
        "untrained": _whole("Empty masks", "Conversations in which no token is trained on."),
    }
    st.dataframe(dataframe(list(columns), rows), hide_index=True, column_config=columns)
    if some := [result for result in results if result.conversations]:
        frame = pd.concat(
            pd.DataFrame({"tokenizer": result.tokenizer.name, "tokens": np.array(result.lengths)})
            for result in some
        )
        st.altair_chart(charts.lengths(frame, state.tokenizers()))
    for result in results:
        _findings(result)
    widgets.download(lambda: to_csv(ChatCounts.columns, rows), "conversations", "csv", key)


def _findings(result: ChatCounts) -> None:
    with st.container(border=True):
        st.text(result.tokenizer.name)
        for code in filter(result.examples.__contains__, CODES):
            place, warning = result.examples[code]
            share = f"{result.warnings[code]:,} of {counted(result.conversations, 'conversation')}"
            text = f"{share}, first at {place}. {warning.message}\nFix: {warning.fix}"
            widgets.message(code, text, "orange")
        for place, cause in result.failures[:3]:
            widgets.message("Not counted", f"{place}: {cause}", "red")
        if not (result.examples or result.failures):
            widgets.message("No warnings", "No conversation raises one.", "green")
