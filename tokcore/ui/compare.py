"""The Compare page's live rows, and its chart and tables."""

import json
from collections.abc import Sequence

import altair as alt
import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts.common import colours, tokens_per_character
from tokcore.operations.compare import Comparison, Reading, compare
from tokcore.operations.corpus.ranking import DEFINITIONS
from tokcore.text import clean, percent
from tokcore.ui import state, tables, widgets
from tokcore.ui.state import Switches
from tokcore.ui.view import component, editor, readings

TABLES_IN_A_ROW = 4
_BAR_PIXELS, _AXIS_PIXELS = 24, 74

_number = st.column_config.NumberColumn
_COLUMNS = {
    "tokenizer": st.column_config.TextColumn("Tokenizer", pinned=True),
    "tokens": _number("Tokens", format="localized"),
    "change": _number(
        "Change", format="%+.1f%%", help="In tokens, against the baseline, without added specials."
    ),
    "lost_share": _number("Text lost", format="%.3g%%", help=DEFINITIONS["lost_share"]),
    "tokens_per_character": _number(
        "Tokens per character", format="%.3f", help=DEFINITIONS["tokens_per_character"]
    ),
    "boundary_agreement": _number(
        "Boundary agreement",
        format="%.1f%%",
        help="Of the cuts that this tokenizer or the baseline makes, the share that both make.",
    ),
    "vocab_size": _number("Vocabulary", format="localized", help="Ids that have a token."),
    "lossless": st.column_config.CheckboxColumn(
        "Lossless", help="Whether the tokens decode to exactly the text."
    ),
    "unknown": _number("Unknown", help="Characters that became the unknown token."),
    "dropped": _number("Dropped", help="Characters that vanished."),
    "rewritten": _number("Rewritten", help="Characters that decode as others, and insertions."),
}


def _comparison(
    tokenizers: Sequence[Tokenizer], switches: Switches, baseline: str = ""
) -> Comparison:
    return Comparison(clean(state.text())[0], readings.every(tokenizers, switches), baseline)


@st.fragment(key=editor.VIEW)
def view(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    with widgets.contained():
        comparison = _comparison(tokenizers, switches)
        bounds, differing, segments, firsts = comparison.alignment
        message = component.Message("compare", comparison.text, switches.whitespace)
        message.add(columns=message.positions(bounds), differences=message.array(differing))
        palette = colours([*state.tokenizers(), *(tokenizer.name for tokenizer in tokenizers)])
        for reading in comparison.readings:
            name = reading.tokenizer.name
            tone, remark = _remark(reading)
            message.add_row(
                segments.get(name),
                name=name,
                colour=palette[name],
                tone=tone,
                remark=remark,
                columns=message.array(firsts[name]) if name in firsts else None,
            )
        notes: list[editor.Note] = [("problem", r.error) for r in comparison.readings if r.error]
        waiting = any(map(_working, comparison.readings))
        # In a URL, a lone name would be added to the default tokenizers, and two replace them.
        names = state.tokenizers() * (2 if len(state.tokenizers()) == 1 else 1)
        editor.show(message, "compare_view", names, switches, notes, waiting)


def _working(reading: Reading) -> bool:
    return reading.tokenization is None and not reading.error and not editor.refusal()


def _remark(reading: Reading) -> editor.Note:
    tokens = reading.tokenization
    if tokens is None:
        return ("problem", "failed") if reading.error else ("note", "working…" * _working(reading))
    if tokens.lost:
        return "problem", f"loses {percent(tokens.lost_share or 0)}"
    return "note", "token" if tokens.count == 1 else "tokens"


def chart(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    frame = _comparison(tokenizers, switches).to_dataframe()
    if frame["tokens_per_character"].isna().all():
        # Keeps its room, so that the text box does not move at the first keystroke.
        st.space(len(tokenizers) * _BAR_PIXELS + _AXIS_PIXELS)
        return
    bars = tokens_per_character(frame, state.tokenizers()).properties(height=alt.Step(_BAR_PIXELS))
    st.altair_chart(bars, width="stretch", alt="Tokens per character by tokenizer")


def summary(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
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
        widgets.download(lambda: _json(latest()), "comparison", "json", "compare_json")


def _figures(comparison: Comparison) -> None:
    frame = comparison.to_dataframe()[list(_COLUMNS)]
    shares = ["change", "boundary_agreement", "lost_share"]
    frame[shares] = frame[shares].astype(float) * 100
    st.dataframe(frame, column_config=_COLUMNS, hide_index=True, placeholder="–", alt="Summary")


def _json(comparison: Comparison) -> str:
    ids = {name: tokens.ids for name, tokens in comparison.tokenizations.items()}
    rows = [{**row, "ids": ids.get(str(row["tokenizer"]))} for row in comparison.rows()]
    return json.dumps(rows, ensure_ascii=False)


def token_tables(tokenizers: Sequence[Tokenizer], switches: Switches) -> None:
    ready = _comparison(tokenizers, switches).tokenizations
    longest = max((tokens.count for tokens in ready.values()), default=0)
    if not longest:
        widgets.note("There are no tokens to list.")
        return
    page = tables.choose_page(longest, "compare_page")
    for number, (name, tokens) in enumerate(ready.items()):
        if number % TABLES_IN_A_ROW == 0:
            columns = st.columns(min(len(ready), TABLES_IN_A_ROW))
        with columns[number % TABLES_IN_A_ROW]:
            st.text(name)
            tables.tokens(tokens, page, ("id", "text", "piece"))
