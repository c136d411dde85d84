"""Try adding tokens to a private copy, and download it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore import settings
from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.operations.extend import (
    EXAMPLE_TOKENIZER,
    extend,
    extendable,
    format_tokens,
    parse_tokens,
)
from tokcore.operations.extend.result import Extension
from tokcore.reading import Corpus
from tokcore.text import percent, visible
from tokcore.ui import jobs, state, tables, widgets
from tokcore.ui.corpus.source import fold_preview, pick_corpus
from tokcore.ui.tables import spaced, split

SUGGESTED, OWN = "Suggest words", "My own tokens"
_CORPUS = "extend_corpus"  # the picker's key
_MOST_SUGGESTED = 10_000
_COLUMNS = {
    "token": ("Token", "␣ is a space."),
    "saved": ("Tokens saved", "Around its uses. The column adds up to the total."),
    "longer": ("Longer", "Documents that got longer, mostly through this token."),
    "broken": ("Broken", "Documents whose round trip it breaks."),
    "uses": ("Uses", "How often the extended tokenizer uses it in this corpus."),
    "id": ("Id", None),
}


class _ExtendRequest(NamedTuple):
    corpus: Corpus | None
    tokens: str
    suggest: int
    whole_words: bool


def show(tokenizer: Tokenizer) -> None:
    """Draw the trial of added tokens, or say why this tokenizer cannot have any."""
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


def _trial(tokenizer: Tokenizer) -> None:
    # The copy shares its original's model, so it must go when the original does.
    kept: WeakKeyDictionary[Tokenizer, tuple[_ExtendRequest, Extension]] = (
        st.session_state.setdefault("extensions", WeakKeyDictionary())
    )
    with widgets.contained():
        request = _ask()
        ready = request.corpus is not None and bool(request.suggest or request.tokens.strip())
        pressed = st.button(
            "Try these tokens",
            type="primary",
            disabled=not ready,
            on_click=fold_preview,
            args=(_CORPUS,),
        )
        first_visit = not st.session_state.get("extend_opened")
        st.session_state.extend_opened = True
        result = jobs.follow(
            (tokenizer.info.fingerprint, request),
            lambda report: extend(
                tokenizer,
                parse_tokens(request.tokens),
                request.corpus,
                suggest=request.suggest,
                whole_words=request.whole_words,
                progress=report,
            ),
            start=pressed or (first_visit and ready),
        )
        if result is not None:
            kept.clear()
            kept[tokenizer] = request, result
        if tokenizer in kept:
            asked, result = kept[tokenizer]
            if asked != request:
                widgets.message("Out of date", "The result below is for earlier input.", "orange")
            _result(result)


def _ask() -> _ExtendRequest:
    left, right = st.columns([2, 3])
    tokens, suggest = "", 0
    with left.container(border=True):
        source = st.segmented_control(
            "Tokens to add",
            [SUGGESTED, OWN],
            default=SUGGESTED,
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
        return _ExtendRequest(pick_corpus(_CORPUS), tokens, suggest, whole_words)


def _result(result: Extension) -> None:
    share = f" ({percent(result.saved_share or 0)})" if result.saved > 0 else ""
    with st.container(horizontal=True, gap="medium"):
        st.metric(
            "Tokens saved",
            f"{result.saved:,}{share}",
            help="Counted by encoding the whole corpus with the original and with the copy.",
            width="content",
        )
        st.metric("Documents made longer", f"{result.longer:,}", width="content")
        st.metric(
            "Round trips broken",
            f"{result.broken:,}",
            help="Documents that now decode neither to their text nor to what they did before.",
            width="content",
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
        widgets.note(note)
    with st.container(horizontal=True):
        widgets.download(result.to_zip, "extended", "zip", "extend_zip", "tokenizer")
        widgets.download(result.to_csv, "added-tokens", "csv", "extend_csv")
        st.button("Edit this list", icon=":material/edit:", on_click=_edit, args=(result,))
    _examples(result)
    st.subheader("Added tokens", anchor=False)
    frame = result.to_dataframe()[list(_COLUMNS)]
    columns = {
        name: st.column_config.Column(title, help=meaning)
        for name, (title, meaning) in _COLUMNS.items()
    }
    tables.fitted(frame.assign(token=frame["token"].map(spaced)), "Added tokens", columns)


def _edit(result: Extension) -> None:
    by_id = sorted(result.added, key=lambda added: added.id)
    st.session_state.extend_tokens = format_tokens(added.token for added in by_id)
    st.session_state.extend_source = OWN


def _examples(result: Extension) -> None:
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
    tables.titled("What went wrong", rows)
