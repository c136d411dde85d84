"""The text box's side on the server. `assets/editor.js` is the other.

A keystroke reruns only the fragment that calls `show`. When typing pauses, the browser says so,
and the page's `details` rerun too or, where there are none, the whole page.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import streamlit as st
from streamlit.errors import StreamlitAPIException

from tokcore import limits
from tokcore.errors import LimitError
from tokcore.text import clean, surrogate_note
from tokcore.ui import housekeeping, state, visitor, widgets
from tokcore.ui.view import component

# The keys of the fragment that calls `show`, and of `details`.
VIEW, DETAILS = "live_view", "live_details"

Note = tuple[Literal["note", "problem"], str]


@dataclass
class _Box:
    """What the browser's box is known to hold."""

    text: str
    revision: int = 0  # rises when something other than typing sets the text
    serial: int = 0  # of the last edit received
    heard: int = 0  # makes each answer new, so that Streamlit passes it on
    surrogates: int = 0
    settled: bool = True  # whether the rest of the page shows this text


def _box() -> _Box:
    box: _Box = st.session_state.setdefault("editor_box", _Box(state.text()))
    if box.text != state.text():
        box.text, box.surrogates = state.text(), 0
        box.revision += 1
    return box


@st.fragment(key=DETAILS)
def details(draw: Callable[[], None]) -> None:
    """Draw a part of the page that catches up with the text when typing pauses."""
    with widgets.contained():
        draw()


def latest_text() -> Callable[[], str]:
    """Return a function that gives the box's text to a download, outside the script."""
    box = _box()

    def text() -> str:
        if error := _refusal(box.text):
            raise error
        return box.text

    return text


def refusal() -> LimitError | None:
    """Return the error if the text is too long to tokenize. It stays in the box anyway."""
    return _refusal(state.text())


def _refusal(text: str) -> LimitError | None:
    if len(text) <= limits.EDITOR_CHARACTERS.value:
        return None
    return limits.EDITOR_CHARACTERS.error(
        f"This text, at {len(text):,} characters,", "Shorten it, or count it on the Corpus page."
    )


def show(
    payload: component.Payload,
    key: str,
    names: Sequence[str],
    chosen: state.Switches,
    notes: Sequence[Note],
    waiting: bool = False,
) -> None:
    """Draw the box and its tokens. While `waiting`, the browser keeps asking for the rest."""
    box = _box()
    box.settled &= not waiting
    notes = list(notes)
    if error := refusal():
        notes.append(("problem", str(error)))
    if box.surrogates:
        notes.append(("note", surrogate_note(box.surrogates)))
    uploaded = any(name.startswith(visitor.UPLOAD_PREFIX) for name in names)
    link = {
        "tokenizers": names,
        "settings": {name: int(value) for name, value in chosen._asdict().items()},
        "caveat": "It cannot hold an uploaded tokenizer." if uploaded else "",
    }
    payload.add(link=link, notes=notes, waiting=waiting)
    status = {
        "revision": box.revision,
        "serial": box.serial,
        "settled": box.settled,
        "heard": box.heard,
        "untouched": state.is_first_text(),
    }
    component.mount(payload, key, status, lambda: _receive(st.session_state[key].get("edit")))


def _receive(edit: object) -> None:
    box = _box()
    box.heard += 1
    match edit:
        case {"text": str(typed), "revision": int(revision), "serial": int(serial), **rest}:
            if revision != box.revision or serial < box.serial:
                return  # the text has been replaced since
            text, box.surrogates = clean(typed)
            box.settled &= text == box.text
            box.text, box.serial = text, serial
            state.set_text(text)
            linked = rest.get("settings")
            if isinstance(linked, Mapping):
                state.follow_switches(linked)
            elif not rest.get("paused"):
                return
            box.settled = True
            if housekeeping.is_whole_page_run():
                return  # the edit came along with a click, which another rerun would swallow
            if linked is None and not refusal():
                with suppress(StreamlitAPIException):  # no such fragment
                    st.rerun([VIEW, DETAILS])
            st.rerun()
