"""Places at which a text can be cut. `engines/pipeline.py` says which change no ids."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal, get_args

# Kinds of place, with | for the cut, `a` for a plain letter or digit and `.` for anything visible.
Cut = Literal[
    "space",  # a| a
    "line-end",  # a|\n or a|\r\n
    "after-lf",  # .\n|a
    "after-crlf",  # .\r\n|a
    "stop",  # 字|。字
]
EVERY_CUT: frozenset[Cut] = frozenset(get_args(Cut))
_HAN, _STOPS = "[一-龥]", "[，。、]"

# Each matches up to the cut, and captures the characters that must be plain.
_PLACES: dict[Cut, str] = {
    "space": r"(\w)(?= (\w))",
    "line-end": r"(\w)(?=\r?\n)",
    "after-lf": r"[^\s\x00-\x1f]\n(?=(\w))",
    "after-crlf": r"[^\s\x00-\x1f]\r\n(?=(\w))",
    "stop": f"{_HAN}(?={_STOPS}{_HAN})",
}
_INSIDE_A_TOKEN: dict[Cut, str] = {
    "space": r"[^\W_][ ▁]",
    "line-end": r"[^\W_][\r\n]",
    "after-lf": r"\n[^\W_]",
    "after-crlf": r"\n[^\W_]",
    "stop": _HAN + _STOPS,
}


def spanned(pieces: Iterable[str]) -> set[Cut]:
    """The kinds of cut that could fall inside one of these tokens."""
    joined = "\0".join(pieces)
    return {cut for cut, pattern in _INSIDE_A_TOKEN.items() if re.search(pattern, joined)}


def first(cuts: frozenset[Cut], text: str, start: int = 0) -> int | None:
    """The first place of one of these kinds, from `start` on."""
    for match in _places(cuts).finditer(text, start) if cuts else ():
        if all(map(_is_plain, filter(None, match.groups()))):
            return match.end()
    return None


def pieces(cuts: frozenset[Cut], text: str, size: int) -> Iterator[str]:
    """The text, cut at the first place after every `size` characters."""
    start = 0
    while end := first(cuts, text, start + size):
        yield text[start:end]
        start = end
    yield text[start:]


@cache
def _places(cuts: frozenset[Cut]) -> re.Pattern[str]:
    return re.compile("|".join(_PLACES[cut] for cut in sorted(cuts)))


@cache
def _is_plain(character: str) -> bool:
    """A letter or digit in every version of Unicode, which normalisers do not turn into more."""
    kinds = {unicodedata.category(character), unicodedata.ucd_3_2_0.category(character)}
    return (
        kinds <= {"Lu", "Ll", "Lo", "Nd"}
        and unicodedata.is_normalized("NFKC", character)
        and not "\u1100" <= character <= "\u11ff"  # Hangul's jamo compose with their neighbours
    )
