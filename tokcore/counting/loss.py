"""The characters that texts lose: those that `Tokenization.lost` counts, without aligning.

Nearly always, a text comes back as each of its characters does alone, and a table says which are
lost. A checksum of the decoded bytes finds the other texts, and only those are aligned.
"""

import numpy as np

from tokcore.counting.reference import Reference
from tokcore.ragged import Lists, Lookup, Texts, sums
from tokcore.text import SURROGATE
from tokcore.tokens import UNKNOWN_BYTE

_WEIGHTS: list[int] = np.random.default_rng(0).integers(1, 2**48, 256).tolist()
# Spaces come and go between words, and unknown tokens fuse.
_WEIGHTS[ord(" ")] = _WEIGHTS[ord(UNKNOWN_BYTE)] = 0

_KEPT, _BLANKED, _DROPPED, _UNKNOWN = range(4)

_is_space = Lookup(lambda point: chr(point).isspace(), np.bool_)


def _checksum(data: bytes) -> int:
    return sum(map(_WEIGHTS.__getitem__, data)) % 2**63


class Loss:
    def __init__(self, reference: Reference) -> None:
        tokenizer = reference.tokenizer

        def of_token(token_id: int) -> int:
            return _checksum(tokenizer.surface(tokenizer.token(token_id)))

        def of_character(point: int) -> int:
            return _checksum(tokenizer.round_trip(chr(point)).encode(errors="surrogateescape"))

        def outcome(point: int) -> int:
            found = tokenizer.round_trip(chr(point))
            if found.strip(" "):
                return _UNKNOWN if SURROGATE.search(found) else _KEPT
            return _DROPPED if not found else _KEPT if chr(point).isspace() else _BLANKED

        self._reference = reference
        self._of_token = Lookup(of_token, np.int64, tokenizer.id_limit)
        self._of_character = Lookup(of_character, np.int64)
        self._outcome = Lookup(outcome, np.uint8)

    def __call__(self, texts: Texts, ids: Lists, single_words: bool = False) -> Lists:
        """The lost code points. With `single_words`, no text is split or holds an added token."""
        points = texts.code_points()
        outcomes = self._outcome(points.values)
        lost = outcomes >= _DROPPED
        expected = sums(self._of_character(points.values), points.offsets)
        odd = expected != sums(self._of_token(ids.values), ids.offsets)
        unknown = ids.where(ids.values == self._reference.tokenizer.info.roles.get("unk", -1))
        if single_words:
            swallowed = (ids.lengths == 1) & (unknown.lengths == 1)
            lost |= swallowed.repeat(points.lengths)
            odd &= ~swallowed
        else:  # an unknown token's span can take in such a neighbour, or be shifted by it
            gone = points.where((outcomes == _BLANKED) | (outcomes == _DROPPED))
            odd |= (unknown.lengths > 0) & (gone.lengths > 0)
        found = points.where(lost)
        rows = np.flatnonzero(odd)
        aligned = [self._reference.lost(text) for text in texts.take(rows).array.to_pylist()]
        return found.where(~_is_space(found.values)).replaced(rows, Lists.of(aligned))
