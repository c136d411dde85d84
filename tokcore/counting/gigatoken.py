"""BPE on gigatoken."""

import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import awkward as ak  # type: ignore[import-untyped]
import gigatoken
import numpy as np
import pyarrow.compute as pc

from tokcore.backends.base import Tokenizer
from tokcore.backends.traits import Bpe, BpeFile
from tokcore.memory import release
from tokcore.ragged import Lists, Lookup, Mask, Texts, to_numpy

# Its cache of words only grows, so it is built afresh after this many bytes of text.
LIFETIME = 160_000_000
_WIDE_WEIGHT = 15  # text beyond ASCII has longer and more varied words, which fill it sooner
# Characters whose class has changed between versions of Unicode.
_RECLASSED = {0x0295, 0x180E, 0x1171E}

_is_digit = Lookup(lambda point: unicodedata.category(chr(point))[0] == "N", np.bool_)


@cache
def _unsettled(knows: Callable[[str], bool]) -> Lookup:
    """The engine and a library know different versions of Unicode, so may split differently."""

    def is_unsettled(point: int) -> bool:
        is_recent = not knows(chr(point)) or unicodedata.category(chr(point)) == "Cn"
        return is_recent or point in _RECLASSED

    return Lookup(is_unsettled, np.bool_)


class Gigatoken:
    name = "gigatoken"

    def __init__(self, tokenizer: Tokenizer, shortcut: Bpe, threads: int) -> None:
        """Raises ValueError for a vocabulary that it cannot run exactly."""
        self._shortcut = shortcut
        self._lossy_bytes = tokenizer.traits.lossy_bytes or b""
        self._parallel = threads > 1
        self._file = shortcut.file()
        self._ids = None if self._file.ids is None else np.array(self._file.ids, np.uint32)
        self._renew()
        probes = list(self._file.probes)
        if self._native.encode_batch_list(probes, parallel=False) != tokenizer.encode_many(probes):
            raise ValueError("it gives other ids")

    def _renew(self) -> None:
        release()
        self._native, self._age = _built(self._file), 0
        release()

    def doubts(self, texts: Texts) -> Mask:
        doubted = texts.having(self._lossy_bytes)
        positions, points = texts.wide
        if self._shortcut.knows and len(points):
            doubted[texts.holding(positions[_unsettled(self._shortcut.knows)(points)])] = True
            if self._shortcut.composes:  # the engine runs without the normaliser
                changed = pc.not_equal(pc.utf8_normalize(texts.array, "NFC"), texts.array)
                doubted |= to_numpy(changed)
        return doubted

    def encode(self, texts: Texts) -> tuple[Lists, None]:
        if self._age > LIFETIME:
            del self._native
            self._renew()
        self._age += len(texts.data) + _WIDE_WEIGHT * len(texts.wide[0])
        if not self._shortcut.splits_digits:
            return self._encode(texts), None
        split, bounds = texts.isolating(_is_digit)
        return self._encode(split).merged(bounds), None

    def _encode(self, texts: Texts) -> Lists:
        characters = ak.contents.NumpyArray(texts.data, parameters={"__array__": "char"})
        layout = ak.contents.ListOffsetArray(
            ak.index.Index64(texts.offsets), characters, parameters={"__array__": "string"}
        )
        found = self._native.encode_batch(ak.Array(layout), parallel=self._parallel).layout
        ids = found.content.data if self._ids is None else self._ids.take(found.content.data)
        return Lists(ids, found.offsets.data)


def _built(file: BpeFile) -> gigatoken.Tokenizer:
    if file.form == "tokenizer.json":
        return gigatoken.Tokenizer.from_json(file.data)
    if file.form == "sentencepiece":
        return gigatoken.Tokenizer.from_sentencepiece(file.data)
    with TemporaryDirectory(prefix="tokcore-") as folder:
        Path(folder, "ranks").write_bytes(file.data)
        return gigatoken.Tokenizer.from_tiktoken(Path(folder, "ranks"), file.scheme, {})
