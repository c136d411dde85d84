"""Try adding tokens to a private copy, and download it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore import settings
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.read import Corpus
from tokcore.operations.extend import (
    EXAMPLE_TOKENIZER,
    extend,
    extendable,
    format_tokens,
    parse_tokens,
)
from tokcore.operations.extend.result import Extension
from tokcore.table import dataframe
from tokcore.text import percent, visible
from tokcore.tokenizer import Tokenizer
from tokcore.ui import picker, state, widgets
from tokcore.ui.corpus.source import on_page, pick_corpus
from tokcore.ui.vocabulary import job
from tokcore.ui.vocabulary.tokens import spaced, split

SUGGESTED, OWN = "Suggest words", "My own tokens"
_MOST_SUGGESTED = 10_000
_COLUMNS = {
    "token": ("Token", "␣ is a space."),
    "id": ("Id", None),
    "uses": ("Uses", "How often the extended tokenizer uses it in this corpus."),
    "saved": ("Tokens saved", "Around its uses. The column adds up to the total."),
    "longer": ("Longer", "Documents that got longer, mostly through this token."),
    "broken": ("Broken", "Documents whose round trip it breaks."),
}


class _Request(NamedTuple):
    corpus: Corpus | None
    tokens: str
    suggest: int
    whole_words: bool


def show() -> None:
    tokenizer = picker.pick_one()
    if tokenizer is None:
        return
    try:
        extendable(tokenizer)
    except TokcoreError as error:
        widgets.note(str(error))
        if settings.hub_allowed():
            choice = (EXAMPLE_TOKENIZER,)
            st.button(
                "Try it with GPT-2", type="primary", on_click=state.set_tokenizer, args=choice
            )
    else:
        _trial(tokenizer)


@st.fragment
def _trial(tokenizer: Tokenizer) -> None:
    # The copy shares its original's model, so it must go when the original does.
    kept: WeakKeyDictionary[Tokenizer, tuple[_Request, Extension]] = st.session_state.setdefault(
        "extensions", WeakKeyDictionary()
    )
    with widgets.contained():
        request = _ask()
        ready = request.corpus is not None and bool(request.suggest or request.tokens.strip())
        pressed = st.button("Try these tokens", type="primary", disabled=not ready)
        first_visit = not st.session_state.get("extend_opened")
        st.session_state.extend_opened = True
        if pressed or (first_visit and ready):
            with job.running("extend") as progress:
                result = extend(
                    tokenizer,
                    parse_tokens(request.tokens),
                    request.corpus,
                    suggest=request.suggest,
                    whole_words=request.whole_words,
                    progress=progress,
                )
                kept.clear()
                kept[tokenizer] = request, result
        if tokenizer in kept:
            asked, result = kept[tokenizer]
            if asked != request:
                widgets.message("Out of date", "The result below is for earlier input.", "orange")
            _result(result)


def _ask() -> _Request:
    left, right = st.columns([2, 3])
    tokens, suggest = "", 0
    st.session_state.setdefault("extend_source", SUGGESTED)
    with left.container(border=True):
        source = st.segmented_control(
            "Tokens to add",
            [SUGGESTED, OWN],
            required=True,
            key="extend_source",
            persist_state="session",
            label_visibility="collapsed",
        )
        if source == OWN:
            tokens = st.text_area(
                "Tokens, one a line",
                key="extend_tokens",
                persist_state="session",
                help='A leading space counts. A line in quotes is a JSON string: `"\\n    "`.',
            )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if source == SUGGESTED:
                suggest = st.number_input(
                    "How many words",
                    1,
                    _MOST_SUGGESTED,
                    50,
                    step=50,
                    width=170,
                    key="extend_count",
                    persist_state="session",
                    help="Those that save most, and neither lengthen nor break a document.",
                )
            whole_words = st.toggle(
                "Whole words only",
                key="extend_whole",
                persist_state="session",
                help="Otherwise an added token also matches inside other words.",
            )
    with right:
        return _Request(pick_corpus("extend_corpus"), tokens, suggest, whole_words)


def _result(result: Extension) -> None:
    with st.container(horizontal=True):
        st.metric(
            "Tokens saved",
            f"{result.saved:,}" + f" ({percent(result.saved_share or 0)})" * (result.saved > 0),
            help="Counted by encoding the whole corpus with the original and with the copy.",
            border=True,
        )
        st.metric("Documents made longer", f"{result.longer:,}", border=True)
        st.metric(
            "Round trips broken",
            f"{result.broken:,}",
            help="Documents that now decode neither to their text nor to what they did before.",
            border=True,
        )
    if result.broken:
        widgets.message("Breaks text", result.summary, "red")
    elif result.unsafe:
        widgets.message("Would break other text", result.summary, "red")
    elif result.longer:
        widgets.message("Some longer", result.summary, "orange")
    else:
        widgets.message("Nothing breaks", result.summary, "green")
    for note in result.notes:
        widgets.note(on_page(note))
    with st.container(horizontal=True):
        widgets.download("Download tokenizer", result.to_zip, "extended", "zip", "extend_zip")
        widgets.download("Export CSV", result.to_csv, "added-tokens", "csv", "extend_csv")
        st.button("Edit this list", icon=":material/edit:", on_click=_edit, args=(result,))
    if result.examples:
        _examples(result)
    st.subheader("Added tokens", anchor=False)
    frame = result.to_dataframe()
    st.dataframe(
        frame.assign(token=frame["token"].map(spaced)),
        hide_index=True,
        column_order=list(_COLUMNS),
        column_config={
            name: st.column_config.Column(title, help=meaning)
            for name, (title, meaning) in _COLUMNS.items()
        },
        alt="Added tokens",
    )


def _edit(result: Extension) -> None:
    by_id = sorted(result.added, key=lambda added: added.id)
    st.session_state.extend_tokens = format_tokens(added.token for added in by_id)
    st.session_state.extend_source = OWN


def _examples(result: Extension) -> None:
    st.subheader("What went wrong", anchor=False)
    rows = [
        {
            "Problem": example.kind,
            "Text": spaced(example.text),
            "Before": split(example.before),
            "After": split(example.after),
            "Decodes to": spaced(example.decoded),
            "Found in": visible(example.found_in),
        }
        for example in result.examples
    ]
    st.dataframe(dataframe(list(rows[0]), rows), hide_index=True, alt="Examples")
