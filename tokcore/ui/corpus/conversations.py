"""The Corpus page, for a column of conversations."""

from collections.abc import Sequence

import streamlit as st

from tokcore.operations.corpus.conversations import ConversationStats, count_conversations
from tokcore.operations.corpus.read import Corpus
from tokcore.tokenizer import Tokenizer
from tokcore.ui import widgets
from tokcore.ui.chat import counts
from tokcore.ui.corpus import job, results


def show(corpus: Corpus, tokenizers: Sequence[Tokenizer]) -> None:
    window = st.number_input(
        "Context window (tokens)",
        min_value=1,
        value=None,
        step=512,
        placeholder="Each model's own",
        key="corpus_chat_window",
        persist_state="session",
        width=230,
    )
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
    counts.show(stats.counts)
