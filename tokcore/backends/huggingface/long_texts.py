"""Ids and offsets of a long text that has none of the usual cuts, in little memory."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tokcore.backends.cuts import CHECKED_PIECE, PIECE, SEAM
from tokcore.backends.engines.memory import release
from tokcore.backends.engines.pipeline import pipeline
from tokcore.backends.huggingface.tokenizer import HuggingFace

LONG_TEXT = 2 * CHECKED_PIECE  # characters
# A letter before a digit or a sign: minified code and base64 have these, but no spaces.
_EDGE = re.compile(r"[^\W\d_](?=[^\w\s]|\d)")


def split_at_edges(tokenizers: Sequence[HuggingFace], text: str) -> Iterator[str]:
    """Yield the text in pieces, cut after a letter where each library says that no id changes."""
    start = 0
    if len(text) > LONG_TEXT and all(map(_works_by_chunks, tokenizers)):
        reach = SEAM + max(len(typed) for t in tokenizers for typed in ("", *pipeline(t).typed))
        position = CHECKED_PIECE
        while edge := _EDGE.search(text, position):
            at = edge.end()
            sides = text[max(at - reach, start) : at], text[at : at + reach]
            if all(tokenizer._cut_holds(*sides) for tokenizer in tokenizers):
                yield text[start:at]
                start = at
            position = max(start + CHECKED_PIECE, at + PIECE)
    yield text[start:]


def _works_by_chunks(tokenizer: HuggingFace) -> bool:
    """Return whether a look at a cut's surroundings settles it, wherever the cut falls."""
    known = pipeline(tokenizer)
    return bool(known.seams) and not known.reads_whole


class LongEncoding:
    """The library's own offsets would double the memory that encoding a long text takes."""

    def __init__(self, tokenizer: HuggingFace, text: str) -> None:
        self._tokenizer, self._text = tokenizer, text
        self.ids = tokenizer.encode(text)
        release()

    @property
    def offsets(self) -> NDArray[np.int64]:
        found = self._tokenizer.aligned(self._text, self.ids, add_special=False, parse_special=True)
        return np.column_stack([found.starts, found.ends])
