"""The stages of tiktoken, which normalises nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import tiktoken

from tokcore import limits
from tokcore.backends import algorithms
from tokcore.backends.algorithms import Merge, Vocabulary
from tokcore.backends.base import Tokenizer
from tokcore.backends.stages import Chunk, Step
from tokcore.text import readable

_UNASSIGNED = "\U000e0fff"


def split(pattern: str, text: str) -> list[str]:
    """Return the text's chunks. The library does not show them, so its pattern runs again.

    `regex` may know newer letters than the library does, so those are disguised.
    """
    import regex

    newer = [ord(character) for character in set(text) if not knows(character)]
    disguised = text.translate(dict.fromkeys(newer, _UNASSIGNED))
    seconds = limits.REGEX_SECONDS.value * (1 + len(text) / 100_000)
    matches = regex.finditer(pattern, disguised, timeout=seconds)
    return [text[match.start() : match.end()] for match in matches if match[0]]


def knows(character: str) -> bool:
    """Whether the library's version of Unicode has this character."""
    return not _finder_of_unassigned().encode_ordinary(character)


@cache
def _finder_of_unassigned() -> tiktoken.Encoding:
    ranks = {bytes([byte]): byte for byte in range(256)}
    return tiktoken.Encoding("", pat_str=r"\p{Cn}", mergeable_ranks=ranks, special_tokens={})


@dataclass(frozen=True)
class TiktokenStages:
    """A piece here is bytes, carried as Latin-1 text."""

    tokenizer: Tokenizer
    native: tiktoken.Encoding

    normalisers = ()
    splitters = ("a regular expression",)

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        yield 0, text

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        tokens = map(self.tokenizer.token, self.tokenizer.encode(text, False, parse_special))
        for special, run in groupby(tokens, lambda token: token.kind in ("special", "added")):
            if special:
                yield from (Chunk(t.piece, t.piece, (t.id,), whole=True) for t in run)
                continue
            for part in split(self.native._pat_str, b"".join(t.bytes for t in run).decode()):
                ids = self.native._encode_single_piece(part)
                yield Chunk(part, part.encode().decode("latin-1"), tuple(ids))

    def steps(self, chunk: Chunk) -> list[Step]:
        vocabulary = Vocabulary(
            lambda piece: self.native._mergeable_ranks.get(piece.encode("latin-1")),
            lambda piece: readable(piece.encode("latin-1")),
        )

        def merge(left: str, right: str) -> Merge | None:
            rank = vocabulary.find(left + right)
            return None if rank is None else Merge(rank, left + right, rank)

        word = chunk.spelling
        merged, pieces = algorithms.merges(vocabulary, list(word), merge)
        start = vocabulary.step("Start", None, list(word))
        return [start, *merged, *algorithms.whole_word(vocabulary, word, pieces)]
