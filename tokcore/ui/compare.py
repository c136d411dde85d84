"""The Compare page's live rows, and its chart and tables."""

from collections.abc import Sequence

import altair as alt
import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts.colours import colours
from tokcore.charts.common import tokens_per_character
from tokcore.operations.compare import COMPARISON_COLUMNS, Attempt, Comparison, compare
from tokcore.result import as_json
from tokcore.text import clean, percent
from tokcore.ui import state, tables, widgets
from tokcore.ui.state import Switches
from tokcore.ui.view import attempts, component, editor

TABLES_IN_A_ROW = 4
_BAR_PIXELS, _AXIS_PIXELS = 24, 74

_SHOWN = (
    *("tokenizer", "tokens", "change", "lost_share", "tokens_per_character"),
    *("boundary_agreement", "vocab_size", "lossless", "unknown", "dropped", "rewritten"),
)


def _comparison(
    tokenizers: Sequence[Tokenizer], switches: Switches, baseline: str = ""
) -> Comparison:
    return Comparison(clean(state.text())[0], attempts.every(tokenizers, switches), baseline)


@st.fragment(key=editor.VIEW)
def view(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    """Draw the text box and each tokenizer's row. A keystroke reruns only this."""
    with widgets.contained():
        comparison = _comparison(tokenizers, switches)
        bounds, differing, segments, firsts = comparison.alignment
        payload = component.Payload("compare", comparison.text, switches.whitespace)
        payload.add(columns=payload.positions(bounds), differences=payload.array(differing))
        palette = colours([*state.tokenizers(), *(tokenizer.name for tokenizer in tokenizers)])
        for attempt in comparison.attempts:
            name = attempt.tokenizer.name
            tone, remark = _remark(attempt)
            payload.add_row(
                segments.get(name),
                name=name,
                colour=palette[name],
                tone=tone,
                remark=remark,
                columns=payload.array(firsts[name]) if name in firsts else None,
            )
        notes: list[editor.Note] = [("problem", r.error) for r in comparison.attempts if r.error]
        waiting = any(map(_working, comparison.attempts))
        # In a URL, a lone name would be added to the default tokenizers, and two replace them.
        chosen = state.tokenizers()
        names = [*chosen, *chosen] if len(chosen) == 1 else chosen
        editor.show(payload, "compare_view", names, switches, notes, waiting)


def _working(attempt: Attempt) -> bool:
    return attempt.tokenization is None and not attempt.error and not editor.refusal()


def _remark(attempt: Attempt) -> editor.Note:
    """Return what stands after a row's count, and its tone."""
    tokens = attempt.tokenization
    if tokens is None:
        if attempt.error:
            return "problem", "failed"
        return "note", "working…" if _working(attempt) else ""
    if tokens.lost:
        return "problem", f"loses {percent(tokens.lost_share or 0)}"
    return "note", "token" if tokens.count == 1 else "tokens"


def chart(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    """Draw the tokens per character of the text in the box."""
    frame = _comparison(tokenizers, switches).to_dataframe()
    if frame["tokens_per_character"].isna().all():
        # Keeps its room, so that the text box does not move at the first keystroke.
        st.space(len(tokenizers) * _BAR_PIXELS + _AXIS_PIXELS)
        return
    bars = tokens_per_character(frame, state.tokenizers()).properties(height=alt.Step(_BAR_PIXELS))
    st.altair_chart(bars, width="stretch", alt="Tokens per character by tokenizer")


def summary(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    """Draw a row of figures for each tokenizer, against a baseline, and the downloads."""
    if editor.refusal():
        widgets.note("The text is too long for this page.")
        return
    names = [tokenizer.name for tokenizer in tokenizers]
    text = editor.latest_text()

    def latest() -> Comparison:
        _, add, parse = switches
        return compare(tokenizers, text(), baseline=baseline, add_special=add, parse_special=parse)

    baseline = st.selectbox("Baseline", names, key="baseline", persist_state="page", width=320)
    editor.details(lambda: _figures(_comparison(tokenizers, switches, baseline)))
    with st.container(horizontal=True):
        widgets.download(lambda: latest().to_csv(), "comparison", "csv", "compare_csv")
        widgets.download(
            lambda: as_json(latest().to_dict(ids=True)), "comparison", "json", "compare_json"
        )


def _figures(comparison: Comparison) -> None:
    columns = [COMPARISON_COLUMNS[name] for name in _SHOWN]
    tables.figures(comparison.rows(), columns, "Summary", stretch=True)


def token_tables(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    """Draw each tokenizer's tokens, side by side."""
    ready = _comparison(tokenizers, switches).tokenizations
    if not any(tokens.count for tokens in ready.values()):
        widgets.note("There are no tokens to list.")
        return
    for number, (name, tokens) in enumerate(ready.items()):
        if number % TABLES_IN_A_ROW == 0:
            columns = st.columns(min(len(ready), TABLES_IN_A_ROW))
        with columns[number % TABLES_IN_A_ROW]:
            st.text(name)
            tables.tokens(tokens, f"Tokens of {name}", ("id", "text", "piece"))
