"""The token view's files, and the payload that it is sent. `assets/message.js` reads that."""

import json
from collections.abc import Callable
from functools import cached_property
from importlib.resources import files
from typing import Literal

import numpy as np
import streamlit as st

from tokcore.backends.alignment import code_points
from tokcore.operations.segments import Positions, Segments, change_spans

# Streamlit takes one script and one style sheet, so the files are joined and share a scope.
_SCRIPTS = ("message", "window", "draw", "card", "cursor", "flow", "aligned", "copy", "editor")


def assets(*names: str) -> str:
    """Return these files of `assets/`, joined."""
    return "\n".join((files(__package__) / "assets" / name).read_text("utf-8") for name in names)


_HTML = assets("view.html")
_CSS = assets("layout.css", "tokens.css")
_JS = assets("storage.js", *(f"{name}.js" for name in _SCRIPTS), "main.js")


class Payload:
    """JSON, followed by the long arrays as 32-bit integers, which need no parsing."""

    def __init__(
        self, mode: Literal["read", "tokenize", "compare"], text: str, whitespace: bool
    ) -> None:
        self._text = text
        self._rows: list[object] = []
        self._fields: dict[str, object] = {"mode": mode, "text": text, "whitespace": whitespace}
        self._arrays: list[bytes] = []
        self._length = 0

    def add(self, **fields: object) -> None:
        self._fields.update(fields)

    def array(self, values: Positions) -> tuple[int, int]:
        """Attach an array, and give the slice that stands for it in the JSON."""
        self._arrays.append(values.astype("<i4").tobytes())
        self._length += len(values)
        return self._length - len(values), self._length

    def positions(self, values: Positions) -> tuple[int, int]:
        """Attach positions in the text, as the UTF-16 units that JavaScript counts in."""
        return self.array(values + self._astral.searchsorted(values))

    def add_row(self, segments: Segments | None, **fields: object) -> None:
        """Add one tokenizer's tokens. Each distinct token is described once."""
        if segments is not None:
            whole = segments.tokenization
            place = {token_id: n for n, token_id in enumerate(dict.fromkeys(whole.ids))}
            tokens = list(map(whole.lookup, place))
            entries = np.fromiter(map(place.__getitem__, whole.ids), np.int64, whole.count)
            fields |= {
                "ids": list(map(str, place)),  # a pasted id can be too large for a number
                "pieces": [token.piece for token in tokens],
                "bytes": [token.bytes.hex() for token in tokens],
                "kinds": [token.kind for token in tokens],
                "entries": self.array(entries),
                "inserted": np.flatnonzero(whole.starts < 0).tolist(),
                "bounds": self.positions(segments.bounds),
                "firsts": self.array(segments.firsts),
                "changes": [(change.kind, change.result) for change in whole.changes],
            }
            if whole.changes:
                fields["changeSpans"] = list(map(self.positions, change_spans(whole.changes)))
                fields["changed"] = list(map(self.array, segments.changes))
        self._rows.append(fields)

    def to_bytes(self, status: object) -> bytes:
        """Return it all. `status` goes apart, so the browser can tell if there is nothing new."""
        content = _sized({**self._fields, "rows": self._rows})
        return b"".join([_sized(status), content, *self._arrays])

    @cached_property
    def _astral(self) -> Positions:
        return np.flatnonzero(code_points(self._text) > 0xFFFF)


def _sized(value: object) -> bytes:
    data = json.dumps(value, separators=(",", ":")).encode()
    return len(data).to_bytes(4, "little") + data


def mount(
    payload: Payload, key: str, status: object = None, on_edit: Callable[[], None] | None = None
) -> None:
    """Draw the view. `on_edit` is called when its text box reports."""
    # Registered on each use: a registry lasts as long as its runtime, not as long as this module.
    view = st.components.v2.component("token_view", html=_HTML, css=_CSS, js=_JS)
    view(key=key, data=payload.to_bytes(status), on_edit_change=on_edit)
