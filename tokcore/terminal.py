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
    """Follows no-color.org and force-color.org; otherwise only a terminal gets colour."""
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        stream.isatty() and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, position: int, colour: bool, label: str = "") -> str:
    """One token's text with its control characters escaped, then a label such as its id.

    Without colour, brackets show where it ends.
    """
    if not colour:
        return f"[{visible(text)}]{label}"
    background = _BACKGROUNDS[position % len(_BACKGROUNDS)]
    painted = f"\x1b[38;5;16;48;5;{background}m{visible(text)}\x1b[0m"
    return f"{painted}\x1b[2m{label}\x1b[0m" if label else painted


def paint_all(parts: Iterable[tuple[str, str]], colour: bool) -> str:
    """Texts with their labels, in lines that end where the texts' do."""

    @cache
    def painted(position: int, part: tuple[str, str]) -> str:
        return paint(part[0], position, colour, part[1]) + "\n" * part[0].endswith("\n")

    return "".join(map(painted, cycle(range(len(_BACKGROUNDS))), parts)).removesuffix("\n")
