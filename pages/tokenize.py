import streamlit as st

from tokcore.ui import examples, picker, shell, state, widgets
from tokcore.ui.tokenize import capture, decode, explain, fit, live

shell.enter()
widgets.heading("Tokenize", "Type, and see what the model sees.")
tokenizer = picker.pick_one()
with st.container(horizontal=True, vertical_alignment="center"):
    examples.menu("tokenize")
    st.space("stretch")
    chosen = state.show_switches()

live.view(tokenizer, chosen)


def open_in_decoder(ids: list[int]) -> None:
    decode.send_ids(ids)
    st.session_state.tokenize_tab = "Decode"


table, decoder, why, cut, captured = st.tabs(
    ["Token table", "Decode", "Why this split", "Truncate", "Last captured tokens"],
    key="tokenize_tab",
    on_change="rerun",
)
if tokenizer and table.open:
    with table, widgets.contained():
        live.table(tokenizer, chosen, on_ids=open_in_decoder)
if tokenizer and decoder.open:
    with decoder:
        decode.show(tokenizer, chosen)
if tokenizer and why.open:
    with why:
        explain.show(tokenizer, state.text(), chosen.add_special, chosen.parse_special)
if tokenizer and cut.open:
    with cut:
        fit.show(tokenizer, chosen)
if captured.open:
    with captured:
        capture.show()
