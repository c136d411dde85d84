"""How often each value occurs in each group. These add up, in any order."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcore.ragged import Integers, Lists, sums

_SHIFT = 38  # a key is a group above these bits and a value below them


class Frequencies(NamedTuple):
    keys: Integers  # rising
    counts: Integers

    @classmethod
    def of(cls, groups: Integers, values: NDArray[np.integer]) -> "Frequencies":
        return cls(*np.unique(groups << _SHIFT | values, return_counts=True))

    @classmethod
    def in_lists(cls, groups: Integers, lists: Lists) -> "Frequencies":
        """Each list is in one group."""
        if groups.min() == groups.max():
            counts = np.bincount(lists.values)
            values = np.flatnonzero(counts)
            return cls(groups[0] << _SHIFT | values, counts[values])
        # Sorting is twice as quick on keys of 32 bits.
        present, codes = np.unique(groups, return_inverse=True)
        limit = int(lists.values.max(initial=0)) + 1
        width = np.uint32 if len(present) * limit < 2**32 else np.int64
        starts = (codes * limit).astype(width).repeat(lists.lengths)
        keys, counts = np.unique(np.add(starts, lists.values), return_counts=True)
        return cls(present[keys // limit] << _SHIFT | keys % limit, counts)

    @classmethod
    def sum(cls, many: list["Frequencies"]) -> "Frequencies":
        keys = np.concatenate([one.keys for one in many])
        order = keys.argsort(kind="stable")
        keys, counts = keys[order], np.concatenate([one.counts for one in many])[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        return cls(keys[starts], sums(counts, np.append(starts, len(keys))))

    @property
    def values(self) -> Integers:
        return self.keys & np.int64(2**_SHIFT - 1)

    def pooled(self) -> "Frequencies":
        """As one group, whose keys are the values."""
        return self.sum([Frequencies(self.values, self.counts)])

    def by_group(self, groups: int) -> Iterator["Frequencies"]:
        values = self.values
        for start, end in pairwise(self.keys.searchsorted(np.arange(groups + 1) << _SHIFT)):
            yield Frequencies(values[start:end], self.counts[start:end])

    def commonest(self, limit: int) -> list[tuple[int, int]]:
        order = np.argsort(-self.counts, kind="stable")[:limit]
        return list(zip(self.values[order].tolist(), self.counts[order].tolist(), strict=True))


class RunningSum:
    """Merges only when as much is waiting as is merged, so the work stays in step with input."""

    def __init__(self) -> None:
        self._held = [Frequencies(np.zeros(0, np.int64), np.zeros(0, np.int64))]
        self._waiting = 0

    def add(self, frequencies: Frequencies) -> None:
        self._held.append(frequencies)
        self._waiting += len(frequencies.keys) + 1_000
        if self._waiting > len(self._held[0].keys) + 100_000:
            self.total()

    def total(self) -> Frequencies:
        self._held, self._waiting = [Frequencies.sum(self._held)], 0
        return self._held[0]
