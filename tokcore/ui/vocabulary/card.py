"""One tokenizer's card."""

import streamlit as st

from tokcore.operations.vocabulary import card
from tokcore.table import Row, dataframe
from tokcore.text import counted, visible
from tokcore.ui import picker, widgets


def show() -> None:
    tokenizer = picker.pick_one()
    if tokenizer is None:
        return
    with st.spinner("Reading the vocabulary…"):
        found = card(tokenizer)
    with st.container(horizontal=True):
        for label, value, meaning in found.sizes:
            st.metric(label, value, format="%,d", help=meaning, border=True)
    facts, special = st.columns([3, 2], gap="large")
    with facts, st.container(gap="xsmall"):
        st.subheader("How it works", anchor=False)
        for label, fact in found.facts.items():
            with st.container(horizontal=True, wrap=False):
                st.caption(label, width=140)
                st.text(visible(fact), width="stretch")
    with special:
        st.subheader(counted(len(found.special), "special token"), anchor=False)
        rows: list[Row] = [
            {"Id": token.id, "Token": visible(token.piece), "Roles": token.roles}
            for token in found.special
        ]
        st.dataframe(
            dataframe(["Id", "Token", "Roles"], rows), hide_index=True, alt="Special tokens"
        )
        widgets.download("Export card", found.to_csv, "card", "csv", "vocab_card")
