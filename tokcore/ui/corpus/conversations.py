"""The Corpus page, for a column of conversations."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts import chat as charts
from tokcore.operations.chat.many import count_examples
from tokcore.operations.chat.totals import Finding
from tokcore.operations.corpus.conversations import COLUMNS, ROW_COLUMNS, ConversationStats
from tokcore.reading import Corpus
from tokcore.rows_file import rows_download
from tokcore.table import Row
from tokcore.text import counted
from tokcore.ui import state, tables, widgets
from tokcore.ui.corpus import job, prices, results, source
from tokcore.version import VERSION

_SHOWN = (
    *("tokenizer", "tokens", "input_tokens", "output_tokens", "cost", "monthly_cost"),
    *("trained_share", "overhead_share", "conversations", "failed", "median", "p95", "longest"),
)


def show(corpus: Corpus, tokenizers: Sequence[Tokenizer]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        window = widgets.context_window("corpus_chat_window", "Model's own")
        source.offer_rereading(job.KEY)
    found, run = job.results(
        corpus,
        tokenizers,
        ("chat", window),
        lambda missing, show: count_examples(corpus, missing, window=window, progress=show),
    )
    if run is None or not found:
        return
    given = prices.given(tokenizer.name for tokenizer in tokenizers)
    stats = ConversationStats(found, run, window, given, prices.volume())
    with st.container(border=True, gap="xsmall", key="conversations_verdict"):
        widgets.message("Verdict", stats.verdict, "green")
        results.show_reading(run)
        for failure in stats.failures:
            widgets.message("Not counted", failure.message, "red")
    _table(stats.rows(), _SHOWN, "Totals for each tokenizer")
    if groups := stats.group_rows():
        _table(groups, ("group", *stats.by_group), "Totals for each group")
    names = ["Lengths", "Findings", "Prices", "Export"]
    tabs = st.tabs(names, key="conversations_tab", on_change="rerun")
    for tab, draw in zip(tabs, (_lengths, _findings, _prices, _export), strict=True):
        if tab.open:
            with tab:
                draw(stats)


def _table(rows: Sequence[Row], names: Sequence[str], alt: str) -> None:
    columns = [COLUMNS[name] for name in names if any(row[name] is not None for row in rows)]
    tables.figures(rows, columns, alt, stretch=True)


def _lengths(stats: ConversationStats) -> None:
    frame = pd.concat(
        pd.DataFrame({"tokenizer": counts.info.name, "tokens": counts.lengths})
        for counts in stats.counts
    )
    st.altair_chart(charts.lengths(frame, state.tokenizers()), alt="Conversation lengths")


def _findings(stats: ConversationStats) -> None:
    st.caption("The Audit page lists the rows of each finding.")
    for counts in stats.counts:
        with st.container(border=True):
            st.text(counts.info.name)
            show_findings(counts.reported, list(counts.remarks))


def show_findings(findings: Sequence[Finding], notes: Sequence[str]) -> None:
    """Draw the faults, and under them the advice and the notes."""
    if all(finding.scope == "advice" for finding in findings):
        widgets.message("No findings", "None of the checks found a fault.", "green")
    for finding in findings:
        label = {
            "row": f"{finding.code} · {counted(finding.rows, 'example')}",
            "tokenizer": f"{finding.code} · the format",
            "advice": f"Advice · {finding.code}",
        }[finding.scope]
        colour: Literal["gray", "orange"] = "gray" if finding.scope == "advice" else "orange"
        widgets.message(label, f"{finding.message}\nFix: {finding.fix}", colour)
    for note in notes:
        widgets.note(note)


def _prices(stats: ConversationStats) -> None:
    prices.edit([counts.info for counts in stats.counts], "Requests", outputs=True)
    for note in stats.price_notes:
        widgets.note(note)


def _export(stats: ConversationStats) -> None:
    with st.container(horizontal=True):
        widgets.download(stats.to_csv, "conversations", "csv", "conversations_csv")
        widgets.download(stats.to_json, "conversations", "json", "conversations_json")
        widgets.download(
            lambda: rows_download("csv", ROW_COLUMNS, stats.example_rows()),
            "conversation-rows",
            "csv",
            "conversations_rows",
            "each row's counts",
        )
    st.caption(f"The JSON records the settings, the revisions and tokcore's version, {VERSION}.")
    st.subheader("To repeat this run", anchor=False)
    st.code(stats.command, language="bash", wrap_lines=True)
