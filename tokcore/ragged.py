"""Many texts, or many lists of numbers, as one flat array and its offsets."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def offsets_of(lengths: NDArray[np.integer]) -> Integers:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def sums(values: NDArray[Any], offsets: Integers) -> Integers:
    """The sum between each two offsets. It wraps around on overflow."""
    return np.diff(offsets_of(values)[offsets])


def strings(data: NDArray[np.uint8], offsets: Integers) -> pa.LargeStringArray:
    """A view of UTF-8 bytes as strings."""
    buffers = pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


# These conversions go through buffers, since Arrow's own import pandas, which is slow to start.
def to_arrow(numbers: NDArray[np.integer]) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Numbers or booleans, none of them null."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(array)


def from_bytes(items: Sequence[bytes]) -> pa.LargeStringArray:
    offsets = offsets_of(np.fromiter(map(len, items), np.int64, len(items)))
    return strings(np.frombuffer(b"".join(items), np.uint8), offsets)


def from_strings(items: Iterable[str]) -> pa.LargeStringArray:
    return from_bytes(list(map(str.encode, items)))


def places(items: pa.Array, among: pa.Array) -> NDArray[np.int32]:
    """Where each item is in the other array, or -1."""
    return to_numpy(pc.index_in(items, among).fill_null(to_arrow(np.array([-1], np.int32))[0]))


class Lists(NamedTuple):
    """Ids or code points for each of some texts. List i is `values[offsets[i]:offsets[i + 1]]`."""

    values: NDArray[np.uint32]
    offsets: Integers

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Lists":
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        return cls(np.fromiter(chain.from_iterable(lists), np.uint32, offsets[-1]), offsets)

    @classmethod
    def empty(cls, count: int) -> "Lists":
        return cls(np.zeros(0, np.uint32), np.zeros(count + 1, np.int64))

    @classmethod
    def join(cls, parts: Sequence["Lists"]) -> "Lists":
        parts = [cls.empty(0), *parts]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    def equal(self, other: "Lists") -> Mask:
        """Which lists are the same as the other's."""
        same: Mask = self.lengths == other.lengths
        rows = np.flatnonzero(same)
        ours, theirs = (self, other) if same.all() else (self.take(rows), other.take(rows))
        unlike = np.flatnonzero(ours.values != theirs.values)
        same[rows] = np.diff(unlike.searchsorted(ours.offsets)) == 0
        return same

    def take(self, rows: NDArray[np.integer]) -> "Lists":
        if not len(self.values):
            return self.empty(len(rows))
        taken = pa.LargeListArray.from_arrays(to_arrow(self.offsets), to_arrow(self.values))
        taken = taken.take(to_arrow(rows))
        return Lists(to_numpy(taken.values), to_numpy(taken.offsets))

    def merged(self, bounds: Integers) -> "Lists":
        """The lists between each two bounds as one."""
        return Lists(self.values, self.offsets[bounds])

    def where(self, keep: Mask) -> "Lists":
        """Only the values that are marked."""
        kept = np.flatnonzero(keep)
        return Lists(self.values[kept], kept.searchsorted(self.offsets))

    def without_first(self, count: int, chosen: Mask) -> "Lists":
        """Return the lists, with `count` values taken off the start of the chosen ones."""
        if not (count and chosen.any()):
            return self
        kept = np.ones(len(self.values), np.bool_)
        kept[self.offsets[:-1][chosen, None] + np.arange(count)] = False
        return Lists(self.values[kept], offsets_of(self.lengths - count * chosen))

    def replaced(self, rows: Integers, others: "Lists") -> "Lists":
        order = np.arange(len(self.offsets) - 1)
        order[rows] = len(order) + np.arange(len(rows))
        return self.join([self, others]).take(order) if len(rows) else self


class Words(NamedTuple):
    """Text i is made of `distinct[indices[bounds[i]:bounds[i + 1]]]`."""

    distinct: "Texts"
    indices: NDArray[np.int32]
    bounds: Integers

    @classmethod
    def of(cls, words: pa.LargeStringArray, bounds: Integers) -> "Words":
        encoded = words.dictionary_encode()
        return cls(Texts(encoded.dictionary), to_numpy(encoded.indices), bounds)

    def spread(self, by_word: Lists) -> Lists:
        """From a list for each distinct word to a list for each text."""
        filled = by_word.lengths > 0
        if filled.sum() * 4 > len(filled):
            return by_word.take(self.indices).merged(self.bounds)
        found = np.flatnonzero(filled.take(self.indices))  # as with lost characters, mostly none
        return by_word.take(self.indices[found]).merged(found.searchsorted(self.bounds))


class Texts:
    """Strings as UTF-8, with what is worked out once for all tokenizers."""

    def __init__(self, array: pa.LargeStringArray) -> None:
        self.array = array
        _, ends, data = array.buffers()
        offsets = np.zeros(1, np.int64)
        if len(array):
            offsets = np.frombuffer(ends, np.int64, len(array) + 1, array.offset * 8)
        self.data: NDArray[np.uint8] = np.frombuffer(data or b"", np.uint8)[
            offsets[0] : offsets[-1]
        ]
        self.offsets: Integers = offsets - offsets[0]
        self._words: Words | None = None
        self._splitting = threading.Lock()

    def __len__(self) -> int:
        return len(self.array)

    def __reduce__(self) -> tuple[type["Texts"], tuple[pa.LargeStringArray]]:
        return Texts, (strings(self.data, self.offsets),)

    def take(self, rows: NDArray[np.integer]) -> "Texts":
        return Texts(self.array.take(to_arrow(rows)))

    def after(self, lead: str, chosen: Mask) -> "Texts":
        """Return the texts, with `lead` before the chosen ones."""
        if not (lead and chosen.any()):
            return self
        leads = from_strings(["", lead])
        before = leads.take(to_arrow(chosen.astype(np.int8)))
        return Texts(pc.binary_join_element_wise(before, self.array, leads[0]))

    def holding(self, positions: Integers) -> Integers:
        """The text in which each of these bytes lies."""
        return self.offsets.searchsorted(positions, "right") - 1

    def having(self, byte_values: bytes) -> Mask:
        """Which texts hold one of these bytes."""
        found = np.zeros(len(self), np.bool_)
        if byte_values:
            marks = bytes(byte in byte_values for byte in range(256))
            marked = np.frombuffer(self.data.tobytes().translate(marks), np.bool_)
            found[self.holding(np.flatnonzero(marked))] = True
        return found

    def matching(self, pattern: str) -> Mask:
        """Which texts hold a match of this RE2 pattern."""
        return to_numpy(pc.match_substring_regex(self.array, pattern))

    @cached_property
    def wide(self) -> tuple[Integers, NDArray[np.uint32]]:
        """Where each character beyond ASCII starts, and its code point."""
        return np.flatnonzero(self.data >= 0xC0), _code_points(self.data[self.data >= 0x80])

    def code_points(self) -> Lists:
        return Lists(_code_points(self.data), offsets_of(to_numpy(pc.utf8_length(self.array))))

    def isolating(self, stands_alone: "Lookup") -> tuple["Texts", Integers]:
        """Split around these characters; also the bounds of each text among the results."""
        starts = np.append(np.flatnonzero(self.data.view(np.int8) >= -0x40), len(self.data))
        alone = np.flatnonzero(stands_alone(_code_points(self.data)))
        edges = np.zeros(len(self.data) + 1, np.bool_)
        edges[self.offsets] = edges[starts[alone]] = edges[starts[alone + 1]] = True
        offsets = np.flatnonzero(edges)
        return Texts(strings(self.data, offsets)), offsets.searchsorted(self.offsets)

    def words(self) -> Words:
        """The runs between ASCII whitespace. Some are empty."""
        with self._splitting:
            if self._words is None:
                split = pc.ascii_split_whitespace(self.array)
                self._words = Words.of(split.values, to_numpy(split.offsets).astype(np.int64))
            return self._words


def _code_points(data: NDArray[np.uint8]) -> NDArray[np.uint32]:
    return np.frombuffer(str(data.data, "utf-8").encode("utf-32-le"), np.uint32)


class Lookup:
    """A function of a code point or id, over arrays. It runs once for each value that occurs."""

    def __init__(self, function: Callable[[int], int], dtype: DTypeLike, size: int = 0x110000):
        self._function = function
        self._known = np.zeros(size, np.bool_)
        self._values = np.zeros(size, dtype)

    def __call__(self, keys: NDArray[np.integer]) -> NDArray[Any]:
        known = self._known.take(keys)
        if not known.all():
            new = np.flatnonzero(np.bincount(keys[~known]))
            self._values[new] = [self._function(key) for key in new.tolist()]
            self._known[new] = True
        return self._values.take(keys)
