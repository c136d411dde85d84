"""WordPiece and Unigram: each distinct word is encoded once, on the reference library."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.backends.bounds import steps
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.traits import pipeline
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

    def __init__(self, reference: Reference, loss: Loss) -> None:
        tokenizer = reference.tokenizer
        assert isinstance(tokenizer, HuggingFace)
        self._native = tokenizer.native
        self._reference = reference
        self._loss = loss
        self._is_bert = pipeline(tokenizer).family == "bert"
        self._stands_alone = Lookup(self._is_isolated, np.bool_)
        self._starts_word, self._opens_word = _word_marks(tokenizer)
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


def _word_marks(tokenizer: HuggingFace) -> tuple[Lookup | None, Lookup]:
    """Which tokens start a word, and which first characters make sure of such a token."""
    native, last = tokenizer.native, steps(tokenizer.native.pre_tokenizer)[-1]
    # WordPiece marks the tokens that go on with a word, and Metaspace those that start one.
    marks_starts: bool = last["type"] == "Metaspace"
    mark = last["replacement"] if marks_starts else ""
    if tokenizer.algorithm == "WordPiece":
        mark = "" if marks_starts else native.model.continuing_subword_prefix
    elif native.token_to_id(mark) is None:  # a word could start with the unknown token
        mark = ""
    taken = {mark[:1], *(token[:1] for token in pipeline(tokenizer).typed)}

    def starts_word(token_id: int) -> bool:
        return (native.id_to_token(token_id) or "").startswith(mark) == marks_starts

    def opens_word(point: int) -> bool:
        seen = native.normalizer.normalize_str(chr(point)) if native.normalizer else chr(point)
        return bool(seen[:1].strip()) and taken.isdisjoint([chr(point), seen[0]])

    starts = Lookup(starts_word, np.bool_, pipeline(tokenizer).id_limit) if mark else None
    return starts, Lookup(opens_word, np.bool_)
