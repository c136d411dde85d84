from collections.abc import Callable

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.ui import picker, shell, widgets
from tokcore.ui.vocabulary import card, charts, extend, search, variants

shell.enter()
widgets.heading("Vocabulary", "Browse and search every token that a tokenizer knows.")

top = st.container()
views: dict[str, Callable[[list[Tokenizer]], None]] = {
    "Search": search.show,
    "Word variants": variants.show,
    "Card": lambda chosen: card.show(chosen[0]),
    "Make-up": charts.show_makeup,
    "Overlap": charts.show_overlap,
    "Try adding tokens": lambda chosen: extend.show(chosen[0]),
}
tabs = st.tabs(list(views), key="view", on_change="rerun", bind="query-params")
name, tab = next((name, tab) for name, tab in zip(views, tabs, strict=True) if tab.open)

several = name not in ("Card", "Try adding tokens")
if name == "Search":
    several = st.session_state.get(search.SEVERAL, False)
with top:
    tokenizers = picker.pick_many() if several else list(filter(None, [picker.pick_one()]))
if tokenizers:
    with tab, widgets.contained():
        views[name](tokenizers)
