"""A word's variants in each tokenizer, and their ids for `logit_bias`."""

import json

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.vocabulary import Variants, variants
from tokcore.operations.vocabulary.variants import Variant
from tokcore.table import dataframe
from tokcore.ui import widgets
from tokcore.ui.tables import spaced, split


@st.fragment
def show(tokenizers: list[Tokenizer]) -> None:
    word = st.text_input(
        "Word", "hello", max_chars=200, key="vocab_word", live=True, persist_state="session"
    )
    if not word.strip():
        widgets.note("Type a word to see whether each of its forms is one token.")
        return
    with widgets.contained():
        with st.spinner("Reading the vocabularies…"):
            found = variants(tokenizers, word)
        names = [tokenizer.name for tokenizer in tokenizers]
        _matrix(found, names)
        _logit_bias(found, names)


def _matrix(found: Variants, names: list[str]) -> None:
    rows = {
        variant.text: {"Variant": spaced(variant.text), **dict.fromkeys(names, "")}
        for variant in found.variants
    }
    for variant in found.variants:
        row = rows[variant.text]
        row[variant.tokenizer] = f"{row[variant.tokenizer]}  {_cell(variant)}".strip()
    frame = dataframe(["Variant", *names], list(rows.values()))
    pinned = {"Variant": st.column_config.Column(pinned=True)}
    st.dataframe(frame, hide_index=True, column_config=pinned, alt="Variants")
    st.caption("✓ one token, with its id. Otherwise, how it is split. ␣ is a space.")


def _cell(variant: Variant) -> str:
    if variant.one_token:
        return f"✓ {variant.tokens[0].id}"
    return split(token.text for token in variant.tokens) or "no such token"


def _logit_bias(found: Variants, names: list[str]) -> None:
    st.subheader("Ids for logit_bias", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Ids of", names, width=320)
        bias = st.number_input(
            "Bias", -100, 100, -100, width=140, help="-100 bans a token, and 100 forces it."
        )
        text = json.dumps(found.logit_bias(bias, name))
        widgets.download(lambda: text, "logit_bias", "json", "vocab_bias")
    st.code(text, "json", wrap_lines=True)
    st.caption("Only variants that are one token: a bias on part of a word hits other words too.")
