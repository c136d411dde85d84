"""Small parts that every page uses.

Streamlit renders Markdown, images included, in alerts, labels and captions. A message can quote
a name or a file, so messages go through `st.text`.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal
from weakref import WeakValueDictionary

import streamlit as st

from tokcore.errors import TokcoreError
from tokcore.text import clean
from tokcore.wording import Pointer, spelled

# Where a message sends a visitor, for the options and functions that are not in plain sight.
_PLACES = {
    **dict.fromkeys(["encoding", "as_text", "skip_malformed"], "under “Reading”"),
    "stats": "with the command tokcore stats",
}
_FORMATS = {"md": "Markdown", "tex": "LaTeX"}
# Never HTML's or SVG's own type, which a browser could run as a page of this site.
_MIME = {"csv": "text/csv", "json": "application/json", "zip": "application/zip"}


def heading(title: str, purpose: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.title(title, anchor=False, width="content")
        st.caption(purpose)


def message(label: str, text: str, colour: Literal["red", "orange", "green", "gray"]) -> None:
    """Draw our own `label` and anyone's `text`, which goes under it if it has several lines."""
    icon = {"red": "error", "orange": "warning", "green": "check_circle", "gray": "info"}[colour]
    beside = "\n" not in text
    with st.container(horizontal=beside, gap="small" if beside else "xxsmall"):
        st.badge(label, icon=f":material/{icon}:", color=colour)
        sentence(text, width="stretch")


def sentence(text: str, width: Literal["content", "stretch"] = "content") -> None:
    """Draw an error or a note as plain text, pointing at widgets where it points at options."""
    st.text(clean(spelled(text, _widget))[0], width=width)


def _widget(pointer: Pointer) -> str | None:
    return _PLACES.get(pointer.name)


def note(text: str) -> None:
    message("Note", text, "gray")


def problem(error: TokcoreError | str) -> None:
    with st.container(border=True):
        message("Problem", str(error), "red")


@contextmanager
def contained() -> Iterator[None]:
    """Keep a failure in its own panel. A fragment needs this too: it reruns outside the shell."""
    try:
        yield
    except TokcoreError as error:
        problem(error)


def context_window(
    key: str,
    placeholder: str | None = None,
    meaning: str | None = None,
    label: str = "Context window (tokens)",
) -> int | None:
    return st.number_input(
        label,
        min_value=1,
        value=None,
        step=512,
        key=key,
        persist_state="session",
        placeholder=placeholder,
        help=meaning,
        width=190,
    )


@dataclass
class _Download:
    """A button's earlier ids stay valid for a while. All share this, so they hold no old result."""

    make: Callable[[], str | bytes]
    encoding: str

    def content(self) -> bytes:
        data = self.make()
        return data.encode(self.encoding) if isinstance(data, str) else data


def download(
    make: Callable[[], str | bytes], stem: str, extension: str, key: str, what: str = ""
) -> None:
    """Draw a download button. `make` runs outside the script, so may not call Streamlit."""
    # With the byte-order mark, Excel reads a CSV as UTF-8.
    fresh = _Download(make, "utf-8-sig" if extension == "csv" else "utf-8")
    shared = st.session_state.setdefault("downloads", WeakValueDictionary()).setdefault(key, fresh)
    shared.make = make
    # Streamlit keys a large download by its name, its type and mere samples of its content, so
    # one visitor could get another's. A random parameter makes each key, and URL, their own.
    mime = f"{_MIME.get(extension, 'application/octet-stream')}; id={secrets.token_hex(16)}"
    st.download_button(
        f"Download {what or _FORMATS.get(extension, extension.upper())}",
        shared.content,
        f"{stem}.{extension}",
        mime,
        key=key,
        on_click="ignore",
        icon=":material/download:",
    )
