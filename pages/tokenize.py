import streamlit as st

from tokcore.ui import picker, shell, widgets
from tokcore.ui.live import examples, tokenize
from tokcore.ui.view import editor

shell.enter()
widgets.heading("Tokenize", "Type, and see what the model sees.")
tokenizer = picker.pick_one()
with st.container(horizontal=True, vertical_alignment="center"):
    examples.menu("tokenize")
    st.space("stretch")
    switches = editor.switches()

tokenize.view(tokenizer, switches)

if tokenizer:
    tokenize.table(tokenizer, switches)
