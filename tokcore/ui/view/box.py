"""A text box that reports as one types. `st.text_area` waits until it loses the focus."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from tokcore.text import clean

_HTML, _CSS, _JS = (
    (files(__package__) / "assets" / f"box.{kind}").read_text("utf-8")
    for kind in ("html", "css", "js")
)


def box(
    label: str,
    text: str,
    on_edit: Callable[[str], None],
    key: str,
    code: bool = False,
    placeholder: str = "",
) -> None:
    """To replace what the visitor typed, change `key`."""

    def edited() -> None:
        typed = st.session_state[key].get("text")
        if isinstance(typed, str):
            on_edit(clean(typed)[0])

    component = st.components.v2.component("live_box", html=_HTML, css=_CSS, js=_JS)
    data = {"key": key, "label": label, "text": text, "code": code, "placeholder": placeholder}
    component(key=key, data=data, on_text_change=edited)
