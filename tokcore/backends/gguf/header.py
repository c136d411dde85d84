"""A GGUF file's header: the keys and values that come before its tensors.

Every count and length in it is a stranger's word, so each is bounded before it is acted on.
"""

import struct
from array import array
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from tokcore import limits
from tokcore.errors import LoadError

MAGIC = b"GGUF"
MAX_KEYS = 10_000
MAX_KEY_BYTES = 65_535
MAX_ITEMS = 5_000_000  # in all of its lists together. Gemma 4's have about 1,300,000.

# The format's numbers for the types of value.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 10: "Q", 11: "q", 12: "d"}
_BOOLEAN, _TEXT, _LIST = 7, 8, 9
_LENGTH = struct.Struct("<Q")
_READ_AHEAD = 256 * 1024

# Takes an offset and a size, and gives fewer bytes only at the file's end.
Read = Callable[[int, int], bytes]
T = TypeVar("T")


class _StoredTexts(NamedTuple):
    """Where a list of texts lies. Most are never asked for, so none is decoded until then."""

    bounds: "array[int]"  # each text has its length and its bytes between two of these


@dataclass(frozen=True)
class Header:
    data: bytes  # the file up to the end of its last value
    values: dict[str, object]

    def get(self, key: str, kind: type[T]) -> T | None:
        """Return a value, or None if it is absent. One of another type is refused."""
        value: Any = self.values.get(key)
        if value is not None and type(value) is not kind:
            raise ValueError(f"its {key} has the wrong type")
        found: T | None = value
        return found

    def texts(self, key: str) -> list[str] | None:
        """Return a list of texts. Each ends at its first NUL, as it does for llama.cpp."""
        if (place := self.get(key, _StoredTexts)) is None:
            return None
        data, skipped = self.data, _LENGTH.size
        try:
            found = [data[start + skipped : end].decode() for start, end in pairwise(place.bounds)]
        except UnicodeDecodeError as error:
            raise ValueError(f"its {key} has {error.object[:40]!r}, which is not UTF-8") from None
        return [text.partition("\0")[0] for text in found] if "\0" in "".join(found) else found


def read_header(read: Read) -> Header:
    """Return the header, having read little more than it."""
    return _Parser(read).header()


def parse_header(data: bytes) -> Header:
    return read_header(lambda start, size: data[start : start + size])


class _Parser:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._data = bytearray()
        self._position = 0
        self._items = 0

    def header(self) -> Header:
        if self._take(len(MAGIC)) != MAGIC:
            raise ValueError("it does not start as a GGUF file does")
        version = self._number("I")
        if version not in (2, 3):
            found = "big-endian" if version and not version & 0xFFFF else f"of version {version}"
            raise ValueError(f"it is {found}, and only little-endian GGUF 2 and 3 are read")
        self._number("Q")  # how many tensors follow
        keys = self._number("Q")
        if keys > MAX_KEYS:
            raise ValueError(f"its header claims {keys:,} keys")
        values: dict[str, object] = {}
        for _ in range(keys):
            if (length := self._number("Q")) > MAX_KEY_BYTES:
                raise ValueError(f"its header claims a key of {length:,} bytes")
            key = self._take(length).decode(errors="replace")
            if key in values:
                raise ValueError(f"its header has the key {key[:80]!r} twice")
            values[key] = self._value(self._number("I"))
        return Header(bytes(memoryview(self._data)[: self._position]), values)

    def _value(self, kind: int) -> object:
        if kind == _BOOLEAN:
            return bool(self._number("B"))
        if kind == _TEXT:
            return self._take(self._number("Q")).decode(errors="replace")
        if kind != _LIST:
            return self._number(_code(kind))
        kind, size = self._number("I"), self._number("Q")
        self._items += size
        if self._items > MAX_ITEMS:
            raise ValueError(f"its header claims lists of over {MAX_ITEMS:,} items")
        if kind == _TEXT:
            return self._skip_texts(size)
        code = "B" if kind == _BOOLEAN else _code(kind)
        return array(code, self._take(size * struct.calcsize(code)))

    def _skip_texts(self, size: int) -> _StoredTexts:
        data, position, bounds = self._data, self._position, [self._position]
        length_at, skipped = _LENGTH.unpack_from, _LENGTH.size  # this runs a million times
        while len(bounds) <= size:
            # Each text still to come has a length, so all of these bytes are the header's.
            self._reach(position + (size + 1 - len(bounds)) * skipped)
            with suppress(struct.error, OverflowError):  # it has come to the end of what was read
                for _ in range(size + 1 - len(bounds)):
                    position += skipped + length_at(data, position)[0]
                    bounds.append(position)
        self._reach(position)
        self._position = position
        return _StoredTexts(array("Q", bounds))

    def _number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._take(struct.calcsize(code)))[0]

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        self._reach(self._position)
        return bytes(self._data[start : self._position])

    def _reach(self, end: int) -> None:
        have = len(self._data)
        if end <= have:
            return
        limits.TOKENIZER_MB.check(
            end / limits.MB, "The size that this GGUF header claims", "The file may be damaged."
        )
        self._data += self._read(have, end - have + _READ_AHEAD)
        if end > len(self._data):
            raise LoadError(
                f"The GGUF file ends after {len(self._data):,} bytes, inside its header. Give "
                "more of its start: 30 MB is enough for today's models."
            )


def _code(kind: int) -> str:
    if kind not in _NUMBERS:
        raise ValueError(f"its header has a value of the unknown type {kind}")
    return _NUMBERS[kind]
