"""Where each token lies in the text, and what was lost or rewritten on the way.

The libraries' offsets overlap, leave gaps and shift after a deleted character. So the text is
compared with what its tokens decode to, and those offsets only settle what that cannot: how much
an unknown token swallowed, and where to pick up after a rewrite that depends on its context.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from tokcore.text import SURROGATE
from tokcore.tokens import UNKNOWN_BYTE, Change, ChangeKind

Positions = NDArray[np.int64]

UNKNOWN = UNKNOWN_BYTE.decode(errors="surrogateescape")
LONGEST_COMPOSITION = 6
STRIDE = 24

# Start, end, output start, output end and kind: that stretch of the text came back as that one.
# Not a named tuple, since making those would be a third of the work.
_Edit = tuple[int, int, int, int, ChangeKind | None]


def align(
    text: str,
    surfaces: list[bytes],
    *,
    round_trip: Callable[[str], str],
    offsets: Callable[[], Sequence[tuple[int, int]]],
    unknown_piece: str | None,
    implies_spaces: bool,
) -> tuple[Positions, Positions, list[Change]]:
    """Each token's start and end in `text`, and the changes, given what each token decodes to."""
    data = b"".join(surfaces)
    output = data.decode(errors="surrogateescape")
    lengths = np.fromiter(map(len, surfaces), np.int64, len(surfaces))
    ends = lengths.cumsum()
    starts = ends - lengths
    if implies_spaces and data:
        first_bytes = np.frombuffer(data, np.uint8).take(starts, mode="clip")
        starts += (lengths > 1) & (first_bytes == ord(" "))
    if len(output) != len(data):
        starts, ends = _in_characters(output, starts, ends)
    if output == text:
        return starts, ends, []
    edits = _SideBySide(text, output, ends, round_trip, offsets, unknown_piece).edits()
    return *_in_text(edits, starts, ends), _changes(edits, output)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def stray_bytes(points: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Which code points stand for a byte, as the `surrogateescape` error handler writes them."""
    return (points >= 0xDC80) & (points <= 0xDCFF)


def byte_bounds(points: NDArray[np.uint32]) -> Positions:
    """Where each character starts in UTF-8, and where the last one ends."""
    widths = 1 + (points >= 0x80).astype(np.int64) + (points >= 0x800) + (points >= 0x10000)
    widths[stray_bytes(points)] = 1
    return np.append(0, widths.cumsum())


def _in_characters(output: str, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
    bounds = byte_bounds(code_points(output))
    return bounds.searchsorted(starts, "right") - 1, bounds.searchsorted(ends, "left")


def _in_text(edits: list[_Edit], starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
    start, end, output_start, output_end = (
        np.fromiter(chain([0], map(itemgetter(n), edits)), np.int64) for n in range(4)
    )

    def source(positions: Positions) -> tuple[Positions, Positions]:
        edit = (output_start.searchsorted(positions, "right") - 1).clip(0)
        inside = positions < output_end[edit]
        shifted = positions + (end - output_end)[edit]
        return np.where(inside, start[edit], shifted), np.where(inside, end[edit], shifted + 1)

    text_starts = source(starts)[0]
    return text_starts, np.where(ends > starts, source(ends - 1)[1], text_starts)


def _changes(edits: list[_Edit], output: str) -> list[Change]:
    merged: list[_Edit] = []
    for edit in edits:
        start, end, _, last, kind = edit
        if merged and (before := merged[-1])[1] == start and before[4] == kind:
            merged[-1] = before[0], end, before[2], last, kind
        else:
            merged.append(edit)
    return [
        Change(kind, start, end, output[first:last] if kind == "rewritten" else "")
        for start, end, first, last, kind in merged
        if kind
    ]


@dataclass
class _SideBySide:
    """Walks the text (at `i`) and the output (at `j`) together."""

    text: str
    output: str
    token_ends: Positions
    round_trip: Callable[[str], str]
    offsets: Callable[[], Sequence[tuple[int, int]]]
    unknown_piece: str | None

    def edits(self) -> list[_Edit]:
        # Each ends in a surrogate that the other cannot hold, so that comparing stops there.
        text, output = f"{self.text}\ud800", f"{self.output}\ud801"
        edits: list[_Edit] = []
        i = j = 0
        while True:
            while output.startswith(text[i : i + STRIDE], j):
                i, j = i + STRIDE, j + STRIDE
            while text[i] == output[j]:
                i, j = i + 1, j + 1
            if i == len(self.text):
                if j < len(self.output):
                    edits.append((i, i, j, len(self.output), "rewritten"))
                return edits
            end, output_end, kind = self._explain(i, j)
            edits.append((i, end, j, output_end, kind))
            i, j = end, output_end

    def _explain(self, i: int, j: int) -> tuple[int, int, ChangeKind | None]:
        """Where the difference at `i` and `j` ends on each side, and its kind."""
        text, output = self.text, self.output
        found = output[j : j + 1]
        alone = self.round_trip(text[i])
        if not alone:
            return _end_of_run(text, i), j, "dropped"
        if not alone.strip(" "):
            end, output_end = (i + 1, j + 1) if found == " " else (_end_of_run(text, i), j)
            return end, output_end, "rewritten"
        if found == " ":
            return i, j + 1, "rewritten"
        if found == UNKNOWN and (len(alone.strip(" ")) == 1 or not self._matches(alone, j)):
            return self._unknown(i, j)
        for end in range(i + 1, min(i + LONGEST_COMPOSITION, len(text)) + 1):
            if length := self._matches(self.round_trip(text[i:end]), j):
                return end, j + length, _kind_of(output[j : j + length])
        if not found or self._vanished_in_context(i, j):
            return i + 1, j, "rewritten" if text[i].isspace() else "dropped"
        end, output_end = self._next_anchor(i, j)
        return end, output_end, _kind_of(output[j:output_end])

    def _vanished_in_context(self, i: int, j: int) -> bool:
        text = self.text
        # Its context is the character before it or, after other marks, the letter that they are on.
        for start in range(i - 1, max(i - LONGEST_COMPOSITION, -1), -1):
            if self.round_trip(text[start : i + 1]) == self.round_trip(text[start:i]):
                return True
            if category(text[start])[0] != "M":
                break
        # A lost combining mark shows in that what follows it comes next in the output too.
        return category(text[i]) == "Mn" and bool(
            self._matches(self.round_trip(text[i + 1 : i + 2]), j)
        )

    def _matches(self, expected: str, j: int) -> int:
        expected = expected.strip(" ")
        return len(expected) if self.output.startswith(expected, j) else 0

    def _unknown(self, i: int, j: int) -> tuple[int, int, ChangeKind | None]:
        text = self.text
        if self.unknown_piece and text.startswith(self.unknown_piece, i):
            start, end = self._spans[bisect_right(self._ends, j)]
            if text[start:end].strip() == self.unknown_piece:
                return i + len(self.unknown_piece), j + 1, None  # typed, so nothing is lost
        end = min(max(i + 1, self._spans[bisect_right(self._ends, j)][1]), len(text))
        following = self.output[j + 1 : j + 3].lstrip(" ")[:1]
        # Offsets stop short where characters were composed or deleted.
        while end < len(text) and following != text[end]:
            is_mark = category(text[end])[0] == "M"
            composed = is_mark and self.round_trip(text[end - 1 : end + 1]) == UNKNOWN
            swallowed = following != UNKNOWN and self.round_trip(text[end]) == UNKNOWN
            if not (composed or swallowed):
                break
            end += 1
        return end, j + 1, "unknown"

    def _next_anchor(self, i: int, j: int) -> tuple[int, int]:
        spans = self._spans
        for token in range(bisect_right(self._ends, j), len(spans) - 1):
            if i < spans[token][1] <= spans[token + 1][0]:
                return spans[token][1], self._ends[token]
        return len(self.text), len(self.output)

    @cached_property
    def _spans(self) -> Sequence[tuple[int, int]]:
        return self.offsets()

    @cached_property
    def _ends(self) -> list[int]:
        ends: list[int] = self.token_ends.tolist()
        return ends


def _end_of_run(text: str, i: int) -> int:
    """Where the character at `i` stops repeating. A run that vanishes is then one edit."""
    end = i + 1
    while end < len(text) and text[end] == text[i]:
        end += 1
    return end


def _kind_of(result: str) -> ChangeKind:
    if UNKNOWN in result:
        return "unknown"
    # Stray bytes are what is left of a character whose other bytes have no token.
    return "dropped" if SURROGATE.search(result) else "rewritten"
