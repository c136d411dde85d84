"""WordPiece and Unigram: each distinct word is encoded once, on the reference library."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.backends.traits import ByWords
from tokcore.counting.loss import Loss
from tokcore.counting.reference import Reference
from tokcore.ragged import Lists, Lookup, Mask, Texts, Words, from_strings, places, strings

# What is remembered between parts is dropped when it passes either size.
MOST_WORDS, MOST_BYTES = 1_000_000, 20_000_000
ROW = 50  # words that are encoded as one text
# A normaliser can treat these as one with the space before them.
_JOINS_SPACE = r"^[\pM\p{Cf}\x{E33}\x{EB3}\x{FF9E}\x{FF9F}\x{1F3FB}-\x{1F3FF}]"
_CONTROLS = bytes(byte for byte in [*range(0x20), 0x7F] if byte not in b"\t\n\r")


class DistinctWords:
    name = "distinct words"
    matches = frozenset[str]()

    def __init__(self, reference: Reference, shortcut: ByWords, loss: Loss) -> None:
        self._reference = reference
        self._loss = loss
        self._is_bert = shortcut.isolates is not None
        isolates, id_limit = shortcut.isolates or bool, reference.tokenizer.id_limit
        self._stands_alone = Lookup(lambda point: isolates(chr(point)), np.bool_)
        self._opens_word = Lookup(lambda point: shortcut.opens_word(chr(point)), np.bool_)
        starts_word = shortcut.starts_word
        self._starts_word = Lookup(starts_word, np.bool_, id_limit) if starts_word else None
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

    def _forget(self) -> None:
        self._known = from_strings([])
        self._ids = self._lost = Lists.empty(0)

    def _recall(self, words: Texts) -> tuple[Lists, Lists]:
        if len(self._known) > MOST_WORDS or self._known.nbytes > MOST_BYTES:
            self._forget()
        # This way round, Arrow builds its table of the shorter list.
        found = places(self._known, words.array)
        rows = np.full(len(words), -1)
        rows[found[found >= 0]] = np.flatnonzero(found >= 0)
        missing = np.flatnonzero(rows < 0)
        rows[missing] = len(self._known) + np.arange(len(missing))
        new = words.take(missing)
        ids = self._encode(new)
        self._known = pa.concat_arrays([self._known, new.array])
        self._ids = Lists.join([self._ids, ids])
        self._lost = Lists.join([self._lost, self._loss(new, ids, self._is_bert)])
        return self._ids.take(rows), self._lost.take(rows)

    def _encode(self, words: Texts) -> Lists:
        """The library spends more on starting a text than on a word, so words go in rows.

        Each word in a row gives at least one word-start token. If the row has no more of them
        than words, they mark its words exactly. Other words are encoded one by one.
        """
        if self._starts_word is None or not len(words):
            return self._reference.encode(words)
        points = words.code_points()
        filled = np.flatnonzero(points.lengths)
        opening = filled[self._opens_word(points.values[points.offsets[filled]])]
        nothing, space = from_strings(["", " "])
        spaced = Texts(pc.binary_join_element_wise(words.take(opening).array, nothing, space))
        bounds = np.append(np.arange(0, len(opening), ROW), len(opening))
        rows = self._reference.encode(Texts(strings(spaced.data, spaced.offsets[bounds])))
        sound = rows.where(self._starts_word(rows.values)).lengths == np.diff(bounds)
        values = rows.take(np.flatnonzero(sound)).values
        in_rows = Lists(values, np.append(np.flatnonzero(self._starts_word(values)), len(values)))
        is_alone = np.ones(len(words), np.bool_)
        is_alone[opening[sound.repeat(np.diff(bounds))]] = False
        alone = self._reference.encode(words.take(np.flatnonzero(is_alone)))
        return Lists.join([in_rows, alone]).take(np.argsort(is_alone, kind="stable").argsort())
