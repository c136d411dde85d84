"""One tokenizer during one run: which texts go to which engine, and the check on the engine."""

import math
import re
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow.compute as pc

from tokcore.backends.base import Tokenizer
from tokcore.backends.traits import Bpe, ByWords
from tokcore.counting.bpe import BpeEngine
from tokcore.counting.loss import Loss
from tokcore.counting.reference import SLICE, Reference
from tokcore.counting.words import DistinctWords
from tokcore.errors import TokcoreError, library_errors
from tokcore.ragged import Integers, Lists, Mask, Texts

REFERENCE = "reference"
# Bytes that the reference encodes again: of an engine's first texts, and of each later lot.
FIRST_SAMPLE, SAMPLE = 32_000, 4_000

# Seconds that an engine takes to start, with a margin: reading words, and building a BPE.
_WORDS_START, _BPE_START, _BPE_START_PER_TOKEN = 0.1, 0.6, 8e-6


def break_even(tokenizer: Tokenizer) -> float:
    """Return how many bytes the tokenizer's own library encodes while its engine starts."""
    if isinstance(tokenizer.traits.shortcut, Bpe):
        seconds = _BPE_START + _BPE_START_PER_TOKEN * tokenizer.vocab_size
    else:
        seconds = _WORDS_START
    return seconds * tokenizer.bytes_per_second


class Engine(Protocol):
    name: str
    matches: frozenset[str]  # the special and added tokens that it finds by itself

    def doubts(self, texts: Texts) -> Mask:
        """Return the texts that it may get wrong, besides those with any other added token."""

    def encode(self, texts: Texts) -> tuple[Lists, Lists | None]:
        """The ids, and the lost code points if it knows them."""


class Mismatch(Exception):
    """An engine failed, or gave other ids than the reference. Its argument is the engine's name."""


class Encoded(NamedTuple):
    ids: Lists
    lost: Lists  # code points
    engine: str


class Encoder:
    """For one thread at a time. Its engine's memory goes when it does."""

    def __init__(self, reference: Reference, fast: bool = False) -> None:
        """With `fast`, it starts its engine at once."""
        self._reference = reference
        self._traits = reference.tokenizer.traits
        self._loss = Loss(reference)
        self._engine: Engine | None = None
        self._typed = ""  # a pattern for the added tokens that the engine does not match
        self._may_start = True
        self._sample = FIRST_SAMPLE
        self._random = np.random.default_rng(0)
        if fast:
            self.expect(math.inf)

    def expect(self, size: float) -> None:
        """Start the engine if this many bytes in all would repay the time that it takes."""
        if self._may_start and size >= break_even(self._reference.tokenizer):
            self._may_start, self._engine = False, self._start()
            matched = self._engine.matches if self._engine else self._traits.typed
            unmatched = sorted(set(self._traits.typed).difference(matched))
            self._typed = "|".join(map(_any_spelling, unmatched))

    def encode(self, texts: Texts, resumed: Mask) -> Encoded:
        """`resumed` marks the texts that follow a cut."""
        lead = self._reference.tokenizer.lead
        found = self._encode(texts.after(lead.text, resumed))
        return found._replace(ids=found.ids.without_first(lead.tokens, resumed))

    def ids(self, texts: Texts) -> Lists:
        """Of whole texts, without working out what they lose."""
        return self._run(texts)[0]

    def lengths(self, texts: Texts, resumed: Mask) -> Integers:
        """Return how many ids `encode` gives each text, without working out what they lose."""
        lead = self._reference.tokenizer.lead
        return self.ids(texts.after(lead.text, resumed)).lengths - lead.tokens * resumed

    def _start(self) -> Engine | None:
        shortcut = self._traits.shortcut
        if isinstance(shortcut, ByWords):
            return DistinctWords(self._reference, shortcut, self._loss)
        if shortcut is None:
            return None
        try:
            with library_errors("The engine", ""):
                return BpeEngine(self._reference, shortcut)
        except TokcoreError:  # it is not installed, or refuses this vocabulary
            return None

    def _encode(self, texts: Texts) -> Encoded:
        ids, lost = self._run(texts)
        name = self._engine.name if self._engine else REFERENCE
        return Encoded(ids, self._lost(texts, ids) if lost is None else lost, name)

    def _run(self, texts: Texts) -> tuple[Lists, Lists | None]:
        engine = self._engine
        if engine is None:
            return self._reference.encode(texts), None
        try:
            with library_errors(engine.name, ""):
                doubted = engine.doubts(texts)
                if self._typed:
                    doubted |= texts.matching(self._typed)
                ids, lost = engine.encode(texts)
                agrees = self._agrees(engine, texts, ids, np.flatnonzero(~doubted))
        except TokcoreError:  # if the text is at fault, the reference will say so
            agrees = False
        if not agrees:
            raise Mismatch(engine.name)
        if len(rows := np.flatnonzero(doubted)):
            hard = texts.take(rows)
            right = self._reference.encode(hard)
            ids = ids.replaced(rows, right)
            if lost is not None:
                lost = lost.replaced(rows, self._lost(hard, right))
        return ids, lost

    def _agrees(self, engine: Engine, texts: Texts, ids: Lists, trusted: Integers) -> bool:
        rows = self._random.choice(trusted, min(len(trusted), 500), replace=False)
        sizes = np.diff(texts.offsets)[rows]
        rows = rows[sizes.cumsum() - sizes < self._sample]
        self._sample = SAMPLE
        sample = texts.take(rows)
        if len(sample.data) > SLICE:  # a text that could not be cut is too much for the reference
            sample = Texts(pc.utf8_slice_codeunits(sample.array, 0, FIRST_SAMPLE))
            found = engine.encode(sample)[0]
        else:
            found = ids.take(rows)
        return bool(found.equal(self._reference.encode(sample)).all())

    def _lost(self, texts: Texts, ids: Lists) -> Lists:
        if self._traits.lossy_bytes is None:
            return self._loss(texts, ids)
        rows = np.flatnonzero(texts.having(self._traits.lossy_bytes))
        lost = Lists.empty(len(texts))
        return (
            lost.replaced(rows, self._loss(texts.take(rows), ids.take(rows))) if len(rows) else lost
        )


def _any_spelling(token: str) -> str:
    """Return a pattern for the token. A space can stand for its mark, and so can a text's start."""
    spaced = token.replace(" ", "▁")
    pattern = re.escape(spaced.removeprefix("▁")).replace("▁", "[ ▁]")
    return f"(?:^|[ ▁]){pattern}" if spaced.startswith("▁") else pattern
