"""What Streamlit has no widget for: a view of tokens, a live text box, and an exact text."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import streamlit as st

from tokcore.operations.segments import segments
from tokcore.text import clean
from tokcore.tokens import Tokenization
from tokcore.ui.view import component
from tokcore.ui.view.component import assets

Style = Literal["section", "muted", "accent", "warning", "error"]

_BOX_HTML, _BOX_CSS, _BOX_JS = map(assets, ("box.html", "box.css", "box.js"))

_PLAIN_HTML, _PLAIN_CSS = assets("plain.html"), assets("layout.css")
_PLAIN_JS = assets("draw.js", "copy.js", "plain.js")


class Mark(NamedTuple):
    """A label for `tokens[start:stop]`. A section starts a new line, under its label."""

    start: int
    stop: int
    label: str  # may be anyone's text
    style: Style


def show(
    tokenization: Tokenization,
    *,
    key: str,
    marks: Sequence[Mark] = (),
    height: int = 360,
    whitespace: bool = False,
) -> None:
    """Draw read-only tokens, in a box that grows up to `height` pixels."""
    payload = component.Payload("read", tokenization.text, whitespace)
    payload.add_row(segments(tokenization))
    plain = [(int(mark.start), int(mark.stop), mark.label, mark.style) for mark in marks]
    payload.add(marks=plain, height=height)
    component.mount(payload, key)


def box(
    label: str,
    text: str,
    on_edit: Callable[[str], None],
    key: str,
    code: bool = False,
    placeholder: str = "",
) -> None:
    """Draw a text box that reports as one types, where `st.text_area` waits for a blur.

    To replace what the visitor typed, change `key`.
    """

    def edited() -> None:
        typed = st.session_state[key].get("text")
        if isinstance(typed, str):
            on_edit(clean(typed)[0])

    draw = st.components.v2.component("live_box", html=_BOX_HTML, css=_BOX_CSS, js=_BOX_JS)
    data = {"key": key, "label": label, "text": text, "code": code, "placeholder": placeholder}
    draw(key=key, data=data, on_text_change=edited)


def plain(label: str, text: str, key: str, height: int) -> None:
    """Draw a text to read and copy exactly. `st.code` and `st.text` would trim its ends."""
    draw = st.components.v2.component("plain_text", html=_PLAIN_HTML, css=_PLAIN_CSS, js=_PLAIN_JS)
    draw(key=key, data={"label": label, "text": text, "height": height})
