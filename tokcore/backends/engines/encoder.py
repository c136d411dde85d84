"""One tokenizer during one run: which texts go to which engine, and the check on the engine."""

import re
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.backends.base import Backend
from tokcore.backends.engines import reference
from tokcore.backends.engines.flat import Lists, Mask, Texts, offsets_of
from tokcore.backends.engines.loss import Loss
from tokcore.backends.engines.pipeline import pipeline

REFERENCE = "reference"
# Bytes that the reference encodes again: of an engine's first texts, and of each later lot.
FIRST_SAMPLE, SAMPLE = 32_000, 4_000


class Engine(Protocol):
    name: str

    def doubts(self, texts: Texts) -> Mask:
        """The texts that it may get wrong, besides those with a special or added token."""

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

    def __init__(self, tokenizer: Backend, parse_special: bool, fast: bool, threads: int) -> None:
        self._tokenizer = tokenizer
        self._parse_special = parse_special
        self._threads = threads
        self._pipeline = pipeline(tokenizer)
        self._loss = Loss(tokenizer, self._pipeline.id_limit, parse_special)
        self._typed = "|".join(map(re.escape, sorted(self._pipeline.typed)))
        self._engine = self._start() if fast else None
        self._sample = FIRST_SAMPLE
        self._random = np.random.default_rng(0)

    def encode(self, texts: Texts, resumed: Mask) -> Encoded:
        """`resumed` marks the texts that follow a cut."""
        lead = self._pipeline.lead
        if not (lead and resumed.any()):
            return self._encode(texts)
        leads = pa.array(["", lead], pa.large_string()).take(resumed.astype(np.int8))
        joined = pc.binary_join_element_wise(leads, texts.array, pa.scalar("", pa.large_string()))
        found = self._encode(Texts(joined))
        extra = len(self._tokenizer.encode(lead))
        own = np.ones(len(found.ids.values), np.bool_)
        own[found.ids.offsets[:-1][resumed, None] + np.arange(extra)] = False
        offsets = offsets_of(found.ids.lengths - extra * resumed)
        return found._replace(ids=Lists(found.ids.values[own], offsets))

    def _start(self) -> Engine | None:
        return None

    def _encode(self, texts: Texts) -> Encoded:
        engine = self._engine
        if engine is None:
            ids = self._reference(texts)
            return Encoded(ids, self._lost(texts, ids), REFERENCE)
        doubted = engine.doubts(texts)
        if self._typed:
            doubted = doubted | texts.matching(self._typed)
        ids, lost = engine.encode(texts)
        self._check(engine, texts, ids, doubted)
        if len(rows := np.flatnonzero(doubted)):
            hard = texts.take(rows)
            right = self._reference(hard)
            ids = ids.replaced(rows, right)
            lost = lost and lost.replaced(rows, self._lost(hard, right))
        return Encoded(ids, lost or self._lost(texts, ids), engine.name)

    def _reference(self, texts: Texts) -> Lists:
        return reference.encode(self._tokenizer, texts, self._parse_special, self._threads)

    def _check(self, engine: Engine, texts: Texts, ids: Lists, doubted: Mask) -> None:
        trusted = np.flatnonzero(~doubted)
        rows = self._random.choice(trusted, min(len(trusted), 500), replace=False)
        sizes = np.diff(texts.offsets)[rows]
        rows = rows[sizes.cumsum() - sizes < self._sample]
        if not all(map(np.array_equal, ids.take(rows), self._reference(texts.take(rows)))):
            raise Mismatch(engine.name)
        self._sample = SAMPLE

    def _lost(self, texts: Texts, ids: Lists) -> Lists:
        lossy = self._pipeline.lossy_bytes
        if lossy is None:
            return self._loss(texts, ids)
        nothing = Lists.empty(len(texts))
        if not lossy:
            return nothing
        found = np.flatnonzero(np.isin(texts.data, list(lossy), kind="table"))
        rows = np.unique(texts.holding(found))
        return nothing.replaced(rows, self._loss(texts.take(rows), ids.take(rows)))
