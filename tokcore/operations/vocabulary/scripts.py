"""Which script a token is written in."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import regex

# Stands for a byte that is part of a character. It is a noncharacter, so no text should hold it.
PARTIAL = "\uffff"
SPECIAL = "Special"

_WRITTEN = (
    *("Latin", "Cyrillic", "Greek", "Armenian", "Georgian", "Hebrew", "Arabic", "Syriac"),
    *("Thaana", "Ethiopic", "Tifinagh", "Nko", "Devanagari", "Bengali", "Gurmukhi", "Gujarati"),
    *("Oriya", "Tamil", "Telugu", "Kannada", "Malayalam", "Sinhala", "Thai", "Lao", "Tibetan"),
    *("Myanmar", "Khmer", "Mongolian", "Han", "Hiragana", "Katakana", "Bopomofo", "Hangul"),
    "Cherokee",
)
_SCRIPTS = {name: rf"\p{{Script={name}}}" for name in _WRITTEN} | {
    "Other script": r"[^\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}]"
}
# For tokens in no script: the first of these that a token holds names it.
_CLASSES = {
    "Partial character": PARTIAL,
    "Emoji": r"[\p{Emoji_Presentation}\ufe0f]",
    "Digits": r"\p{N}",
    "Punctuation": r"\p{P}",
    "Symbols": r"\S",
    "Whitespace": r"\s",
}
_NAMES = (*_SCRIPTS, *_CLASSES)
_CHARACTER = regex.compile("|".join(f"({part})" for part in (_SCRIPTS | _CLASSES).values()))

LABELS = (*_NAMES, "Mixed", SPECIAL)


def scripts(texts: Sequence[str]) -> list[str]:
    """One of `LABELS` for each text. Each class of character is a bit, and a text their union."""
    padded = [text or " " for text in texts]  # `reduceat` cannot take an empty stretch
    points = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    distinct, places = np.unique(points, return_inverse=True)
    bits = np.array(list(map(_bit, distinct.tolist())), np.uint64)[places]
    starts = np.cumsum([0, *map(len, padded[:-1])])
    return list(map(_label, np.bitwise_or.reduceat(bits, starts).tolist()))


@lru_cache(maxsize=2**16)
def _bit(point: int) -> int:
    match = _CHARACTER.match(chr(point))
    assert match and match.lastindex  # every character is \s or \S
    return 1 << match.lastindex - 1


@cache
def _label(bits: int) -> str:
    names = [name for place, name in enumerate(_NAMES) if bits >> place & 1]
    written = [name for name in names if name in _SCRIPTS]
    if "Hiragana" in written or "Katakana" in written:  # Japanese mixes kana with Han as a rule
        written = [name for name in written if name != "Han"]
    return "Mixed" if len(written) > 1 else (written or names)[0]
