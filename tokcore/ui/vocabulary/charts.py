"""The make-up of the chosen vocabularies, and what they share."""

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts import vocabulary as charts
from tokcore.operations.vocabulary import makeup, overlap, vocab
from tokcore.text import counted
from tokcore.ui import widgets
from tokcore.ui.vocabulary import tokens


def show_makeup(chosen: list[Tokenizer]) -> None:
    names = [tokenizer.name for tokenizer in chosen]
    with st.spinner("Reading the vocabularies…"):
        scripts, lengths = makeup(chosen, "script"), makeup(chosen, "length")
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("By script", anchor=False, help="The script of a token's letters, if any.")
        st.altair_chart(charts.scripts(scripts.to_dataframe(), names), alt="Tokens by script")
        widgets.download(scripts.to_csv, "scripts", "csv", "vocab_scripts_csv")
    with right:
        st.subheader("By length", anchor=False, help="A word-start mark counts as a character.")
        st.altair_chart(charts.lengths(lengths.to_dataframe(), names), alt="Tokens by length")
        widgets.download(lengths.to_csv, "lengths", "csv", "vocab_lengths_csv")


def show_overlap(chosen: list[Tokenizer]) -> None:
    if len(chosen) == 1:
        widgets.note("Choose a second tokenizer to see what they share.")
        return
    with st.spinner("Reading the vocabularies…"):
        shared = overlap(chosen)
    st.subheader("Shared tokens", anchor=False)
    st.caption(
        "The share of each row's tokens that the column has too. Tokens are matched by their "
        "bytes, so Ġthe and ▁the are the same token."
    )
    st.altair_chart(charts.overlap(shared.to_dataframe(), shared.names), alt="Shared tokens")
    widgets.download(shared.to_csv, "overlap", "csv", "vocab_overlap_csv")
    _only_in({tokenizer.name: tokenizer for tokenizer in chosen})


@st.fragment
def _only_in(chosen: dict[str, Tokenizer]) -> None:
    st.subheader("What only one has", anchor=False)
    with st.container(horizontal=True):
        name = st.selectbox("Tokens of", chosen)
        others = [other for other in chosen if other != name]
        lacking = st.selectbox(
            "That are not in", others, index=None, placeholder="Any of the others"
        )
    with widgets.contained():
        others = [lacking] if lacking else others
        matches = vocab(chosen[name], not_in=[chosen[other] for other in others])
        st.markdown(f"**{len(matches):,}** of {counted(len(matches.source), 'token')}")
        if matches:
            tokens.table(matches, "vocab_only", (name, others))
