"""A text cut for display: every character once, in whole graphemes, and every token once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple, Protocol

import numpy as np
from icu4py.breakers import CharacterBreaker
from numpy.typing import NDArray

from tokcore.backends.alignment import byte_bounds, code_points, stray_bytes
from tokcore.text import counted, readable, visible
from tokcore.tokens import Change, Token, Tokenization

Positions = NDArray[np.int64]

# Below this code point, only CR and LF ever join into one grapheme.
FIRST_COMBINING = 0x300

_NOTEBOOK_TOKENS = 2_000  # a notebook stores its output, and grows slow with more


class Lexicon(Protocol):
    """As much of a tokenizer as showing ids takes."""

    @property
    def marks_word_start(self) -> bool: ...

    def token(self, token_id: int) -> Token: ...

    def __contains__(self, token_id: int) -> bool: ...


class Segment(NamedTuple):
    """Some text with its tokens. An inserted token has no text, and dropped text no tokens."""

    text: str
    start: int
    end: int
    tokens: list[Token]
    changes: list[Change]


@dataclass(frozen=True, eq=False, repr=False)
class Segments:
    """Segment `n` is `text[bounds[n]:bounds[n + 1]]` with `tokens[firsts[n]:firsts[n + 1]]`."""

    tokenization: Tokenization
    bounds: Positions
    firsts: Positions

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[Segment]:
        whole = self.tokenization
        sides = (self.bounds[:-1], self.bounds[1:], self.firsts[:-1], self.firsts[1:])
        for start, end, first, last, low, high in np.stack([*sides, *self.changes], 1).tolist():
            tokens, changes = whole.tokens[first:last], whole.changes[low:high]
            yield Segment(whole.text[start:end], start, end, tokens, changes)

    @cached_property
    def changes(self) -> tuple[Positions, Positions]:
        """Where each segment's changes start and end. An insertion goes with what follows it."""
        starts, ends = change_spans(self.tokenization.changes)
        starts = starts.clip(max=len(self.tokenization.text) - 1)
        low = np.maximum(ends, starts + 1).searchsorted(self.bounds[:-1], "right")
        high = starts.searchsorted(self.bounds[1:])
        return low, np.where(np.diff(self.bounds) > 0, high, low)


def segments(tokenization: Tokenization) -> Segments:
    """Return the text in the finest cuts that part neither a token nor a grapheme."""
    size, count = len(tokenization.text), tokenization.count
    starts, ends = _placed(tokenization)
    before, after = _grapheme_edges(tokenization.text)
    # Between two tokens, a cut may fall anywhere from `earliest` to `latest`.
    earliest = after[np.maximum.accumulate(np.append(0, ends))]
    latest = before[np.minimum.accumulate(np.append(starts, size)[::-1])[::-1]]
    clear, gaps = np.flatnonzero(earliest <= latest), np.flatnonzero(earliest < latest)
    bounds, firsts = earliest[clear], clear
    if len(gaps):
        # Text in no token is cut again where a change begins or ends.
        edges = after[np.concatenate(change_spans(tokenization.changes))]
        gap = gaps[latest[gaps].searchsorted(edges).clip(max=len(gaps) - 1)]
        inside = (earliest[gap] < edges) & (edges < latest[gap])
        bounds = np.concatenate([bounds, latest[gaps], edges[inside]])
        firsts = np.concatenate([firsts, gaps, gap[inside]])
        bounds, firsts = np.divmod(np.unique(bounds * (count + 1) + firsts), count + 1)
    return Segments(tokenization, bounds, firsts)


def from_ids(tokenizer: Lexicon, ids: Iterable[int]) -> Tokenization:
    """Return ids that have no source text, laid over the text that their bytes spell.

    A stray byte is spelt in hex. An id with no token has no span, and neither piece nor bytes.
    """

    def lookup(token_id: int) -> Token:
        if token_id in tokenizer:
            return tokenizer.token(token_id)
        return Token(token_id, "", b"", "unknown")

    ids = list(ids)
    tokens = {token_id: lookup(token_id) for token_id in set(ids)}
    parts = [tokens[token_id].bytes for token_id in ids]
    if parts and tokenizer.marks_word_start:
        parts[0] = parts[0].removeprefix(b" ")
    data = b"".join(parts)
    points = code_points(data.decode(errors="surrogateescape"))
    in_bytes = byte_bounds(points)
    in_text = np.append(0, np.where(stray_bytes(points), len(r"\xff"), 1).cumsum())
    cuts = np.append(0, np.fromiter(map(len, parts), np.int64, len(parts)).cumsum())
    starts = in_text[in_bytes.searchsorted(cuts[:-1], "right") - 1]
    ends = in_text[in_bytes.searchsorted(cuts[1:])]
    without_token = {i for i, token in tokens.items() if not token.piece and not token.bytes}
    missing = np.fromiter(map(without_token.__contains__, ids), bool, len(ids))
    starts[missing] = ends[missing] = -1
    return Tokenization(readable(data), ids, starts, ends, [], [], lookup)


def change_spans(changes: list[Change]) -> tuple[Positions, Positions]:
    starts = np.array([change.start for change in changes], np.int64)
    return starts, np.array([change.end for change in changes], np.int64)


def _placed(tokenization: Tokenization) -> tuple[Positions, Positions]:
    """Return the spans, with an inserted token after the one before it, or at the very end."""
    starts, ends = tokenization.starts, tokenization.ends
    inserted = starts < 0
    if not inserted.any():
        return starts, ends
    place = np.maximum.accumulate(ends).clip(0)
    if not inserted.all():
        place[np.flatnonzero(~inserted)[-1] + 1 :] = len(tokenization.text)
    return np.where(inserted, place, starts), np.where(inserted, place, ends)


def _grapheme_edges(text: str) -> tuple[Positions, Positions]:
    """Return each position's nearest grapheme boundaries: at or before it, and at or after."""
    points = code_points(text)
    before = after = np.arange(len(text) + 1)
    joining = (points >= FIRST_COMBINING) | (points == ord("\r"))
    if not joining.any():
        return before, after
    # ICU costs a call for each grapheme, so it gets only what could join, with its neighbours.
    padded = np.pad(joining, 1)
    asked = np.flatnonzero(padded[:-2] | joining | padded[2:])
    graphemes = CharacterBreaker(points[asked].tobytes().decode("utf-32-le"), "en")
    lengths = np.fromiter(map(len, graphemes), np.int64)
    inner = np.delete(asked, lengths.cumsum() - lengths)
    before, after = before.copy(), after.copy()
    before[inner], after[inner] = 0, len(text)
    return np.maximum.accumulate(before), np.minimum.accumulate(after[::-1])[::-1]


def tokens_html(tokenization: Tokenization) -> str:
    """Return the text for a notebook, coloured by token. Ids and pieces show on hover."""
    from jinja2 import Environment  # which only a notebook needs

    environment = Environment(autoescape=True)
    environment.filters |= {"visible": visible, "counted": counted}
    template = files("tokcore").joinpath("data/notebook.html").read_text("utf-8")
    return environment.from_string(template).render(
        parts=_shown_segments(tokenization), result=tokenization, shown=_NOTEBOOK_TOKENS
    )


def _shown_segments(tokenization: Tokenization) -> Iterator[Segment]:
    shown = 0
    for part in segments(tokenization):
        shown += len(part.tokens)
        if shown > _NOTEBOOK_TOKENS:
            return
        yield part if part.text else part._replace(text="".join(t.piece for t in part.tokens))
