"""The Tokenize page's live view and token table."""

from collections.abc import Callable

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.segments import segments
from tokcore.text import clean, percent
from tokcore.tokens import Tokenization
from tokcore.ui import state, tables, widgets
from tokcore.ui.state import Switches
from tokcore.ui.tokenize import fit
from tokcore.ui.view import attempts, component, editor


@st.fragment(key=editor.VIEW)
def view(tokenizer: Tokenizer | None, switches: Switches) -> None:
    """Draw the text box and its tokens. The box stays even where there is no result."""
    with widgets.contained():
        text = clean(state.text())[0]
        _, tokens, error = attempts.one(tokenizer, switches) if tokenizer else (None, None, None)
        payload = component.Payload("tokenize", text, switches.whitespace)
        payload.add_row(None if tokens is None else segments(tokens))
        rate = None if tokens is None else tokens.tokens_per_character
        counts = {
            "tokens": None if tokens is None else tokens.count,
            "characters": len(text),
            "bytes": len(text.encode()),
            "ratio": None if rate is None else f"{rate:.3f}",
            "lost": None if tokens is None else _lost(tokens),
        }
        payload.add(counts=counts)
        notes: list[editor.Note] = [("problem", error)] if error else []
        if tokenizer and tokens is not None:
            notes += fit.notes(tokenizer, tokens.count, switches)
        editor.show(payload, "tokenize_view", [state.tokenizer()], switches, notes)


def _lost(tokens: Tokenization) -> str:
    return percent(tokens.lost_share or 0) if tokens.lost else "0%"


def table(tokenizer: Tokenizer, switches: Switches, on_ids: Callable[[list[int]], None]) -> None:
    """Draw the token table. `on_ids` gets the ids if the visitor wants them decoded."""
    if editor.refusal():
        widgets.note("The text is too long for this page.")
        return
    text = editor.latest_text()

    def latest() -> Tokenization:
        return tokenizer.tokenize(text(), switches.add_special, switches.parse_special)

    def send() -> None:
        with widgets.contained():
            on_ids(latest().ids)

    editor.details(lambda: _rows(tokenizer, switches))
    with st.container(horizontal=True):
        widgets.download(lambda: latest().to_csv(), "tokens", "csv", "tokens_csv")
        st.button("Decode these ids", icon=":material/arrow_forward:", on_click=send)


def _rows(tokenizer: Tokenizer, switches: Switches) -> None:
    tokens = attempts.one(tokenizer, switches).tokenization
    if tokens is None or not tokens.count:
        widgets.note("There are no tokens to list.")
    else:
        tables.tokens(tokens)
