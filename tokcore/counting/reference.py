"""Many texts on the tokenizer's own library."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.ragged import Lists, Texts

# The libraries need up to 180 times a text's size, so they get this many bytes at a time.
SLICE = 128_000


@dataclass(frozen=True)
class Reference:
    """The slow work. Once `stop` is set, it ends with a `CancelledError` at its next step."""

    tokenizer: Tokenizer
    parse_special: bool = True
    threads: int = 1
    stop: threading.Event = field(default_factory=threading.Event)

    def encode(self, texts: Texts) -> Lists:
        starts = texts.holding(np.arange(SLICE, len(texts.data), SLICE))
        bounds = sorted({0, *starts.tolist(), len(texts)})
        slices = [Texts(texts.array[start:end]) for start, end in pairwise(bounds)]
        if self.threads > 1 and len(slices) > 1:
            with ThreadPoolExecutor(self.threads) as pool:
                return Lists.join(list(pool.map(self._encode, slices)))
        return Lists.join(list(map(self._encode, slices)))

    def lost(self, text: str) -> list[int]:
        """The code points that `Tokenization.lost` counts."""
        self._go_on()
        changes = self.tokenizer.tokenize(text, parse_special=self.parse_special).changes
        lost = "".join(text[c.start : c.end] for c in changes if c.kind != "rewritten")
        return [ord(character) for character in lost if not character.isspace()]

    def _encode(self, texts: Texts) -> Lists:
        self._go_on()
        return Lists.of(self.tokenizer.encode_many(texts.array.to_pylist(), self.parse_special))

    def _go_on(self) -> None:
        if self.stop.is_set():
            raise CancelledError
