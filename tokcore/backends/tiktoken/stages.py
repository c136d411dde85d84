"""The stages of tiktoken, which normalises nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from tokcore.backends import algorithms
from tokcore.backends.algorithms import Merge, Vocabulary
from tokcore.backends.stages.pipeline import Chunk, Step
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.text import readable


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
            for part in self.tokenizer.split(b"".join(token.bytes for token in run).decode()):
                ids = self.tokenizer.native._encode_single_piece(part)
                yield Chunk(part, part.encode().decode("latin-1"), tuple(ids))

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
