"""A text box that reports as one types. `st.text_area` waits until it loses the focus."""

from collections.abc import Callable

import streamlit as st

from tokcore.text import clean
from tokcore.ui.view.component import assets

_HTML, _CSS, _JS = map(assets, ("box.html", "box.css", "box.js"))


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
