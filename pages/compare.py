import streamlit as st

from tokcore.ui import picker, shell, widgets
from tokcore.ui.live import compare, examples
from tokcore.ui.view import editor

shell.enter()
widgets.heading("Compare", "See where tokenizers cut the same text differently.")
tokenizers = picker.pick_many()
with st.container(horizontal=True, vertical_alignment="center"):
    examples.presets()
    examples.menu("compare")
    st.space("stretch")
    switches = editor.switches()

compare.view(tokenizers, switches)

if tokenizers:
    summary, tables = st.tabs(["Summary", "Token tables"], key="compare_tab", on_change="rerun")
    if summary.open:
        with summary, widgets.contained():
            compare.summary(tokenizers, switches)
    if tables.open:
        with tables, widgets.contained():
            compare.token_tables(tokenizers, switches)
