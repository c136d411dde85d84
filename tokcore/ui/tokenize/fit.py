"""Whether the text fits the model, and the start of it that does."""

from functools import partial

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.counting.prices import window_of
from tokcore.operations.truncate import truncate
from tokcore.text import counted
from tokcore.ui import state, widgets
from tokcore.ui.state import Switches
from tokcore.ui.view import editor

_END_SHOWN = 400  # characters


def notes(tokenizer: Tokenizer, tokens: int, switches: Switches) -> list[editor.Note]:
    """Return a note if a text of so many tokens, as the switches count them, is past the window."""
    window, adds = window_of(tokenizer.info), 0 if switches.add_special else tokenizer.adds
    if window is None or tokens + adds <= window:
        return []
    besides = f", with the {counted(adds, 'special token')} that the model adds" if adds else ""
    past = f"{counted(tokens + adds - window, 'token')} past the window of {window:,}"
    return [("note", f"The text is {past}{besides}. The Truncate tab cuts it to fit.")]


def show(tokenizer: Tokenizer, switches: Switches) -> None:
    """Draw the tab. Its limit is the model's window until the visitor gives another."""
    window = window_of(tokenizer.info)
    limit = st.number_input(
        "Most tokens",
        min_value=1,
        value=None,
        step=64,
        key="truncate_limit",
        persist_state="session",
        placeholder=f"{window:,} (the model's window)" if window else "Such as 512",
        help="With “Add special tokens”, or at the model's window, room is left for those.",
        width=280,
    )
    if editor.refusal():
        widgets.note("The text is too long for this page.")
    elif most := limit or window:
        editor.details(partial(_cut, tokenizer, most, switches))


def _cut(tokenizer: Tokenizer, most: int, switches: Switches) -> None:
    text = state.text()
    cut = truncate(
        tokenizer,
        text,
        most,
        add_special=switches.add_special,
        parse_special=switches.parse_special,
    )
    tokens = counted(cut.tokens, "token")
    if not cut.truncated:
        widgets.message("Fits", f"The text has {tokens}, so nothing is cut.", "green")
        return
    kept = f"The first {len(cut.text):,} of {counted(len(text), 'character')} make {tokens}."
    widgets.message("Cut", " ".join([kept, *cut.notes]), "orange")
    st.caption("It then ends like this:")
    start = "…" if len(cut.text) > _END_SHOWN else ""
    st.container(border=True).text(start + cut.text[-_END_SHOWN:])
    with st.container(horizontal=True):
        widgets.download(lambda: cut.text, "truncated", "txt", "truncated_txt", "text")
        if st.button("Put it in the box", icon=":material/content_cut:"):
            state.set_text(cut.text)
            st.rerun()
