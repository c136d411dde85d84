import streamlit as st

from tokcore.ui import picker, shell, switches, widgets
from tokcore.ui.compare import diff, live
from tokcore.ui.live import examples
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
        chosen = switches.show()

live.view(tokenizers, chosen)
if tokenizers:
    with chart:
        editor.details(lambda: live.chart(tokenizers, chosen))

summary, tables, same = st.tabs(
    ["Summary", "Token tables", "Are these two the same?"], key="compare_tab", on_change="rerun"
)
if tokenizers and summary.open:
    with summary, widgets.contained():
        live.summary(tokenizers, chosen)
if tokenizers and tables.open:
    with tables:
        editor.details(lambda: live.token_tables(tokenizers, chosen))
if tokenizers and same.open:
    with same:
        diff.show(tokenizers)
