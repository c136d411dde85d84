"""Ids back to text, and what their labels train on. An id with no token is marked, not refused."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, groupby, repeat
from typing import Any, Protocol, runtime_checkable

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.pasted_ids import parse_ids, parse_labels
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import counted, is_whole, readable
from tokcore.tokens import Token

IGNORE_INDEX = -100  # what PyTorch's losses skip, and so what masks a label

_LISTED = 8


@dataclass(frozen=True, eq=False)
class Labels:
    """One sequence's labels. A chat's repeat its ids; a translation's are a text of their own."""

    tokenizer: Tokenizer = field(repr=False)
    ids: list[int]
    inputs: list[int] = field(repr=False)

    @property
    def aligned(self) -> bool:
        """Whether there is a label for each of the input's ids."""
        return len(self.ids) == len(self.inputs)

    @property
    def trained(self) -> int:
        """How many labels are not masked."""
        return len(self.ids) - self.ids.count(IGNORE_INDEX)

    @property
    def texts(self) -> list[str]:
        """The text of each run of labels that have a token, with the space that starts it."""
        return [
            readable(b"".join(self.tokenizer.token(i).bytes for i in run))
            for has_token, run in groupby(self.ids, self.tokenizer.__contains__)
            if has_token
        ]

    @property
    def summary(self) -> str:
        if not self.trained:
            return f"The labels train on nothing: every one is {IGNORE_INDEX}."
        share = f"{self.trained:,} of {counted(len(self.inputs), 'token')}"
        if self._repeat(self.inputs):
            return f"The labels train on {share}."
        if len(self.ids) > 1 and self._repeat([*self.inputs[1:], self.ids[-1]]):
            return f"The labels train on {share}, and are already shifted by one place."
        return (
            "The labels differ from the input's ids. Read as ids, they train on "
            f"{counted(self.trained, 'token')}."
        )

    def _repeat(self, ids: list[int]) -> bool:
        return len(ids) == len(self.ids) and all(
            label in (IGNORE_INDEX, i) for label, i in zip(self.ids, ids, strict=True)
        )


@runtime_checkable
class Array(Protocol):
    """A tensor or an array, from any library."""

    def tolist(self) -> Any: ...


Ids = str | Array | Iterable[int] | Iterable[Iterable[int]] | Mapping[str, Any]


def id_row(token_id: int, token: Token | None) -> Row:
    """Return a table's row for an id, which may have no token."""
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
    labels: Labels | None = None

    @cached_property
    def tokens(self) -> list[Token | None]:
        """The token of each id, or None where it has none."""
        known = {i: self.tokenizer.token(i) for i in set(self.ids) - self._without_token}
        return list(map(known.get, self.ids))

    @cached_property
    def _without_token(self) -> set[int]:
        return {i for i in set(self.ids) if i not in self.tokenizer}

    @cached_property
    def valid_ids(self) -> list[int]:
        return (
            [i for i in self.ids if i not in self._without_token]
            if self._without_token
            else self.ids
        )

    @property
    def invalid_ids(self) -> list[int]:
        return [i for i in self.ids if i in self._without_token] if self._without_token else []

    @cached_property
    def text(self) -> str:
        return self.tokenizer.decode(self.valid_ids)

    @cached_property
    def whole(self) -> bool:
        """Whether the bytes make whole characters."""
        return is_whole(b"".join(token.bytes for token in self.tokens if token))

    @cached_property
    def source(self) -> str:
        """The text to encode for these ids, or for the nearest; part of a character is U+FFFD.

        It lacks the space after a control token where the tokenizer puts that there itself.
        """
        plain = self.text if self.whole else self._spelled(afresh=False)
        if self.tokenizer.marks_word_start and any(t and t.kind == "special" for t in self.tokens):
            return max(plain, self._spelled(afresh=True), key=self._agreement)
        return plain

    def _spelled(self, afresh: bool) -> str:
        """Join the tokens' bytes. With `afresh`, a new text starts after each control token."""
        parts, starts = [], self.tokenizer.marks_word_start
        for token in filter(None, self.tokens):
            parts.append(token.bytes.removeprefix(b" ") if starts else token.bytes)
            starts = afresh and token.kind == "special"
        return b"".join(parts).decode(errors="replace")

    def _agreement(self, text: str) -> int:
        """Return how many ids encoding this text gets right before it goes wrong."""
        return _common_start(self.valid_ids, self._encoded(text) or [])

    def _encoded(self, text: str) -> list[int] | None:
        try:
            return self.tokenizer.encode(text)
        except TokcoreError:
            return None

    @cached_property
    def reencoded(self) -> list[int] | None:
        """The ids of the text; None where it holds hex, or the tokenizer cannot encode it."""
        return self._encoded(self.source) if self.whole else None

    @property
    def round_trips(self) -> bool:
        return self.reencoded == self.valid_ids

    @cached_property
    def notes(self) -> list[str]:
        notes = []
        if masked := self.ids.count(IGNORE_INDEX):
            notes.append(f"Left out {counted(masked, 'id')} of -100, the mask for ignored labels.")
        given = dict.fromkeys([*self.invalid_ids, *(self.labels.ids if self.labels else ())])
        if without_token := [i for i in given if i != IGNORE_INDEX and i not in self.tokenizer]:
            notes.append(self._no_token(without_token))
        if not self.whole:
            notes.append("A character is incomplete: the bytes that it has are shown as hex.")
        elif self.reencoded is None:
            notes.append("The tokenizer cannot encode this text again.")
        elif not self.round_trips:
            first = _common_start(self.valid_ids, self.reencoded)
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


def _common_start(one: Sequence[int], other: Sequence[int]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _some(ids: Sequence[int]) -> str:
    return ", ".join(map(str, ids[:_LISTED])) + (", …" if len(ids) > _LISTED else "")


@dataclass(frozen=True, eq=False, repr=False)
class Decoding(Result):
    """The text of some ids. A batch has several sequences, each on a new line of `text`."""

    sequences: list[Decoded]
    unread_labels: bool = False  # it came with labels that are not a list of ids for each sequence

    columns = ("sequence", "id", "text", "piece", "bytes", "kind", "label")

    def __repr__(self) -> str:
        text = f"{self.text[:60]}…" if len(self.text) > 60 else self.text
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
    def source(self) -> str:
        return "\n".join(sequence.source for sequence in self.sequences)

    @property
    def labels(self) -> list[Labels]:
        """The labels of each sequence, if they came with any."""
        return [sequence.labels for sequence in self.sequences if sequence.labels]

    @property
    def notes(self) -> list[str]:
        notes = self._numbered(sequence.notes for sequence in self.sequences)
        if self.unread_labels:
            notes.append("Left out the labels, which are not a full list of ids for each sequence.")
        return notes

    @property
    def training(self) -> list[str]:
        """For each sequence, what its labels train on: a sentence, then each text on a line."""
        return self._numbered(["\n  ".join([x.summary, *map(repr, x.texts)])] for x in self.labels)

    def _numbered(self, remarks: Iterable[list[str]]) -> list[str]:
        return [
            f"Sequence {number}: {remark}" if len(self.sequences) > 1 else remark
            for number, own in enumerate(remarks, 1)
            for remark in own
        ]

    def to_dict(self) -> JsonObject:
        return {
            "text": self.text,
            "invalid_ids": self.invalid_ids,
            "round_trips": self.round_trips,
            "texts": [sequence.text for sequence in self.sequences],
            "labels": [
                {"trained": labels.trained, "texts": labels.texts, "summary": labels.summary}
                for labels in self.labels
            ],
            "tokens": self.rows(),
            "notes": self.saved_notes(),
        }

    def rows(self) -> list[Row]:
        row = cache(id_row)
        rows: list[Row] = []
        for number, sequence in enumerate(self.sequences, 1):
            given = sequence.labels
            labels = given.ids if given and given.aligned else repeat(None)
            rows += [
                {"sequence": number, **row(token_id, token), "label": label}
                for token_id, token, label in zip(
                    sequence.ids, sequence.tokens, labels, strict=False
                )
            ]
        return rows


def decode(tokenizer: TokenizerLike, ids: Ids) -> Decoding:
    """Decode a list, a batch, a tensor, a dict with `input_ids`, or any of them as pasted text."""
    if isinstance(ids, str):
        rows, labels = parse_ids(ids), parse_labels(ids)
    else:
        rows, labels = id_rows(ids), _label_rows(ids)
    loaded = as_tokenizer(tokenizer)
    if labels is None or len(labels) != len(rows):
        return Decoding([Decoded(loaded, row) for row in rows], unread_labels=labels is not None)
    pairs = zip(rows, labels, strict=True)
    return Decoding([Decoded(loaded, row, Labels(loaded, own, row)) for row, own in pairs])


def _label_rows(ids: Ids) -> list[list[int]] | None:
    """Return a dict's labels: None without any, and no rows if they are not ids."""
    if not isinstance(ids, Mapping) or ids.get("labels") is None:
        return None
    try:
        return [row for row in id_rows(ids["labels"]) if row]
    except TokcoreError:
        return []


def id_rows(ids: Any) -> list[list[int]]:
    """Return one sequence of ids, or a batch of them, as plain lists."""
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
