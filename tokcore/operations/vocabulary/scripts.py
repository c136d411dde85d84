"""Which script a token is written in."""

import numpy as np
import pyarrow as pa
import regex
from numpy.typing import NDArray

from tokcore.ragged import Lookup, Texts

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


def scripts(texts: pa.Array) -> NDArray[np.int8]:
    """Return each text's script, as its place in `LABELS`.

    Each class of character is a bit, and a text is labelled by the union of its characters' bits.
    """
    points = Texts(texts.cast(pa.large_string())).code_points()
    filled = points.lengths > 0  # `reduceat` cannot take an empty stretch
    unions = np.full(len(texts), _bit(ord(" ")), np.uint64)
    unions[filled] = np.bitwise_or.reduceat(_bits(points.values), points.offsets[:-1][filled])
    distinct = np.unique(unions)
    codes = np.array([LABELS.index(_label(bits)) for bits in distinct.tolist()], np.int8)
    return codes[distinct.searchsorted(unions)]


def _bit(point: int) -> int:
    match = _CHARACTER.match(chr(point))
    assert match and match.lastindex  # every character is \s or \S
    return 1 << match.lastindex - 1


_bits = Lookup(_bit, np.uint64)


def _label(bits: int) -> str:
    names = [name for place, name in enumerate(_NAMES) if bits >> place & 1]
    written = [name for name in names if name in _SCRIPTS]
    if "Hiragana" in written or "Katakana" in written:  # Japanese mixes kana with Han as a rule
        written = [name for name in written if name != "Han"]
    return "Mixed" if len(written) > 1 else (written or names)[0]
