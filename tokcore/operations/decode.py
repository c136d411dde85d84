"""Ids back to text, with those that have no token marked rather than refused."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, zip_longest
from typing import Any, Protocol, runtime_checkable

from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.pasted_ids import parse_ids
from tokcore.table import Row, Table
from tokcore.text import counted, is_whole
from tokcore.tokenizer import Tokenizer
from tokcore.tokens import Token

IGNORE_INDEX = -100  # what PyTorch's losses skip, and so what masks a label
_LISTED = 8


@runtime_checkable
class Array(Protocol):
    """A tensor or an array, from any library."""

    def tolist(self) -> Any: ...


Ids = str | Array | Iterable[int] | Iterable[Iterable[int]] | Mapping[str, Any]


def id_row(token_id: int, token: Token | None) -> Row:
    """A table's row for an id, which may have no token."""
    if token is None:
        kind = "masked" if token_id == IGNORE_INDEX else "no token"
        return {"id": token_id, "text": None, "piece": None, "bytes": None, "kind": kind}
    return {
        "id": token_id,
        "text": token.text,
        "piece": token.piece,
        "bytes": token.bytes.hex(),
        "kind": token.kind,
    }


@dataclass(frozen=True, eq=False)
class Decoded:
    """One sequence of ids."""

    tokenizer: Tokenizer = field(repr=False)
    ids: list[int]

    @cached_property
    def tokens(self) -> list[Token | None]:
        """One for each id: None where it has no token."""
        known = {i: self.tokenizer.token(i) for i in set(self.ids) - self._strangers}
        return list(map(known.get, self.ids))

    @cached_property
    def _strangers(self) -> set[int]:
        return {i for i in set(self.ids) if i not in self.tokenizer}

    @cached_property
    def valid_ids(self) -> list[int]:
        return [i for i in self.ids if i not in self._strangers] if self._strangers else self.ids

    @property
    def invalid_ids(self) -> list[int]:
        return [i for i in self.ids if i in self._strangers] if self._strangers else []

    @cached_property
    def text(self) -> str:
        return self.tokenizer.decode(self.valid_ids)

    @cached_property
    def whole(self) -> bool:
        """Whether the bytes make whole characters."""
        return is_whole(b"".join(token.bytes for token in self.tokens if token))

    @cached_property
    def reencoded(self) -> list[int] | None:
        """The ids of the text; None where it holds hex, or the tokenizer cannot encode it."""
        try:
            return self.tokenizer.encode(self.text) if self.whole else None
        except TokcoreError:
            return None

    @property
    def round_trips(self) -> bool:
        return self.reencoded == self.valid_ids

    @cached_property
    def notes(self) -> list[str]:
        notes = []
        if masked := self.ids.count(IGNORE_INDEX):
            notes.append(f"Left out {counted(masked, 'id')} of -100, the mask for ignored labels.")
        if strangers := [i for i in dict.fromkeys(self.invalid_ids) if i != IGNORE_INDEX]:
            notes.append(self._no_token(strangers))
        if not self.whole:
            notes.append("A character is incomplete: the bytes that it has are shown as hex.")
        elif self.reencoded is None:
            notes.append("The tokenizer cannot encode this text again.")
        elif not self.round_trips:
            pairs = enumerate(zip_longest(self.valid_ids, self.reencoded))
            first = next(n for n, (given, again) in pairs if given != again)
            notes.append(
                f"Encoding this text again gives other ids ({len(self.reencoded):,} for these "
                f"{len(self.valid_ids):,}). From token {first + 1:,} on, it gives "
                f"[{_some(self.reencoded[first:])}] for [{_some(self.valid_ids[first:])}]."
            )
        return notes

    def _no_token(self, ids: Sequence[int]) -> str:
        tokenizer = self.tokenizer
        sizes = f"{tokenizer.name} has {counted(tokenizer.vocab_size, 'token')}"
        rows = tokenizer.info.model_vocab_size
        if rows and any(0 <= i < rows for i in ids):
            sizes += f", though its model's embedding has {rows:,} rows"
        return (
            f"Left out {counted(len(ids), 'id')} with no token: {_some(ids)}. {sizes}. "
            "Check that the ids come from this tokenizer."
        )


def _some(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:_LISTED])) + ", …" * (len(ids) > _LISTED)


@dataclass(frozen=True, eq=False, repr=False)
class Decoding(Table):
    """A batch has several sequences, and `text` then has one after another on new lines."""

    sequences: list[Decoded]

    columns = ("sequence", "id", "text", "piece", "bytes", "kind")

    def __repr__(self) -> str:
        text = self.text[:60] + "…" * (len(self.text) > 60)
        return f"<Decoding of {counted(len(self.ids), 'id')}: {text!r}>"

    @cached_property
    def text(self) -> str:
        return "\n".join(sequence.text for sequence in self.sequences)

    @property
    def ids(self) -> list[int]:
        return list(chain.from_iterable(sequence.ids for sequence in self.sequences))

    @property
    def invalid_ids(self) -> list[int]:
        return [i for sequence in self.sequences for i in sequence.invalid_ids]

    @property
    def round_trips(self) -> bool:
        """Whether encoding the text again gives the ids that have a token."""
        return all(sequence.round_trips for sequence in self.sequences)

    @property
    def notes(self) -> list[str]:
        return [
            f"Sequence {number}: {note}" if len(self.sequences) > 1 else note
            for number, sequence in enumerate(self.sequences, 1)
            for note in sequence.notes
        ]

    def rows(self) -> list[Row]:
        row = cache(id_row)
        return [
            {"sequence": number, **row(token_id, token)}
            for number, sequence in enumerate(self.sequences, 1)
            for token_id, token in zip(sequence.ids, sequence.tokens, strict=True)
        ]


def decode(tokenizer: TokenizerLike, ids: Ids) -> Decoding:
    """Decode a list, a batch, a tensor, a dict with `input_ids`, or any of them as pasted text."""
    rows = parse_ids(ids) if isinstance(ids, str) else id_rows(ids)
    loaded = as_tokenizer(tokenizer)
    return Decoding([Decoded(loaded, row) for row in rows])


def id_rows(ids: Any) -> list[list[int]]:
    """One sequence of ids or a batch of them, as plain lists."""
    try:
        ids = ids["input_ids"] if isinstance(ids, Mapping) else ids
        items = [_plain(item) for item in _plain(ids)]
        rows = items if items and isinstance(items[0], Iterable) else [items]
        return [list(map(operator.index, row)) for row in rows]
    except (TypeError, KeyError):
        raise TokcoreError(
            "Ids are whole numbers. Pass a sequence of them, a batch, or a dict with input_ids."
        ) from None


def _plain(value: Any) -> Any:
    # The test for a protocol is slow, and nearly every value is an int.
    return value.tolist() if type(value) is not int and isinstance(value, Array) else value
