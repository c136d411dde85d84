"""Tokens, and what tokenizing did to a text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from tokcore.result import JsonObject, Result
from tokcore.table import Row, ratio
from tokcore.text import counted, readable, visible

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# byte: a fallback byte, or a token that holds part of a character.
# added: matched whole before the model runs, but not a control token.
Kind = Literal["normal", "byte", "special", "added", "unknown"]
ChangeKind = Literal["unknown", "dropped", "rewritten"]

MAX_ID = 2**31 - 1
# Stands for the unknown token among decoded bytes. UTF-8 never holds it.
UNKNOWN_BYTE = b"\xff"
# A tokenizer that loses more of a text than this is not ranked against the others.
MAX_LOST_SHARE = 0.01
_SHOWN = 20  # tokens in a repr
_OUTCOMES = {"unknown": "became the unknown token", "dropped": "dropped", "rewritten": "rewritten"}


class Token(NamedTuple):
    """One token. `start` and `end` count code points, and are None for an inserted token."""

    id: int
    piece: str  # as the vocabulary spells it
    bytes: bytes  # what it stands for; a word-start mark is a space
    kind: Kind
    start: int | None = None
    end: int | None = None

    @property
    def text(self) -> str:
        return readable(self.bytes)

    def row(self) -> Row:
        return {**self._asdict(), "text": self.text, "bytes": self.bytes.hex()}


class Entries(NamedTuple):
    """Part of a vocabulary in columns, which are many times quicker to fill than `Token`s."""

    ids: Sequence[int]
    pieces: list[str]
    data: list[bytes]
    kinds: list[Kind]


class Change(NamedTuple):
    """A stretch of the text that decoding does not give back. An insertion has no width."""

    kind: ChangeKind
    start: int
    end: int
    result: str = ""  # what a rewritten stretch became


@dataclass(frozen=True, eq=False, repr=False)
class Tokenization(Result):
    """A text's tokens. Those that share a character share its span, and spans can leave gaps."""

    text: str
    ids: list[int]
    starts: NDArray[np.int64]  # -1 for an inserted token
    ends: NDArray[np.int64]
    changes: list[Change]
    input_notes: list[str]  # about the text as it was given
    lookup: Callable[[int], Token]

    columns = ("id", "text", "piece", "bytes", "kind", "start", "end")

    def __repr__(self) -> str:
        shown = "|".join(self.lookup(token_id).text for token_id in self.ids[:_SHOWN])
        more = "…" if self.count > _SHOWN else ""
        return f"<Tokenization of {counted(self.count, 'token')}: {shown!r}{more}>"

    @property
    def count(self) -> int:
        return len(self.ids)

    @property
    def lossless(self) -> bool:
        """Whether the ids, less the inserted ones, decode to exactly the text."""
        return not self.changes

    @property
    def tokens_per_character(self) -> float | None:
        """The text's own tokens, without inserted special ones, for each of its characters."""
        return ratio(int((self.starts >= 0).sum()), len(self.text))

    @cached_property
    def lost(self) -> int:
        """How many non-whitespace characters became the unknown token or vanished."""
        return sum(
            non_whitespace(self.text[change.start : change.end])
            for change in self.changes
            if change.kind != "rewritten"
        )

    @property
    def lost_share(self) -> float | None:
        return ratio(self.lost, non_whitespace(self.text))

    @property
    def notes(self) -> list[str]:
        """What was replaced in the input, and then the first of each kind of change."""
        notes = list(self.input_notes)
        for kind, count in Counter(change.kind for change in self.changes).items():
            first = next(change for change in self.changes if change.kind == kind)
            before = visible(self.text[first.start : first.end][:40])
            after = f" to “{visible(first.result[:40])}”" if kind == "rewritten" else ""
            notes.append(
                f"Not lossless: {counted(count, 'part')} {_OUTCOMES[kind]}, "
                f"first at character {first.start:,}: “{before}”{after}."
            )
        return notes

    def _spans(self) -> Iterator[tuple[int, int | None, int | None]]:
        starts, ends = self.starts.tolist(), self.ends.tolist()
        for n in (self.starts < 0).nonzero()[0].tolist():
            starts[n] = ends[n] = None
        return zip(self.ids, starts, ends, strict=True)

    @cached_property
    def tokens(self) -> list[Token]:
        entries = {i: self.lookup(i)[:4] for i in set(self.ids)}
        return [Token._make((*entries[i], start, end)) for i, start, end in self._spans()]

    def rows(self) -> list[Row]:
        rows = {i: self.lookup(i).row() for i in set(self.ids)}
        return [dict(rows[i], start=start, end=end) for i, start, end in self._spans()]

    def to_dict(self) -> JsonObject:
        return {
            "ids": self.ids,
            "count": self.count,
            "lossless": self.lossless,
            "tokens": self.rows(),
            "changes": [change._asdict() for change in self.changes],
            "notes": self.saved_notes(),
        }

    def __getstate__(self) -> dict[str, object]:
        """Return a state that holds only the tokens that are used, and not the tokenizer."""
        used = {token_id: self.lookup(token_id) for token_id in set(self.ids)}
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return own | {"lookup": used.__getitem__}

    def _repr_html_(self) -> str:
        from tokcore.operations.segments import tokens_html

        return tokens_html(self)


def non_whitespace(text: str) -> int:
    """Return how many of a text's characters are not whitespace."""
    return sum(map(len, text.split()))
