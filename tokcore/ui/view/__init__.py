"""The token view: one component that shows tokens, edits a text, and aligns several tokenizers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from tokcore.operations.segments import segments
from tokcore.tokens import Tokenization
from tokcore.ui.view import component

Style = Literal["section", "muted", "accent", "warning", "error"]


class Mark(NamedTuple):
    """Labels `tokens[start:stop]`. A section starts a new line, under its label."""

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
    """Read-only tokens, in a box that grows up to `height` pixels."""
    message = component.Message("read", tokenization.text, whitespace)
    message.add_row(segments(tokenization))
    plain = [(int(mark.start), int(mark.stop), mark.label, mark.style) for mark in marks]
    message.add(marks=plain, height=height)
    component.mount(message, key)
