"""From spans of text to tokens. Many texts can be laid end to end, and worked on at once."""

from collections.abc import Callable, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_NEIGHBOURS = 8  # how many tokens on each side of a boundary can affect it


class TokenSpans(NamedTuple):
    """Where each token starts and ends."""

    starts: Indices
    ends: Indices

    @classmethod
    def of(cls, starts: Indices, ends: Indices) -> "TokenSpans":
        """Return them with a width for a lone word-start mark, which goes with what follows it."""
        return cls(starts, np.maximum.accumulate(np.maximum(ends, starts + 1)))

    def over(self, spans: Sequence[Span] | Indices) -> tuple[Indices, Indices]:
        """Return the first token that overlaps each span, and the one after its last."""
        starts, ends = np.asarray(spans, np.int64).reshape(-1, 2).T
        first = self.ends.searchsorted(starts, "right")
        last = np.where(starts < ends, self.starts.searchsorted(ends), first)
        return first, np.maximum(first, last)

    def covered(self, spans: Sequence[Span] | Indices) -> Flags:
        """Return which tokens overlap any of the spans."""
        first, last = self.over(spans)
        size = len(self.starts) + 1
        depth = np.bincount(first, minlength=size) - np.bincount(last, minlength=size)
        flags: Flags = depth.cumsum()[:-1] > 0
        return flags

    def merged(
        self,
        text: str,
        boundaries: Indices,
        within: tuple[Indices | int, Indices | int],
        encode: Callable[[list[str]], list[list[int]]],
    ) -> Flags:
        """Return at which boundaries the text before is split otherwise when it stands alone.

        `within` has the first token of each boundary's text, and the one after its last.
        """
        flags = np.zeros(len(boundaries), np.bool_)
        at = self.ends.searchsorted(boundaries, "right")
        inside = (at < within[1]) & (at >= within[0])
        starts = self.starts[np.maximum(at - _NEIGHBOURS, within[0])[inside]].tolist()
        ends = self.ends[np.minimum(at + _NEIGHBOURS, within[1] - 1)[inside]].tolist()
        windows = zip(starts, boundaries[inside].tolist(), ends, strict=True)
        ids = encode([text[start:stop] for start, *stops in windows for stop in stops])
        pairs = zip(ids[::2], ids[1::2], strict=True)
        flags[inside] = [both[: len(alone)] != alone for alone, both in pairs]
        return flags


def shared_start(a: str, b: str) -> int:
    """Return the length of the start that two texts have in common."""
    if a.startswith(b) or b.startswith(a):
        return min(len(a), len(b))
    return len(commonprefix([a, b]))  # noqa: RUF071 (these are not paths)


def shared_end(a: str, b: str) -> int:
    """Return the length of the end that two texts have in common."""
    return shared_start(a[::-1], b[::-1])


def positions(flags: Flags) -> list[int]:
    found: list[int] = np.flatnonzero(flags).tolist()
    return found


def runs(flags: Flags) -> Indices:
    """Return the start and end of each run of true flags, a pair in each row."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges.reshape(-1, 2)


def stop_is_cut(first: Indices, last: Indices, stops: Indices, cut: Indices | int) -> Flags:
    """Return which ranges of trained tokens begin before a cut, but stop only after it.

    `stops` has the positions of the stop tokens.
    """
    first_stop = np.append(stops, np.iinfo(np.int64).max)[stops.searchsorted(first)]
    return (first < cut) & (cut <= first_stop) & (first_stop < last)
