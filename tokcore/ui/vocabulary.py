"""The Vocabulary page's tabs: search, word variants, card, make-up and overlap."""

import json
from typing import Any

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.charts import vocabulary as charts
from tokcore.operations.pairs import SPACE
from tokcore.operations.vocabulary import MODES, Variants, card, makeup, overlap, variants, vocab
from tokcore.operations.vocabulary.index import KINDS
from tokcore.operations.vocabulary.scripts import LABELS
from tokcore.operations.vocabulary.variants import Variant
from tokcore.table import Row, dataframe
from tokcore.text import counted, visible
from tokcore.ui import tables, widgets
from tokcore.ui.tables import spaced, split

SEVERAL = "vocab_several"
_EXAMPLE = "token"
_MODE_NAMES = {"hex": "Hex bytes", "id": "Id or range", "piece": "Raw piece"}
_HINTS = {
    "regex": r"Such as ^\d{3}$",
    "hex": "Such as e2 89",
    "id": "Such as 42, 100-200 or 50000-",
    "piece": "As the file spells it, such as Ġthe or ##ing",
}
_ORDERS = {
    "Id": ("id", False),
    "Id, highest first": ("id", True),
    "Text": ("text", False),
    "Longest first": ("length", True),
    "Shortest first": ("length", False),
    "Kind": ("kind", False),
    "Script": ("script", False),
}


@st.fragment
def show_search(tokenizers: list[Tokenizer]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search",
            _EXAMPLE,
            key="vocab_query",
            type="search",
            live="120ms",
            placeholder=_HINTS.get(st.session_state.get("vocab_mode", ""), "Such as é or light"),
            persist_state="session",
            help="Finds what tokens stand for, however the vocabulary spells it. Spaces count.",
        )
        mode = st.selectbox(
            "Match",
            MODES,
            format_func=lambda mode: _MODE_NAMES.get(mode, mode.capitalize()),
            key="vocab_mode",
            width=150,
            persist_state="session",
        )
        order = st.selectbox(
            "Sort by", _ORDERS, key="vocab_sort", width=170, persist_state="session"
        )
        filters = st.popover("Filters", icon=":material/filter_list:")
        ignore_case = st.toggle("Ignore case", key="vocab_case", persist_state="session")
        # The picker, which this changes, is outside the fragment.
        st.toggle("Search several", key=SEVERAL, on_change=st.rerun, persist_state="session")
    with filters:
        kept: dict[str, Any] = {"on_change": _drop_example, "persist_state": "session"}
        kinds = st.pills("Kind", KINDS, selection_mode="multi", key="vocab_kinds", **kept)
        scripts = st.multiselect(
            "Script", sorted(LABELS), key="vocab_scripts", select_all=False, **kept
        )
        with st.container(horizontal=True):
            shortest, longest = (
                st.number_input(label, 0, value=None, key=f"vocab_{label}", **kept)
                for label in ("Fewest characters", "Most characters")
            )
    with widgets.contained():
        with st.spinner("Reading the vocabulary…"):
            query = _as_meant(query, mode, tokenizers)
            matches = vocab(
                tokenizers,
                query,
                mode,
                ignore_case=ignore_case,
                kinds=kinds,
                scripts=scripts,
                min_length=shortest,
                max_length=longest,
            )
        active = [*kinds, *scripts]
        if shortest is not None:
            active.append(f"{shortest} or more characters")
        if longest is not None:
            active.append(f"at most {longest} characters")
        total = counted(len(matches.source), "token")
        summary = f"**{len(matches):,}** of {total}" if query or active else f"**{total}**"
        st.markdown(f"{summary} :gray[· filtered: {', '.join(active)}]" if active else summary)
        if not matches:
            if (
                query
                and active
                and (unfiltered := vocab(tokenizers, query, mode, ignore_case=ignore_case))
            ):
                found = counted(len(unfiltered), "token")
                widgets.note(f"The search finds {found}, but none passes the filters. Clear one.")
            elif query:
                widgets.note(
                    "No token matches. Try Ignore case, or Raw piece for a spelling like Ġthe."
                )
            else:
                widgets.note("No token passes these filters.")
            return
        if order != "Id":
            matches = matches.sorted(*_ORDERS[order])
        tables.matches(matches, "vocab", "Tokens", several=len(tokenizers) > 1)


def _drop_example() -> None:
    """Empty the search box if it still holds the example, which nobody means to filter."""
    if st.session_state.vocab_query == _EXAMPLE:
        st.session_state.vocab_query = ""


def _as_meant(query: str, mode: str, tokenizers: list[Tokenizer]) -> str:
    """Return the query with the table's sign for a space read as one, unless tokens spell it so."""
    if SPACE in query and not vocab(tokenizers, query, mode):
        return query.replace(SPACE, " ")
    return query


@st.fragment
def show_variants(tokenizers: list[Tokenizer]) -> None:
    word = st.text_input(
        "Word", "hello", max_chars=200, key="vocab_word", live=True, persist_state="session"
    )
    if not word.strip():
        widgets.note("Type a word to see whether each of its forms is one token.")
        return
    with widgets.contained():
        with st.spinner("Reading the vocabularies…"):
            found = variants(tokenizers, word.lstrip(SPACE) or word)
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
    tables.draw(frame, "Variants", pinned)
    st.caption("✓ one token, with its id. Otherwise, how it is split. ␣ is a space.")


def _cell(variant: Variant) -> str:
    if variant.one_token:
        return f"✓ {variant.tokens[0].id}"
    return split(token.text for token in variant.tokens) or "no such token"


def _logit_bias(found: Variants, names: list[str]) -> None:
    st.subheader("Ids for logit_bias", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Ids of", names, key="vocab_bias_of", width=320, persist_state="session"
        )
        bias = st.number_input(
            "Bias",
            -100,
            100,
            -100,
            key="vocab_bias_value",
            width=140,
            persist_state="session",
            help="-100 bans a token, and 100 forces it.",
        )
        text = json.dumps(found.logit_bias(bias, name))
        widgets.download(lambda: text, "logit_bias", "json", "vocab_bias")
    st.code(text, "json", wrap_lines=True)
    st.caption("Only variants that are one token: a bias on part of a word hits other words too.")


def show_card(tokenizer: Tokenizer) -> None:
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
        tables.draw(dataframe(["Id", "Piece", "Roles"], rows), "Special tokens")
        widgets.download(found.to_csv, "card", "csv", "vocab_card")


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
        name = st.selectbox("Tokens of", chosen, key="vocab_only_of", persist_state="session")
        others = [other for other in chosen if other != name]
        lacking = st.selectbox(
            "That are not in",
            others,
            index=None,
            key="vocab_only_not",
            placeholder="Any of the others",
            persist_state="session",
        )
    with widgets.contained():
        others = [lacking] if lacking else others
        matches = vocab(chosen[name], not_in=[chosen[other] for other in others])
        st.markdown(f"**{len(matches):,}** of {counted(len(matches.source), 'token')}")
        if matches:
            tables.matches(matches, "vocab_only", "Tokens that the others lack")
