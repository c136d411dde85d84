"""What added tokens do to texts, found by encoding each with and without them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from operator import itemgetter
from typing import NamedTuple

from tokcore import memory
from tokcore.backends.huggingface.extended import (
    Encoding,
    decode_all,
    encode_all,
    extended,
    id_of,
)
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.tokens import Tokenization

_TEXTS_AT_ONCE = 2_000
_BYTES_AT_ONCE = 250_000
_PEAK_PER_BYTE = 300
_CONTEXT = 30  # characters
_START = itemgetter(0)


class TokenUse(NamedTuple):
    """One occurrence of an added token."""

    word: str
    start: int
    end: int
    saved: int  # from halfway to the previous use until halfway to the next, so that they add up

    def context(self, text: str) -> str:
        """Return the run of non-spaces around this use, with the space before it."""
        first, last = max(self.start - _CONTEXT, 0), min(self.end + _CONTEXT, len(text))
        start, end = self.start, self.end
        while start > first and not text[start].isspace():
            start -= 1
        while end < last and not text[end].isspace():
            end += 1
        return text[start:end]


class TextEffect(NamedTuple):
    """What the added tokens do to one text. `before` and `after` count its tokens."""

    before: int
    after: int
    uses: list[TokenUse]
    broken: bool


class Trial:
    """A tokenizer, beside a copy of it that has some words added."""

    def __init__(self, base: HuggingFace, words: Sequence[str], whole_words: bool) -> None:
        self.base = base
        self.tokenizer = extended(base, words, whole_words)
        ids = ((id_of(self.tokenizer, word), word) for word in words)
        self.words = {token_id: word for token_id, word in ids if token_id is not None}

    def effects(self, texts: Sequence[str]) -> Iterator[TextEffect]:
        """Yield each text's effect. Few are encoded at once, since an encoding is large."""
        start = size = 0
        for end, text in enumerate(texts, 1):
            size += len(text.encode())
            if size > _BYTES_AT_ONCE or end - start == _TEXTS_AT_ONCE or end == len(texts):
                with memory.reserving(size * _PEAK_PER_BYTE, "Checking", "Use shorter documents."):
                    found = list(self._effects(texts[start:end]))
                yield from found
                start, size = end, 0

    def _effects(self, texts: Sequence[str]) -> Iterator[TextEffect]:
        """Yield their effects. A text that no added token matches is encoded only once."""
        after = encode_all(self.tokenizer, texts)
        changed = [not self.words.keys().isdisjoint(encoding.ids) for encoding in after]
        before = iter(encode_all(self.base, list(compress(texts, changed))))
        for text, new, differs in zip(texts, after, changed, strict=True):
            if differs:
                yield self._effect(text, next(before), new)
            else:
                yield TextEffect(size := len(new.ids), size, [], False)

    def _effect(self, text: str, before: Encoding, after: Encoding) -> TextEffect:
        old, new = before.ids, after.ids
        old_spans, new_spans = before.offsets, after.offsets
        used = [
            (self.words[i], int(new_spans[n][0]), int(new_spans[n][1]))
            for n, i in enumerate(new)
            if i in self.words
        ]
        middles = [(left[2] + right[1]) // 2 for left, right in pairwise(used)]
        so_far = [
            bisect_left(old_spans, at, key=_START) - bisect_left(new_spans, at, key=_START)
            for at in middles
        ]
        saved = (end - start for start, end in pairwise([0, *so_far, len(old) - len(new)]))
        uses = [TokenUse(*use, count) for use, count in zip(used, saved, strict=True)]
        return TextEffect(len(old), len(new), uses, self._breaks(text, old, new))

    def _breaks(self, text: str, old: list[int], new: list[int]) -> bool:
        """Return whether decoding gives neither the text nor what it gave before.

        Text that used to be lost may stay lost, or come back as the normaliser leaves it.
        """
        (now,) = decode_all(self.tokenizer, [new])
        if now == text:
            return False
        (earlier,) = decode_all(self.base, [old])
        if now.replace(" ", "") == earlier.replace(" ", ""):  # so nothing has come back
            return now != earlier
        before = self.base.aligned(text, old, add_special=False, parse_special=True)
        if not (lost := _lost(before)):
            return True
        after = self.tokenizer.aligned(text, new, add_special=False, parse_special=True)
        return not _lost(after) <= lost or self._restored(after) != self._restored(before)

    def _restored(self, tokens: Tokenization) -> list[str]:
        """Return what the tokens would decode to if nothing were lost, split at each space."""
        parts, position = [], 0
        for change in tokens.changes:
            if change.kind == "rewritten":
                parts += [tokens.text[position : change.start], change.result]
                position = change.end
        words = "".join([*parts, tokens.text[position:]]).split(" ")
        return [self.base.pipeline.normalise(word) for word in words]


def _lost(tokens: Tokenization) -> set[int]:
    """Return the positions of the characters that became unknown or vanished."""
    lost = (change for change in tokens.changes if change.kind != "rewritten")
    return {position for change in lost for position in range(change.start, change.end)}
