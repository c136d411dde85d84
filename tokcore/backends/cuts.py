"""Places at which a text can be cut. Each tokenizer says which of them change no ids."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple, get_args

# Kinds of place, with | for the cut, `a` for a plain letter or digit and `.` for anything visible.
Cut = Literal[
    "space",  # a| a
    "line-end",  # a|\n or a|\r\n
    "after-lf",  # .\n|a
    "after-crlf",  # .\r\n|a
    "stop",  # 字|。字
    "edge",  # a|( or a|1, which minified code and base64 have in place of spaces
]
# Those that a familiar pipeline can be known to allow.
USUAL_CUTS: frozenset[Cut] = frozenset(get_args(Cut)) - {"edge"}
# Those that a check can confirm. Whitespace after a line's end can run on past what it sees.
CHECKABLE: frozenset[Cut] = frozenset(get_args(Cut)) - {"line-end"}

# A text of up to this size goes to the library whole, so that there is always a plain truth.
WHOLE = 1_000_000
# Bytes between two cuts. Short pieces keep the library's memory low, and its share of the work
# where an engine doubts. Cuts that must each be checked are fewer.
PIECE, CHECKED_PIECE = 8_000, 100_000
SEAM = 500  # bytes on each side of a cut that a check looks at

_HAN, _STOPS = "[一-龥]", "[，。、]"
# Each matches up to the cut, and captures the characters that must be plain.
_PLACES: dict[Cut, str] = {
    "space": r"(\w)(?= (\w))",
    "line-end": r"(\w)(?=\r?\n)",
    "after-lf": r"[^\s\x00-\x1f]\n(?=(\w))",
    "after-crlf": r"[^\s\x00-\x1f]\r\n(?=(\w))",
    "stop": f"{_HAN}(?={_STOPS}{_HAN})",
    "edge": r"([^\W\d_])(?=[^\w\s]|\d)",
}
_INSIDE_A_TOKEN: dict[Cut, str] = {
    "space": r"[^\W_][ ▁]",
    "line-end": r"[^\W_][\r\n]",
    "after-lf": r"\n[^\W_]",
    "after-crlf": r"\n[^\W_]",
    "stop": _HAN + _STOPS,
    "edge": r"[^\W\d_](?:[^\w\s]|\d)",
}
# What stands around each kind of cut, in the alphabet of `_outline`.
_SURROUNDINGS: dict[Cut, tuple[str, ...]] = {
    "space": ("a a",),
    "line-end": ("a\n", "a\r\n"),
    "after-lf": ("\na",),
    "after-crlf": ("\r\na",),
    "stop": ("a。a",),
}


class Lead(NamedTuple):
    """Goes before a piece that follows a cut, to take the mark that a text's start would get."""

    text: str
    tokens: int  # how many ids it makes, which are then dropped


@dataclass(frozen=True)
class Cuts:
    """Where some tokenizers let a text be cut."""

    known: frozenset[Cut]  # these change no id
    seams: frozenset[Cut] = frozenset()  # these may, so each must pass the checks
    # Each says whether a cut holds between the text before it and the text after.
    checks: tuple[Callable[[str, str], bool], ...] = ()

    def __and__(self, other: "Cuts") -> "Cuts":
        return Cuts(self.known & other.known, self.seams & other.seams, self.checks + other.checks)

    def positions(self, data: memoryview, start: int, end: int) -> Iterator[int]:
        """Yield where to cut this stretch of UTF-8. Seams serve only where known cuts run out."""
        known = _places_in(data, start, end, self.known, PIECE)
        for first, last in pairwise([start, *known, end]):
            if last - first > WHOLE:
                for at in _places_in(data, first, last, self.seams, CHECKED_PIECE):
                    before = _text(data[max(at - SEAM, first) : at])
                    after = _text(data[at : min(at + SEAM, last)])
                    if all(holds(before, after) for holds in self.checks):
                        first = at
                        yield at
            if last < end:
                yield last

    def pieces(self, text: str) -> list[str]:
        data = memoryview(text.encode())
        bounds = [0, *self.positions(data, 0, len(data)), len(data)]
        return [_text(data[start:end]) for start, end in pairwise(bounds)]


def _places_in(
    data: memoryview, start: int, end: int, kinds: frozenset[Cut], step: int
) -> Iterator[int]:
    """Yield the first place of one of these kinds after every `step` bytes."""
    position, width = start + step, 128
    while kinds and position < end - step // 2:
        while data[position] & 0xC0 == 0x80:
            position -= 1
        window = _text(data[position : min(position + width, end)])
        found = _places(kinds).finditer(window)
        if place := next((m for m in found if all(map(_is_plain, filter(None, m.groups())))), None):
            position += len(window[: place.end()].encode())
            yield position
            position, width = position + step, 128
        else:
            # Windows overlap, since a place spans a few characters.
            position, width = position + width - 16, min(2 * width, 65_536)


def spanned(pieces: Iterable[str]) -> set[Cut]:
    """Return the kinds of cut that could fall inside one of these pieces of a vocabulary."""
    joined = "\0".join(pieces)
    return {cut for cut, pattern in _INSIDE_A_TOKEN.items() if re.search(pattern, joined)}


def touched(tokens: Iterable[str]) -> set[Cut]:
    """Return the kinds of cut that one of these added tokens could span, or stand next to.

    Standing next to one is enough: the text after an added token starts afresh.
    """
    outlines = set(map(_outline, tokens))
    return {
        cut
        for cut, places in _SURROUNDINGS.items()
        if any(_overlap(outline, place) for outline in outlines for place in places)
    }


def _outline(token: str) -> str:
    """Return the token with `a` for each letter, digit or mark, and one spelling of the rest."""
    alike = {"▁": " ", **dict.fromkeys("，、,", "。")}  # NFKC makes an ASCII comma of the first
    return "".join("a" if unicodedata.category(c)[0] in "LMN" else alike.get(c, c) for c in token)


def _overlap(one: str, other: str) -> bool:
    ends = range(1, min(len(one), len(other)))
    return (
        one in other
        or other in one
        or any(one.endswith(other[:n]) or other.endswith(one[:n]) for n in ends)
    )


def _text(data: memoryview) -> str:
    """Decode UTF-8, leaving out part of a character at either end."""
    return str(data, "utf-8", "ignore")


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
