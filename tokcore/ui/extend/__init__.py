"""The Extend page's form and job."""

from dataclasses import replace
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.extend import extend, train, why_no_merges
from tokcore.operations.extend.learning import Learning
from tokcore.operations.extend.result import Extension
from tokcore.operations.extend.words import format_tokens, parse_tokens
from tokcore.reading import Corpus
from tokcore.ui import jobs, widgets
from tokcore.ui.corpus import source
from tokcore.ui.extend import results

LEARN, TRAIN, SUGGEST, OWN = "Learn merges", "New vocabulary", "Suggest words", "My own tokens"
_CORPUS, _UNSEEN = "extend_corpus", "extend_unseen"  # the pickers' keys
# Each method's number: its label, first value, greatest value and meaning.
_NUMBERS = {
    LEARN: ("How many tokens", 1_000, 200_000, "They follow the old ones, whose ids stay."),
    TRAIN: ("Vocabulary size", 4_000, 500_000, "With the special tokens and the bytes."),
    SUGGEST: ("How many words", 50, 10_000, "Those that save most, and do no harm."),
}
_BUTTONS = {LEARN: "Learn", TRAIN: "Train", SUGGEST: "Find words", OWN: "Try these tokens"}


class _ExtendRequest(NamedTuple):
    method: str
    number: int
    tokens: str
    switch: bool  # to compare methods or, for words, to match them whole
    corpus: Corpus | None
    unseen: Corpus | None


class _KeptResult(NamedTuple):
    request: _ExtendRequest
    result: Extension | Learning
    archive: bytes | None = None


def show(tokenizer: Tokenizer) -> None:
    """Draw the form, run its job, and draw the latest result for this tokenizer."""
    # A copy with added words shares its original's model, so it must go when the original does.
    kept: WeakKeyDictionary[Tokenizer, _KeptResult] = st.session_state.setdefault(
        "extensions", WeakKeyDictionary()
    )
    request, ready = _ask(tokenizer)
    pressed = st.button(
        _BUTTONS[request.method],
        type="primary",
        icon=":material/play_arrow:",
        disabled=not ready,
        on_click=source.fold_preview,
        args=(_CORPUS,),
    )
    first_visit = not st.session_state.get("extend_opened")
    st.session_state.extend_opened = True
    done = jobs.follow(
        (tokenizer.info.fingerprint, request),
        lambda report: _work(tokenizer, request, report),
        start=pressed or (first_visit and ready),
    )
    if done:
        kept.clear()
        kept[tokenizer] = done
    if tokenizer in kept:
        asked, result, archive = kept[tokenizer]
        if asked != request:
            widgets.message("Out of date", "The result below is for earlier input.", "orange")
        if isinstance(result, Extension):
            results.words(result, _edit if asked.method == SUGGEST else None)
        else:
            results.merges(result, lambda: archive or b"")


def _work(tokenizer: Tokenizer, request: _ExtendRequest, report: jobs.Report) -> _KeptResult:
    method, number, tokens, switch, corpus, unseen = request
    shared: dict[str, Any] = {"corpus": corpus, "eval": unseen, "progress": report}
    if method in (SUGGEST, OWN):
        added = extend(
            tokenizer, parse_tokens(tokens), suggest=number, whole_words=switch, **shared
        )
        return _KeptResult(request, added)
    if method == LEARN:
        learned = extend(tokenizer, learn=number, compare=switch, **shared)
    else:
        learned = train(tokenizer, size=number, compare=switch, **shared)
    report("Packing the download", 1)
    # The new model takes twenty times the memory of its archive, so a visitor keeps only that.
    return _KeptResult(request, replace(learned, tokenizer=cast(Any, None)), learned.to_zip())


def _ask(tokenizer: Tokenizer) -> tuple[_ExtendRequest, bool]:
    """Draw the form. Return what it asks for, and whether that is complete."""
    left, right = st.columns([4, 5])
    number, tokens = 0, ""
    with left.container(border=True):
        method = _method(why_no_merges(tokenizer))
        learns = method in (LEARN, TRAIN)
        if method == OWN:
            tokens = st.text_area(
                "Tokens, one a line",
                key="extend_tokens",
                persist_state="session",
                help='A leading space counts. A line in quotes is a JSON string: `"\\n    "`.',
            )
        else:
            label, first, most, meaning = _NUMBERS[method]
            key = f"extend_number_{method}"
            number = st.number_input(
                label,
                1,
                most,
                first,
                min(first, 500),
                key=key,
                help=meaning,
                width=200,
                persist_state="session",
            )
        with st.container(horizontal=True):
            if learns:
                meaning = "Also chart the other methods. That takes more time and memory."
                switch = _toggle("Compare the methods", "extend_compare", meaning, True)
            else:
                meaning = "Otherwise an added token also matches inside other words."
                switch = _toggle("Whole words only", "extend_whole", meaning)
            meaning = "Otherwise a tenth of the corpus is held out, and the figures are from that."
            has_unseen = method != OWN and _toggle("Measure on other text", "extend_eval", meaning)
    with right:
        corpus, unseen = _pick(_CORPUS, learns and not has_unseen), None
        if has_unseen:
            st.caption("The text to measure on")
            unseen = _pick(_UNSEEN, learns)
    ready = bool(corpus and (number or tokens.strip()) and (unseen or not has_unseen))
    return _ExtendRequest(method, number, tokens, switch, corpus, unseen), ready


def _method(no_merges: str | None) -> str:
    methods = [SUGGEST, OWN] if no_merges else [LEARN, TRAIN, SUGGEST, OWN]
    chosen = st.session_state.get("extend_method")
    st.session_state.extend_method = chosen if chosen in methods else methods[0]
    method = st.segmented_control(
        "Method",
        methods,
        required=True,
        key="extend_method",
        persist_state="session",
        label_visibility="collapsed",
        wrap=True,
    )
    if no_merges:
        widgets.note(f"{no_merges} Whole words can be added to it.")
    return method or methods[0]


def _toggle(label: str, key: str, meaning: str, on: bool = False) -> bool:
    return st.toggle(label, on, key, meaning, persist_state="session")


def _pick(key: str, grouped: bool) -> Corpus | None:
    source.look_again_if_changed(key)
    return source.pick_corpus(key, grouped)


def _edit(result: Extension) -> None:
    """Open the box of own tokens, with the suggested words after whatever is typed there."""
    typed = st.session_state.get("extend_tokens", "").rstrip("\n")
    lines = set(typed.split("\n"))
    words = (format_tokens([word.token]) for word in sorted(result.added, key=lambda w: w.id))
    more = [line for line in words if line not in lines]
    st.session_state.extend_tokens = "\n".join(filter(None, [typed, *more]))
    st.session_state.extend_method = OWN
