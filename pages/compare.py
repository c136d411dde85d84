import streamlit as st

from tokcore.ui import compare, diff, examples, picker, shell, state, widgets
from tokcore.ui.view import editor

shell.enter()
widgets.heading("Compare", "See where tokenizers cut the same text differently.")
choices, chart = st.columns([3, 2], gap="medium")
with choices:
    tokenizers = picker.pick_many()
    with st.container(horizontal=True):
        examples.presets()
        examples.menu("compare")
    with st.container(horizontal=True):
        chosen = state.show_switches()

compare.view(tokenizers, chosen)
if tokenizers:
    with chart:
        editor.details(lambda: compare.chart(tokenizers, chosen))

summary, tables, same = st.tabs(
    ["Summary", "Token tables", "Are these two the same?"], key="compare_tab", on_change="rerun"
)
if tokenizers and summary.open:
    with summary, widgets.contained():
        compare.summary(tokenizers, chosen)
if tokenizers and tables.open:
    with tables:
        editor.details(lambda: compare.token_tables(tokenizers, chosen))
if tokenizers and same.open:
    with same:
        diff.show(tokenizers)
