"""How two tokenizers differ on each of many texts."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.counting.encoder import Encoder
from tokcore.counting.reference import Reference
from tokcore.counting.workers import cores
from tokcore.memory import release
from tokcore.operations.vocabulary.index import index
from tokcore.ragged import Lists, Texts, from_strings

Kind = Literal["splits differently", "same pieces, other ids", "decodes differently"]


class Judge:
    def __init__(self, a: Tokenizer, b: Tokenizer) -> None:
        self._pair = a, b
        self._pieces = _piece_numbers(a, b)
        self._engines: list[Encoder] = []

    @contextmanager
    def on_engines(self) -> Iterator[None]:
        """For a large corpus. `kinds` can then raise `Mismatch`."""
        self._engines = [Encoder(Reference(t, threads=-(-cores() // 2)), True) for t in self._pair]
        try:
            yield
        finally:
            self._engines = []
            release()

    def kinds(self, texts: list[str], decode: bool = False) -> list[Kind | None]:
        ids = self._encode(texts)
        same_ids = Lists.equal(*ids).tolist()
        pieces = (
            Lists(numbers.take(own.values), own.offsets)
            for numbers, own in zip(self._pieces, ids, strict=True)
        )
        kinds: list[Kind | None] = [
            None if same else "same pieces, other ids" if alike else "splits differently"
            for same, alike in zip(same_ids, Lists.equal(*pieces).tolist(), strict=True)
        ]
        if decode:
            a, b = self._pair
            values, offsets = ids[0].values.tolist(), ids[0].offsets.tolist()
            for n in np.flatnonzero(same_ids).tolist():
                own = values[offsets[n] : offsets[n + 1]]
                kinds[n] = None if a.decode(own) == b.decode(own) else "decodes differently"
        return kinds

    def _encode(self, texts: list[str]) -> list[Lists]:
        flat = Texts(from_strings(texts))
        if not self._engines:
            return [Reference(tokenizer).encode(flat) for tokenizer in self._pair]
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda engine: engine.ids(flat), self._engines))


def _piece_numbers(*tokenizers: Tokenizer) -> list[NDArray[np.uint32]]:
    """By id, one number for the same bytes in any of these. The unknown token has many names."""
    indexes = list(map(index, tokenizers))
    coded = pa.chunked_array([tokens["bytes"] for tokens in indexes]).dictionary_encode()
    found = []
    for tokens, chunk in zip(indexes, coded.chunks, strict=True):
        ids = np.asarray(tokens["id"])
        numbers = np.zeros(ids[-1] + 1, np.uint32)
        numbers[ids] = np.where(tokens.of_kind("unknown"), 0, np.asarray(chunk.indices) + 1)
        found.append(numbers)
    return found
