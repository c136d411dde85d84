"""The characters that texts lose: those that `Tokenization.lost` counts, without aligning.

Nearly always, a text comes back as each of its characters does alone, and a table says which are
lost. A checksum of the decoded bytes finds the other texts, and only those are aligned.
"""

import numpy as np

from tokcore.backends.base import UNKNOWN_BYTE, Backend
from tokcore.backends.engines.flat import Lists, Lookup, Texts, sums
from tokcore.text import SURROGATE

_WEIGHTS: list[int] = np.random.default_rng(0).integers(1, 2**48, 256).tolist()
# Spaces come and go between words, and unknown tokens fuse.
_WEIGHTS[ord(" ")] = _WEIGHTS[ord(UNKNOWN_BYTE)] = 0

is_space = Lookup(lambda point: chr(point).isspace(), np.bool_)


def _checksum(data: bytes) -> int:
    return sum(map(_WEIGHTS.__getitem__, data)) % 2**63


class Loss:
    def __init__(self, tokenizer: Backend, id_limit: int, parse_special: bool) -> None:
        def of_token(token_id: int) -> int:
            return _checksum(tokenizer.surface(tokenizer.token(token_id)))

        def of_character(point: int) -> int:
            return _checksum(tokenizer.fate(chr(point)).encode(errors="surrogateescape"))

        def is_lost(point: int) -> bool:
            fate = tokenizer.fate(chr(point))
            return not chr(point).isspace() and (not fate or bool(SURROGATE.search(fate)))

        self._tokenizer = tokenizer
        self._parse_special = parse_special
        self._of_token = Lookup(of_token, np.int64, id_limit)
        self._of_character = Lookup(of_character, np.int64)
        self._is_lost = Lookup(is_lost, np.bool_)

    def __call__(self, texts: Texts, ids: Lists, single_words: bool = False) -> Lists:
        """The lost code points. With `single_words`, no text is split or holds an added token."""
        points = texts.code_points()
        lost = self._is_lost(points.values)
        expected = sums(self._of_character(points.values), points.offsets)
        odd = expected != sums(self._of_token(ids.values), ids.offsets)
        unknown = self._tokenizer.info.roles.get("unk")
        if single_words and unknown is not None:
            swallowed = (ids.lengths == 1) & (ids.where(ids.values == unknown).lengths == 1)
            lost |= swallowed.repeat(points.lengths) & ~is_space(points.values)
            odd &= ~swallowed
        rows = np.flatnonzero(odd)
        aligned = [self._aligned(text) for text in texts.array.take(rows).to_pylist()]
        return points.where(lost).replaced(rows, Lists.of(aligned))

    def _aligned(self, text: str) -> list[int]:
        changes = self._tokenizer.tokenize(text, parse_special=self._parse_special).changes
        lost = "".join(text[c.start : c.end] for c in changes if c.kind != "rewritten")
        return [ord(character) for character in lost if not character.isspace()]
