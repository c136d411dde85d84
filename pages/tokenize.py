import streamlit as st

from tokcore.ui import capture_panel, decode_panel, explain_panel, picker, shell, state, widgets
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


def open_in_decoder(ids: list[int]) -> None:
    decode_panel.send_ids(ids)
    st.session_state.tokenize_tab = "Decode"


table, decode, explain, capture = st.tabs(
    ["Token table", "Decode", "Why this split", "Last captured tokens"],
    key="tokenize_tab",
    on_change="rerun",
)
if tokenizer and table.open:
    with table, widgets.contained():
        tokenize.table(tokenizer, switches, on_ids=open_in_decoder)
if tokenizer and decode.open:
    with decode:
        decode_panel.show(tokenizer, on_text=state.set_text)
if tokenizer and explain.open:
    with explain:
        explain_panel.show(tokenizer, state.text(), switches.add_special, switches.parse_special)
if capture.open:
    with capture:
        capture_panel.show()
