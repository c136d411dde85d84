"""Many rendered texts as one row of tokens, encoded on the fast engines."""

import threading
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.counting.encoder import Encoder
from tokcore.counting.reference import Reference
from tokcore.operations.chat.rendering import Rendered, encoded_parts
from tokcore.operations.chat.spans import Flags, Indices, Span, TokenSpans
from tokcore.ragged import Lists, Texts, Words, from_strings, offsets_of, sums
from tokcore.tokens import Token

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class TokenRow(NamedTuple):
    """The tokens of some examples, laid end to end."""

    ids: Indices
    special: Flags
    spans: TokenSpans
    bounds: Indices  # example n has the tokens from `bounds[n]` to `bounds[n + 1]`
    starts: Indices  # where each example's text starts


class BulkEncoder:
    """One tokenizer during one run. Threads may share it."""

    def __init__(self, tokenizer: Tokenizer, threads: int) -> None:
        self._tokenizer = tokenizer
        self._encoder = Encoder(Reference(tokenizer, True, threads))
        self._turn = threading.Lock()
        # By id: the characters that start in it, whether it starts within one, the sum of its
        # bytes, and whether it is special. The first is -1 until the token has been met.
        self._facts = np.full((4, tokenizer.id_limit), -1, np.int32)

    def expect(self, size: float) -> None:
        with self._turn:
            self._encoder.expect(size)

    def encode_many(self, texts: list[str]) -> list[list[int]]:
        found = self._encode(Texts(from_strings(texts)))
        ids = found.values.tolist()
        return [ids[start:end] for start, end in pairwise(found.offsets.tolist())]

    def tokens(self, renderings: Sequence[Rendered]) -> tuple[TokenRow, list[int], list[Span]]:
        """Return the renderings' tokens, the places where text is lost, and the rewritten spans.

        One position lies between each text and the next. A control token in a maker's text is
        read as one, which its maker would not do.
        """
        starts = offsets_of(np.array([len(rendered.text) + 1 for rendered in renderings], np.int64))
        each = [encoded_parts(self._tokenizer, rendered) for rendered in renderings]
        counts = np.array(list(map(len, each)), np.int64)
        parts = [text for own in each for _, text, _ in own]
        places = np.array([at for own in each for at, _, _ in own]) + starts[:-1].repeat(counts)
        texts = Texts(from_strings(parts))
        found = self._encode(texts)
        ids = found.values.astype(np.int64)
        widths, is_inside, byte_sums, is_special = self._facts_of(ids)

        # Tokens nearly always spell their text, and then their lengths give their places.
        written = offsets_of(widths)
        ends = written[1:] + (places - written[found.offsets[:-1]]).repeat(found.lengths)
        begins = ends - widths - is_inside
        is_spelled = np.diff(written[found.offsets]) == list(map(len, parts))
        is_spelled &= sums(byte_sums, found.offsets) == sums(texts.data, texts.offsets)
        lost, rewritten = [], []
        for n in np.flatnonzero(~is_spelled).tolist():
            own, at = slice(*found.offsets[n : n + 2]), int(places[n])
            aligned = self._tokenizer.aligned(parts[n], ids[own].tolist(), False, True)
            begins[own], ends[own] = aligned.starts + at, aligned.ends + at
            lost += [at] if aligned.lost else []
            changes = (change for change in aligned.changes if change.kind == "rewritten")
            rewritten += [(change.start + at, change.end + at) for change in changes]
        bounds = found.offsets[offsets_of(counts)]
        row = TokenRow(ids, is_special > 0, TokenSpans.of(begins, ends), bounds, starts)
        return row, lost, rewritten

    def _encode(self, texts: Texts) -> Lists:
        """Return each text's ids. A maker's headers recur, and are encoded once."""
        if not len(texts):
            return Lists.empty(0)
        distinct, indices, _ = Words.of(texts.array, texts.offsets)
        with self._turn:
            return self._encoder.ids(distinct).take(indices)

    def _facts_of(self, ids: Indices) -> NDArray[np.int32]:
        with self._turn:
            new = np.flatnonzero(np.bincount(ids[self._facts[0].take(ids) < 0])).tolist()
            for some in self._tokenizer.entries(new):
                self._facts[:, some.ids] = np.transpose(
                    list(map(self._describe, map(Token, *some)))
                )
        return self._facts.take(ids, axis=1)

    def _describe(self, token: Token) -> tuple[int, bool, int, bool]:
        data = self._tokenizer.surface(token)
        width = len(data.translate(None, _CONTINUATION_BYTES))
        return width, b"\x80" <= data[:1] < b"\xc0", sum(data), token.kind == "special"
