"""A text to read and copy, exactly. `st.code` and `st.text` take line breaks off its ends."""

import streamlit as st

from tokcore.ui.view.component import assets

_HTML, _CSS = assets("plain.html"), assets("layout.css")
_JS = assets("draw.js", "copy.js", "plain.js")


def plain(label: str, text: str, key: str, height: int) -> None:
    component = st.components.v2.component("plain_text", html=_HTML, css=_CSS, js=_JS)
    component(key=key, data={"label": label, "text": text, "height": height})
