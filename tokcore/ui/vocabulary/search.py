"""Browse and search every token, live."""

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.vocabulary import MODES, vocab
from tokcore.operations.vocabulary.index import KINDS
from tokcore.operations.vocabulary.scripts import LABELS
from tokcore.text import counted
from tokcore.ui import widgets
from tokcore.ui.vocabulary import tokens

SEVERAL = "vocab_several"
_MODE_NAMES = {"hex": "Hex bytes", "id": "Id or range", "piece": "Raw piece"}
_HINTS = {
    "regex": r"Such as ^\d{3}$",
    "hex": "Such as e2 89",
    "id": "Such as 42, 100-200 or 50000-",
    "piece": "As the file spells it, such as Ġthe or ##ing",
}
_ORDERS = {
    "Id": ("id", False),
    "Id, highest first": ("id", True),
    "Text": ("text", False),
    "Longest first": ("length", True),
    "Shortest first": ("length", False),
    "Kind": ("kind", False),
    "Script": ("script", False),
}


@st.fragment
def show(tokenizers: list[Tokenizer]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search",
            "token",
            key="vocab_query",
            type="search",
            live="120ms",
            placeholder=_HINTS.get(st.session_state.get("vocab_mode", ""), "Such as é or light"),
            persist_state="session",
            help="Finds what tokens stand for, however the vocabulary spells it. Spaces count.",
        )
        mode = st.selectbox(
            "Match",
            MODES,
            format_func=lambda mode: _MODE_NAMES.get(mode, mode.capitalize()),
            key="vocab_mode",
            width=150,
            persist_state="session",
        )
        order = st.selectbox(
            "Sort by", _ORDERS, key="vocab_sort", width=170, persist_state="session"
        )
        filters = st.popover("Filters", icon=":material/filter_list:")
        ignore_case = st.toggle("Ignore case", key="vocab_case", persist_state="session")
        # The picker, which this changes, is outside the fragment.
        st.toggle("Search several", key=SEVERAL, on_change=st.rerun, persist_state="session")
    with filters:
        kinds = st.pills(
            "Kind", KINDS, selection_mode="multi", key="vocab_kinds", persist_state="session"
        )
        scripts = st.multiselect(
            "Script", sorted(LABELS), key="vocab_scripts", select_all=False, persist_state="session"
        )
        with st.container(horizontal=True):
            shortest, longest = (
                st.number_input(label, 0, value=None, key=f"vocab_{label}", persist_state="session")
                for label in ("Fewest characters", "Most characters")
            )
    with widgets.contained():
        with st.spinner("Reading the vocabulary…"):
            matches = vocab(
                tokenizers,
                query,
                mode,
                ignore_case=ignore_case,
                kinds=kinds,
                scripts=scripts,
                min_length=shortest,
                max_length=longest,
            )
        active = [*kinds, *scripts]
        active += [f"{shortest} or more characters"] * (shortest is not None)
        active += [f"at most {longest} characters"] * (longest is not None)
        total = counted(len(matches.source), "token")
        summary = f"**{len(matches):,}** of {total}" if query or active else f"**{total}**"
        st.markdown(summary + f" :gray[· filtered: {', '.join(active)}]" * bool(active))
        if not matches:
            widgets.note(
                "No token matches. Try Ignore case, or Raw piece for a spelling like Ġthe."
            )
            return
        if order != "Id":
            matches = matches.sorted(*_ORDERS[order])
        asked = ([t.name for t in tokenizers], query, mode, order, ignore_case, active)
        tokens.table(matches, "vocab", asked, several=len(tokenizers) > 1)
