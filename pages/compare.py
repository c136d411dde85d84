import streamlit as st

from tokcore.ui import diff_panel, picker, shell, widgets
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

summary, tables, same = st.tabs(
    ["Summary", "Token tables", "Are these two the same?"], key="compare_tab", on_change="rerun"
)
if tokenizers and summary.open:
    with summary, widgets.contained():
        compare.summary(tokenizers, switches)
if tokenizers and tables.open:
    with tables, widgets.contained():
        compare.token_tables(tokenizers, switches)
if same.open:
    with same:
        diff_panel.show(tokenizers)
