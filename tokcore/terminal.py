"""Tokens in colour on a terminal."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import cycle
from typing import TextIO

from tokcore.text import visible

# Black on pale backgrounds of the 256-colour palette, which reads on light and dark terminals.
_BACKGROUNDS = (153, 223, 157, 218, 189, 229)


def wants_colour(stream: TextIO) -> bool:
    """Return whether to use colour: on a terminal, unless NO_COLOR or FORCE_COLOR is set."""
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        stream.isatty() and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, position: int, colour: bool, label: str = "") -> str:
    """Return one token's text, with control characters escaped, and a label such as its id.

    Without colour, brackets show where it ends.
    """
    if not colour:
        return f"[{visible(text)}]{label}"
    background = _BACKGROUNDS[position % len(_BACKGROUNDS)]
    painted = f"\x1b[38;5;16;48;5;{background}m{visible(text)}\x1b[0m"
    return f"{painted}\x1b[2m{label}\x1b[0m" if label else painted


def paint_all(parts: Iterable[tuple[str, str]], colour: bool) -> str:
    """Return texts with their labels, painted, in lines that end where the texts' do."""

    @cache
    def painted(position: int, part: tuple[str, str]) -> str:
        text, label = part
        return paint(text, position, colour, label) + ("\n" if text.endswith("\n") else "")

    return "".join(map(painted, cycle(range(len(_BACKGROUNDS))), parts)).removesuffix("\n")
