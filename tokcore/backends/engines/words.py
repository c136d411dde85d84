"""WordPiece and Unigram: each distinct word is encoded once, on the reference library."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.backends.engines.flat import Lists, Lookup, Mask, Texts, Words
from tokcore.backends.engines.loss import Loss
from tokcore.backends.engines.pipeline import pipeline
from tokcore.backends.engines.reference import Reference
from tokcore.backends.huggingface import HuggingFace

# What is remembered between parts is dropped when it passes either size.
MOST_WORDS, MOST_BYTES = 1_000_000, 20_000_000
# A normaliser can treat these as one with the space before them.
_JOINS_SPACE = r"^[\pM\p{Cf}\x{E33}\x{EB3}\x{FF9E}\x{FF9F}\x{1F3FB}-\x{1F3FF}]"
_CONTROLS = bytes(byte for byte in [*range(0x20), 0x7F] if byte not in b"\t\n\r")


class DistinctWords:
    name = "distinct words"

    def __init__(self, reference: Reference, loss: Loss) -> None:
        tokenizer = reference.tokenizer
        assert isinstance(tokenizer, HuggingFace)
        self._native = tokenizer.native
        self._reference = reference
        self._loss = loss
        self._is_bert = pipeline(tokenizer).family == "bert"
        self._stands_alone = Lookup(self._is_isolated, np.bool_)
        self._forget()

    def doubts(self, texts: Texts) -> Mask:
        # Arrow splits at vertical tabs and form feeds, which normalisers delete.
        if self._is_bert:
            return texts.having(b"\v\f")
        doubted, words = texts.having(_CONTROLS), texts.words()
        if (joining := words.distinct.matching(_JOINS_SPACE)).any():
            found = np.flatnonzero(joining.take(words.indices))
            doubted[words.bounds.searchsorted(found, "right") - 1] = True
        return doubted

    def encode(self, texts: Texts) -> tuple[Lists, Lists]:
        words = texts.words()
        if self._is_bert:
            # It also splits around punctuation and Han characters, which leaves far fewer words.
            split, bounds = words.distinct.isolating(self._stands_alone)
            finer = Words.of(split.array, bounds)
            ids, lost = map(finer.spread, self._recall(finer.distinct))
        else:
            ids, lost = self._recall(words.distinct)
        return words.spread(ids), words.spread(lost)

    def _is_isolated(self, point: int) -> bool:
        normalized = self._native.normalizer.normalize_str(f"a{chr(point)}a")
        return len(self._native.pre_tokenizer.pre_tokenize_str(normalized)) > 1

    def _forget(self) -> None:
        self._known = pa.array([], pa.large_string())
        self._ids = self._lost = Lists.empty(0)

    def _recall(self, words: Texts) -> tuple[Lists, Lists]:
        if len(self._known) > MOST_WORDS or self._known.nbytes > MOST_BYTES:
            self._forget()
        # This way round, Arrow builds its table of the shorter list.
        places = pc.index_in(self._known, words.array).fill_null(-1).to_numpy()
        rows = np.full(len(words), -1)
        rows[places[places >= 0]] = np.flatnonzero(places >= 0)
        missing = np.flatnonzero(rows < 0)
        rows[missing] = len(self._known) + np.arange(len(missing))
        new = words.take(missing)
        ids = self._reference.encode(new)
        self._known = pa.concat_arrays([self._known, new.array])
        self._ids = Lists.join([self._ids, ids])
        self._lost = Lists.join([self._lost, self._loss(new, ids, self._is_bert)])
        return self._ids.take(rows), self._lost.take(rows)
