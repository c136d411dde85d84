"""The stages of SentencePiece, which has no pre-tokenizer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import sentencepiece

from tokcore.backends import algorithms
from tokcore.backends.algorithms import Merge, Vocabulary
from tokcore.backends.base import Tokenizer
from tokcore.backends.stages import WORD_START, Chunk, Step, words


@dataclass
class SentencePieceStages:
    tokenizer: Tokenizer
    native: sentencepiece.SentencePieceProcessor
    stretches: Callable[[str, bool], Iterator[tuple[int, int, int | None]]]

    normalisers = ("SentencePiece's rules",)
    splitters = ()

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        for start, end, special in self.stretches(text, parse_special):
            if special is not None:
                yield start, text[start:end]
                continue
            normalised, offsets = self.native.Normalize(text[start:end], True)
            # The mark is only how the model spells a space: as a change, it would bury the rest.
            spaced = normalised.replace(WORD_START, " ")
            yield from zip((start + offset for offset in offsets), spaced, strict=False)

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        native = self.native
        for start, end, special in self.stretches(text, parse_special):
            stretch = text[start:end]
            if special is not None:
                yield Chunk(stretch, stretch, (special,), whole=True)
                continue
            # For an unknown token, the piece is the text that it stands for.
            tokens = map(self.tokenizer.token, native.Encode(stretch))
            pairs = zip(tokens, native.EncodeAsPieces(stretch), strict=True)
            for added, group in groupby(pairs, lambda pair: pair[0].kind == "added"):
                run = list(group)
                if added:
                    yield from (Chunk(piece, piece, (t.id,), whole=True) for t, piece in run)
                    continue
                data = b"".join(t.bytes if t.kind == "byte" else p.encode() for t, p in run)
                chunk = Chunk(data.decode(), data.decode(), tuple(t.id for t, _ in run))
                yield from words(chunk, [piece for _, piece in run])

    def _find(self, piece: str, *kinds: str) -> int | None:
        found: int = self.native.PieceToId(piece)
        return found if self.tokenizer.token(found).kind in kinds else None

    def _score(self, piece: str) -> float | None:
        found, native = self._find(piece, "normal"), self.native
        return None if found is None or native.IsUnused(found) else native.GetScore(found)

    @cached_property
    def _lowest(self) -> float:
        return float(min(self.native.GetScore(list(range(len(self.native))))))

    def _merge(self, left: str, right: str) -> Merge | None:
        score = self._score(left + right)
        return None if score is None else Merge(-score, left + right, score)

    def steps(self, chunk: Chunk) -> list[Step]:
        tokenizer, native = self.tokenizer, self.native
        vocabulary = Vocabulary(
            lambda piece: self._find(piece, "normal"),
            unknown=(native.IdToPiece(native.unk_id()), native.unk_id()),
            fallback_byte=lambda piece: self._find(piece, "byte"),
        )
        word = chunk.spelling
        if tokenizer.algorithm == "BPE":
            merged, pieces = algorithms.merges(vocabulary, list(word), self._merge)
            start = vocabulary.step("Start", None, list(word))
            return [start, *merged, *vocabulary.replace_missing(pieces)]
        if tokenizer.algorithm == "Unigram":
            chosen = [(native.IdToPiece(i), i) for i in chunk.ids]
            return algorithms.best_splits(vocabulary, word, chosen, self._score, self._lowest)
        units = list(word) if tokenizer.algorithm == "Character" else [word]
        return [vocabulary.settled("Look it up", None, units)]
