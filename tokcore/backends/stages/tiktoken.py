"""The stages of tiktoken, which normalises nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import regex

from tokcore import limits
from tokcore.backends.stages import algorithms
from tokcore.backends.stages.algorithms import Merge, Vocabulary
from tokcore.backends.stages.pipeline import Chunk, Step
from tokcore.backends.tiktoken import Tiktoken, unassigned
from tokcore.text import readable

_UNASSIGNED = "\U000e0fff"


@dataclass(frozen=True)
class Stages:
    """A piece here is bytes, carried as Latin-1 text."""

    tokenizer: Tiktoken

    normalisers = ()
    splitters = ("a regular expression",)

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        yield 0, text

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        tokens = map(self.tokenizer.token, self.tokenizer.encode(text, False, parse_special))
        for special, run in groupby(tokens, lambda token: token.kind == "special"):
            if special:
                yield from (Chunk(t.piece, t.piece, (t.id,), whole=True) for t in run)
                continue
            for part in self._split(b"".join(token.bytes for token in run).decode()):
                ids = self.tokenizer.native._encode_single_piece(part)
                yield Chunk(part, part.encode().decode("latin-1"), tuple(ids))

    def _split(self, text: str) -> list[str]:
        """The library does not show its chunks, so its pattern is run again here.

        `regex` may know newer letters than the library does, so those are disguised.
        """
        newer = unassigned("".join(set(text)))
        disguised = text.translate(dict.fromkeys(map(ord, newer), _UNASSIGNED))
        seconds = limits.REGEX_SECONDS.value * (1 + len(text) / 100_000)
        matches = regex.finditer(self.tokenizer.pattern, disguised, timeout=seconds)
        return [text[match.start() : match.end()] for match in matches if match[0]]

    def steps(self, chunk: Chunk) -> list[Step]:
        vocabulary = Vocabulary(
            lambda piece: self.tokenizer.ranks.get(piece.encode("latin-1")),
            lambda piece: readable(piece.encode("latin-1")),
        )

        def merge(left: str, right: str) -> Merge | None:
            rank = vocabulary.find(left + right)
            return None if rank is None else Merge(rank, left + right, rank)

        word = chunk.spelling
        merged, pieces = algorithms.merges(vocabulary, list(word), merge)
        start = vocabulary.step("Start", None, list(word))
        return [start, *merged, *algorithms.whole_word(vocabulary, word, pieces)]
