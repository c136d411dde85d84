"""The Audit page: its settings, the findings, the lengths, and the rows of a finding."""

import io
from functools import partial

import numpy as np
import pyarrow as pa
import streamlit as st

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.charts import chat as charts
from tokcore.counting.prices import window_of
from tokcore.counting.results import Failure
from tokcore.errors import TokcoreError
from tokcore.operations.audit.result import LENGTH_COLUMNS, ROW_COLUMNS, Audit
from tokcore.operations.chat.conversation import parse_variables
from tokcore.operations.chat.many import count_examples
from tokcore.reading import Corpus
from tokcore.reading.keep import kept_format
from tokcore.rows_file import rows_download
from tokcore.table import ratio
from tokcore.text import counted, percent
from tokcore.ui import tables, widgets
from tokcore.ui.chat import draft
from tokcore.ui.corpus import conversations, job, source

KEY = "audit"
_SAMPLE_LENGTH = 256  # at which the sample has something to show
_ALL = "All rows"
_column = partial(st.column_config.Column, alignment="left")
_COLUMNS = {
    "number": _column("#", width=60, help="The example's number, by which it opens in Chat."),
    "file": _column("File"),
    "line": _column("Line", width=70),
    "side": _column("Side"),
    "tokens": _column("Tokens"),
    "trained": _column("Trained on", help="The tokens within the length that are trained on."),
    "codes": st.column_config.ListColumn("Findings"),
    "detail": _column("Detail"),
}


def run(corpus: Corpus, tokenizer: Tokenizer) -> Audit | None:
    """Draw the settings, and return the audit once the visitor has asked for it."""
    known = window_of(tokenizer.info)
    usual = _SAMPLE_LENGTH if source.is_sample(KEY) else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        length = widgets.context_window(
            "audit_length",
            f"{usual or known:,}" if usual or known else "No limit",
            "Tokens past it are cut off, as in training.",
            "Training length (tokens)",
        )
        typed = st.text_input(
            "Template variables",
            key="chat_variables",
            persist_state="session",
            placeholder="enable_thinking=false",
            width=260,
        )
        template = _template(tokenizer.name)
        source.offer_rereading(KEY)
    variables, length = parse_variables(typed), length or usual
    found, _ = job.results(
        corpus,
        [tokenizer],
        (length, template, typed),
        lambda missing, show: count_examples(
            corpus, missing, template, variables, length, progress=show
        ),
        KEY,
        "Audit the set",
    )
    if found and isinstance(found[0], Failure):
        raise TokcoreError(found[0].message)
    return next(
        (Audit(counts, corpus) for counts in found if not isinstance(counts, Failure)), None
    )


def _template(name: str) -> str | None:
    """Draw a box for the template, which this page shares with Chat, and return it."""
    mine = draft.current()
    st.session_state.audit_template = mine.template(name) or ""
    label = "Your template" if mine.template(name) else "Template"
    with st.popover(label, icon=":material/code:"):
        st.text_area(
            "A Jinja template to use in place of the tokenizer's own",
            key="audit_template",
            height=240,
            max_chars=limits.EDITOR_CHARACTERS.value,
            width=520,
            on_change=lambda: mine.replace_template(name, st.session_state.audit_template or None),
        )
    return mine.template(name)


def summary(result: Audit) -> None:
    rows, clean = len(result.clean), int(result.clean.sum())
    figures = {
        "Examples": (result.examples, f"in {counted(rows, 'row')}"),
        "Clean rows": (clean, f"{percent(clean / rows)} of rows"),
        "Tokens": (result.tokens, f"{int(result.counts.lengths.max()):,} in the longest"),
        "Trained on": (
            result.trained,
            f"{percent(ratio(result.trained, result.tokens) or 0)} of tokens",
        ),
    }
    with st.container(border=True, key="audit_summary"):
        widgets.message("Verdict", result.verdict, "orange" if result.findings else "green")
        with st.container(horizontal=True):
            for label, (value, detail) in figures.items():
                st.metric(label, value, detail, "off", delta_arrow="off", format="%,d")
        with st.container(horizontal=True):
            with widgets.contained():
                make, extension = partial(_clean_file, result), kept_format(result.corpus)
                widgets.download(make, "clean", extension, "audit_clean", "clean rows")
            widgets.download(
                lambda: rows_download("csv", ROW_COLUMNS, result.counts.tables()),
                "audit-rows",
                "csv",
                "audit_rows",
                "findings by row",
            )
            widgets.download(result.to_json, "audit", "json", "audit_json")


def _clean_file(result: Audit) -> bytes:
    stream = io.BytesIO()
    result.write_clean(stream)
    return stream.getvalue()


def findings(result: Audit) -> None:
    st.subheader("Findings", anchor=False)
    with st.container(border=True, key="audit_findings"):
        conversations.show_findings(result.counts.findings, result.notes)


def lengths(result: Audit) -> None:
    st.subheader("Lengths", anchor=False)
    chart, table = st.columns([3, 2], gap="medium")
    chart.altair_chart(
        charts.cut_lengths(result.counts.lengths, result.max_length), alt="Examples by length"
    )
    with table:
        tables.figures(result.by_length(), LENGTH_COLUMNS, "What each length keeps", stretch=True)


def rows(result: Audit) -> None:
    st.subheader("Rows", anchor=False)
    codes = {f"{f.code} ({f.rows:,})": f.code for f in result.findings if f.rows}
    shown = st.pills(
        "Rows with",
        [*codes, _ALL],
        default=next(iter(codes), _ALL),
        required=True,
        label_visibility="collapsed",
        wrap=True,
    )
    chosen = np.arange(result.examples)
    if shown in codes:
        chosen = chosen[result.counts.having(codes[shown])]
    table = result.counts.table(chosen).append_column("number", pa.array(chosen + 1))
    filled = [name for name in _COLUMNS if table[name].null_count < len(table)]
    tables.draw(table.select(filled), "Examples", _COLUMNS)
    # Not a button in each row, which the keyboard cannot press.
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.number_input("Example #", 1, result.examples, int(chosen[0]) + 1, width=160)
        if st.button("Open in Chat", icon=":material/forum:"):
            with st.spinner("Finding the row…"):
                draft.current().open(result.source(number - 1))
            st.session_state.chat_window = result.max_length
            st.switch_page("pages/chat.py")
