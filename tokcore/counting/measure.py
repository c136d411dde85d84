"""Lines, characters, bytes and words, from the flat UTF-8 of many texts at once."""

import numpy as np
import pyarrow.compute as pc
from icu4py.breakers import WordBreaker

from tokcore.ragged import Integers, Lookup, Mask, Texts, from_strings, strings, sums

# The scripts that are written without spaces between words.
_UNSPACED_RANGES = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3041, 0x30FA),  # Hiragana, Katakana
    (0x3400, 0x4DBF),  # Han
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),  # half-width Katakana
    (0x20000, 0x3FFFF),  # Han
)
_SPACE, _UNSPACED = 1, 2


def _kind(point: int) -> int:
    if chr(point).isspace():
        return _SPACE
    unspaced = chr(point).isalpha() and any(a <= point <= b for a, b in _UNSPACED_RANGES)
    return _UNSPACED * unspaced


_kinds = Lookup(_kind, np.uint8)


def measure(texts: Texts, resumed: Mask, previous: int) -> Integers:
    """A row for each text, with the fields of `Size`. The rows of a document's pieces add up."""
    data, offsets = texts.data, texts.offsets
    positions, points = texts.wide
    kinds = _kinds(points)
    sizes = np.diff(offsets)
    characters = _count(data.view(np.int8) >= -0x40, offsets)

    # Whitespace as `str.split` has it: tab to carriage return, and 0x1C to space.
    space = (data - np.uint8(0x09) < 5) | (data - np.uint8(0x1C) < 5)
    wide_spaces = positions[kinds == _SPACE]
    space[wide_spaces] = True
    non_whitespace = characters - _count(space, offsets)
    space[wide_spaces + 1] = True
    space[wide_spaces[data[wide_spaces] >= 0xE0] + 2] = True

    word_starts = ~space
    word_starts[1:] &= space[:-1]
    word_starts[offsets[:-1]] = ~space[offsets[:-1]]
    words = _count(word_starts, offsets)
    if len(unspaced := positions[kinds == _UNSPACED]):
        words += _further_words(texts, np.flatnonzero(word_starts), unspaced)

    breaks = (data == 0x0A) | (data == 0x0D)
    follows_break = np.append(previous in b"\r\n", breaks[:-1])
    follows_break[offsets[:-1][~resumed]] = True
    lines = _count(follows_break & ~breaks, offsets)
    return np.column_stack([~resumed, lines, characters, sizes, words, non_whitespace])


def _count(mask: Mask, offsets: Integers) -> Integers:
    """Return how many are set between each two offsets, of which no two may be equal."""
    return np.add.reduceat(mask.view(np.uint8), offsets[:-1], dtype=np.uint32).astype(np.int64)


def _further_words(texts: Texts, starts: Integers, unspaced: Integers) -> Integers:
    """What each text gains when ICU splits the runs that hold an unspaced script."""
    bounds = np.append(starts, len(texts.data))
    runs = np.flatnonzero(np.diff(unspaced.searchsorted(bounds)))
    # A run goes with the whitespace after it, in which ICU finds no word.
    chosen = pc.utf8_rtrim_whitespace(
        Texts(strings(texts.data, bounds)).take(runs).array
    ).to_pylist()
    found = []
    for first in range(0, len(chosen), 500):  # ICU holds the GIL, so it gets a little at a time
        some = chosen[first : first + 500]
        segments = Texts(from_strings(WordBreaker("\n".join(some), "en")))
        ends = np.cumsum([len(run.encode()) + 1 for run in some])
        edges = segments.offsets.searchsorted(np.append(0, ends)).clip(max=len(segments))
        found.append(sums(segments.matching(r"[\pL\pN]"), edges))
    gains = np.concatenate(found) - 1
    return sums(gains, starts[runs].searchsorted(texts.offsets))
