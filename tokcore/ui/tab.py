"""What a browser tab keeps through a reload, which starts a new session on the server."""

import secrets
from collections.abc import Callable

import streamlit as st

from tokcore.ui.view.component import assets

_JS = assets("storage.js", "keep.js")


def keep(name: str, value: object, restore: Callable[[object], None]) -> None:
    """Store a JSON value in the tab. After a reload, `restore` is called once with the last one.

    That comes from the browser, so `restore` must check its shape.
    """
    key = f"kept_{name}"
    session = st.session_state.setdefault("tab_session", secrets.token_hex(8))
    restored: set[str] = st.session_state.setdefault("tab_restored", set())

    def receive() -> None:
        if name not in restored:
            restored.add(name)
            restore(st.session_state[key].get("kept"))

    data = {"name": name, "value": value, "session": session, "restored": name in restored}
    st.components.v2.component("keep", js=_JS)(key=key, data=data, on_kept_change=receive)
