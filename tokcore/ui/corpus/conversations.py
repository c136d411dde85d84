"""The Corpus page, for a column of conversations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts import chat as charts
from tokcore.operations.chat import CODES, ChatCounts
from tokcore.operations.chat.totals import CONVERSATION_COLUMNS
from tokcore.operations.corpus.conversations import ConversationStats, count_conversations
from tokcore.reading import Corpus
from tokcore.text import counted
from tokcore.ui import state, tables, widgets
from tokcore.ui.corpus import job, results

_SHOWN = (
    *("tokenizer", "tokens", "trained_share", "overhead_share", "conversations", "failed"),
    *("median", "p95", "longest", "untrained"),
)


def show(corpus: Corpus, tokenizers: Sequence[Tokenizer]) -> None:
    window = widgets.context_window("corpus_chat_window", "Model's own")
    found, run = job.results(
        corpus,
        tokenizers,
        ("chat", window),
        lambda missing, show: count_conversations(corpus, missing, None, window, show),
    )
    if run is None or not found:
        return
    stats = ConversationStats(found, run)
    with st.container(border=True, gap="xsmall"):
        results.show_reading(run)
        for failure in stats.failures:
            widgets.message("Not counted", failure.message, "red")
    _counts(stats)


def _counts(stats: ConversationStats) -> None:
    columns = [CONVERSATION_COLUMNS[name] for name in _SHOWN]
    tables.figures(stats.rows(), columns, "Totals for each tokenizer", stretch=True)
    widgets.download(stats.to_csv, "conversations", "csv", "conversations_csv")
    if some := [result for result in stats.counts if result.conversations]:
        frame = pd.concat(
            pd.DataFrame({"tokenizer": result.tokenizer.name, "tokens": np.array(result.lengths)})
            for result in some
        )
        st.altair_chart(charts.lengths(frame, state.tokenizers()), alt="Conversation lengths")
    for result in stats.counts:
        _findings(result)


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
