import streamlit as st

from tokcore.ui import shell, widgets
from tokcore.ui.vocabulary import card, charts, extend, search, variants

shell.enter()
widgets.heading("Vocabulary", "Browse and search every token that a tokenizer knows.")

views = {
    "Search": search.show,
    "Word variants": variants.show,
    "Card": card.show,
    "Make-up": charts.show_makeup,
    "Overlap": charts.show_overlap,
    "Try adding tokens": extend.show,
}
tabs = st.tabs(list(views), key="view", on_change="rerun", bind="query-params")
for tab, show in zip(tabs, views.values(), strict=True):
    if tab.open:
        with tab, widgets.contained():
            show()
