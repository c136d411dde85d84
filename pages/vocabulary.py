from collections.abc import Callable

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.ui import picker, shell, vocabulary, widgets

shell.enter()
widgets.heading("Vocabulary", "Browse and search every token that a tokenizer knows.")

top = st.container()
views: dict[str, Callable[[list[Tokenizer]], None]] = {
    "Search": vocabulary.show_search,
    "Word variants": vocabulary.show_variants,
    "Card": lambda chosen: vocabulary.show_card(chosen[0]),
    "Make-up": vocabulary.show_makeup,
    "Overlap": vocabulary.show_overlap,
}
tabs = st.tabs(list(views), key="view", on_change="rerun", bind="query-params")
name, tab = next((name, tab) for name, tab in zip(views, tabs, strict=True) if tab.open)

several = name != "Card"
if name == "Search":
    several = st.session_state.get(vocabulary.SEVERAL, False)
with top:
    tokenizers = picker.pick_many() if several else list(filter(None, [picker.pick_one()]))
if tokenizers:
    with tab, widgets.contained():
        views[name](tokenizers)
