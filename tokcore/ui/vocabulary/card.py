"""One tokenizer's card."""

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.vocabulary import card
from tokcore.table import Row, dataframe
from tokcore.text import counted, visible
from tokcore.ui import widgets


def show(tokenizer: Tokenizer) -> None:
    with st.spinner("Reading the vocabulary…"):
        found = card(tokenizer)
    with st.container(horizontal=True, gap="medium"):
        for label, value, meaning in found.sizes:
            st.metric(label, value, format="%,d", help=meaning, width="content")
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
            {"Id": token.id, "Piece": visible(token.piece), "Roles": token.roles}
            for token in found.special
        ]
        st.dataframe(
            dataframe(["Id", "Piece", "Roles"], rows), hide_index=True, alt="Special tokens"
        )
        widgets.download(found.to_csv, "card", "csv", "vocab_card")
