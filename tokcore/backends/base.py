"""The tokenizer that every operation takes, written once over what each library supplies."""

from __future__ import annotations

import operator
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import Any, Generic, Self, TypeVar

from tokcore.backends import cuts
from tokcore.backends.config import Json
from tokcore.backends.cuts import Cuts, Lead
from tokcore.backends.description import Description
from tokcore.backends.info import Info
from tokcore.backends.stages import Stages
from tokcore.backends.traits import Traits
from tokcore.errors import TokcoreError, library_errors
from tokcore.text import SURROGATE, clean, is_whole, readable, surrogate_note
from tokcore.tokens import MAX_ID, UNKNOWN_BYTE, Change, Entries, Token, Tokenization

_PIECES_AT_ONCE = 8
# So few Python objects live at once, and the process does not stay grown by them.
_TOKENS_AT_ONCE = 10_000

T = TypeVar("T")


class _ById(dict[int, T], Generic[T]):
    """Describes a token on first use: a short text should not pay for 250,000 of them."""

    def __init__(self, compute: Callable[[int], T]) -> None:
        self._compute = compute

    def __missing__(self, token_id: int) -> T:
        value = self[token_id] = self._compute(token_id)
        return value


class Tokenizer(ABC):
    """A loaded tokenizer. No call changes how it behaves, so threads and visitors can share it.

    It pickles without its files, and without what it has worked out since it was loaded.
    """

    library: str
    algorithm: str
    resident_bytes_per_token: int  # an estimate, with the tables that pages derive
    bytes_per_second: int  # roughly what its library encodes on one core
    # WordPiece's kind: a word-start token decodes with a space but does not hold one.
    implies_spaces = False
    # CLIP's kind, with `</w>`: the mark is a space at the end of a token's bytes.
    marks_word_end = False
    # Whether decoding is no more than joining the tokens' bytes, which is quicker done here.
    joins_bytes = False

    def __init__(self, info: Info, prefix: Sequence[int], suffix: Sequence[int]) -> None:
        self.info = info
        self.prefix = tuple(prefix)  # the ids that `add_special` puts before a text
        self.suffix = tuple(suffix)  # and after it

    # What each library supplies.

    @abstractmethod
    def token_ids(self) -> Sequence[int]:
        """Return the ids that have a token, rising."""

    @abstractmethod
    def describe(self) -> Description:
        """Return every setting that bears on ids or decoded text."""

    @property
    @abstractmethod
    def stages(self) -> Stages:
        """The steps from a text to its ids, replayed so that they can be shown."""

    @abstractmethod
    def _find_traits(self) -> Traits: ...

    @abstractmethod
    def _encode(self, text: str, parse_special: bool) -> list[int]: ...

    def _encode_many(self, texts: list[str], parse_special: bool) -> list[list[int]]:
        return [self._encode(text, parse_special) for text in texts]

    @abstractmethod
    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        """Return the library's own spans, which are only roughly right."""

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...

    @abstractmethod
    def _has(self, token_id: int) -> bool: ...

    @abstractmethod
    def _entries(self, ids: Sequence[int]) -> Entries:
        """Return the entries of these ids, which must all have a token."""

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        """Whether the pre-tokenizer, given both texts as one, ends a chunk between them."""
        return False

    def as_tokenizer_json(self) -> Json | None:
        """Return another library's BPE in the terms of a tokenizer.json, or else None.

        It has the steps and the model, with pairs as merges. Added tokens are left to the caller.
        """
        return None

    def surface(self, token: Token) -> bytes:
        """Return what a token decodes to in the middle of a text."""
        return UNKNOWN_BYTE if token.kind == "unknown" else token.bytes

    def _trim(self, ids: list[int], surfaces: list[bytes]) -> None:
        """Take off the spaces that decoding takes off."""
        if surfaces and self.marks_word_start:
            surfaces[0] = surfaces[0].removeprefix(b" ")

    def _as_typed(self, ids: list[int]) -> list[bytes]:
        """Return each token's share of the text that was encoded, as far as the ids tell."""
        return self._decoded(ids)

    # The vocabulary.

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}: {self.algorithm} on {self.library}>"

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def adds(self) -> int:
        """How many ids `add_special` puts around a text."""
        return len(self.prefix) + len(self.suffix)

    @cached_property
    def vocab_size(self) -> int:
        """How many ids have a token. Ids can have gaps, so the highest may be larger."""
        return len(self.token_ids())

    @cached_property
    def id_limit(self) -> int:
        """The highest id, plus one."""
        return self.token_ids()[-1] + 1

    @cached_property
    def marks_word_start(self) -> bool:
        """Whether a text's first word gets a word-start mark that decoding takes off again."""
        ids = self.encode("a")
        marked = bool(ids) and self._surfaces[ids[0]].startswith(b" ")
        return marked and not self._decode(ids).startswith(" ")

    def token(self, token_id: int) -> Token:
        """Return one entry of the vocabulary. An id with no token is refused."""
        return self._tokens[token_id]

    def vocabulary(self) -> Iterator[Token]:
        """Yield every token, by rising id."""
        return (token for some in self.entries() for token in map(Token, *some))

    def entries(self, ids: Sequence[int] | None = None) -> Iterator[Entries]:
        """Yield these tokens, or all, in columns, some thousands at a time."""
        ids = self.token_ids() if ids is None else ids
        for start in range(0, len(ids), _TOKENS_AT_ONCE):
            yield self._entries(ids[start : start + _TOKENS_AT_ONCE])

    def __contains__(self, token_id: int) -> bool:
        return token_id in self._tokens or (0 <= token_id <= MAX_ID and self._has(token_id))

    @cached_property
    def _tokens(self) -> dict[int, Token]:
        def existing(token_id: int) -> Token:
            if token_id not in self:
                raise TokcoreError(
                    f"{self.name} has no token with id {token_id}. Check that the ids come from "
                    "this tokenizer, and leave out masks such as -100."
                )
            return next(map(Token, *self._entries([token_id])))

        return _ById(existing)

    @cached_property
    def _surfaces(self) -> dict[int, bytes]:
        return _ById(lambda token_id: self.surface(self._tokens[token_id]))

    # Encoding and decoding.

    def encode(self, text: str, add_special: bool = False, parse_special: bool = True) -> list[int]:
        """`add_special` adds BOS, EOS or CLS; `parse_special` reads typed control tokens."""
        text = _cleaned(text)
        with self.encoding_errors():
            if len(text) <= cuts.WHOLE:
                ids = self._encode(text, parse_special)
            else:  # the libraries need up to 180 times a text's size in memory
                ids = self._encode_pieces(self.cuts.pieces(text), parse_special)
        return [*self.prefix, *ids, *self.suffix] if add_special else ids

    def encode_many(self, texts: Iterable[str], parse_special: bool = True) -> list[list[int]]:
        """Encode each text whole, in one call to the library where it has one."""
        if isinstance(texts, str):
            raise TokcoreError("This is one text. Pass a list of texts, or call `encode`.")
        cleaned = list(map(_cleaned, texts))
        with self.encoding_errors():
            return self._encode_many(cleaned, parse_special)

    def encoding_errors(self) -> AbstractContextManager[None]:
        return library_errors(
            f"{self.name} could not encode this text",
            "A very long run of one kind of character can cause this: shorten or split it.",
        )

    def tokenize(
        self, text: str, add_special: bool = False, parse_special: bool = True
    ) -> Tokenization:
        """Return the same ids as `encode`, with spans and what was lost or rewritten."""
        ids = self.encode(text, parse_special=parse_special)
        return self.aligned(text, ids, add_special, parse_special)

    def aligned(
        self, text: str, ids: list[int], add_special: bool, parse_special: bool
    ) -> Tokenization:
        """Tokenize a text whose own ids are known."""
        import numpy as np  # here, because counting should not wait for NumPy

        from tokcore.backends.alignment import align

        cleaned, replaced = clean(text)
        unknown = self.info.roles.get("unk")
        starts, ends, changes = align(
            cleaned,
            self._as_typed(ids),
            round_trip=self.round_trip,
            offsets=lambda: self._offsets(cleaned, parse_special),
            unknown_piece=self._tokens[unknown].piece if unknown is not None else None,
            implies_spaces=self.implies_spaces,
        )
        if replaced:
            changes += [Change("rewritten", *m.span(), "\ufffd") for m in SURROGATE.finditer(text)]
            changes.sort(key=lambda change: change.start)
        if add_special:
            ids = [*self.prefix, *ids, *self.suffix]
            added = (len(self.prefix), len(self.suffix))
            starts, ends = (np.pad(side, added, constant_values=-1) for side in (starts, ends))
        notes = [surrogate_note(replaced)] if replaced else []
        return Tokenization(cleaned, ids, starts, ends, changes, notes, self._tokens.__getitem__)

    def decode(self, ids: Iterable[int]) -> str:
        """Special tokens stay, part of a character shows as hex, and an unknown id is refused."""
        try:
            ids = list(map(operator.index, ids))
        except TypeError:
            raise TokcoreError("Ids are whole numbers. Pass one flat sequence of them.") from None
        parts = self._decoded(ids)
        if (unknown := self.info.roles.get("unk")) is not None and unknown in ids:
            piece = self._tokens[unknown].bytes
            for index, token_id in enumerate(ids):
                if token_id == unknown:
                    parts[index] = parts[index].replace(UNKNOWN_BYTE, piece)
        data = b"".join(parts)
        return self._decode(ids) if not self.joins_bytes and is_whole(data) else readable(data)

    def _decoded(self, ids: list[int]) -> list[bytes]:
        """Return each token's share of the decoded text."""
        surfaces = list(map(self._surfaces.__getitem__, ids))
        self._trim(ids, surfaces)
        return surfaces

    @cached_property
    def round_trip(self) -> Callable[[str], str]:
        """Gives what a few characters come back as from the middle of a text; "" if they vanish."""

        def decoded(text: str) -> str:
            parts = self._decoded(self.encode(text, parse_special=False))
            return b"".join(parts).decode(errors="surrogateescape")

        @lru_cache(maxsize=65_536)
        def in_the_middle(characters: str) -> str:
            # Digits guard against what happens only at a text's ends, and combine with nothing.
            guarded = decoded(f"0{characters}0").strip(" ")
            if len(guarded) > 1 and guarded[0] == guarded[-1] == "0":
                return guarded[1:-1]
            return decoded(characters) or (" " if characters.isspace() else "")

        return in_the_middle

    # Shortcuts.

    @cached_property
    def traits(self) -> Traits:
        return self._find_traits().clear_of_added_tokens()

    @property
    def cuts(self) -> Cuts:
        return Cuts(self.traits.cuts, self.traits.seams, (self._cut_holds,))

    @cached_property
    def lead(self) -> Lead:
        return Lead(self.traits.lead, len(self._encode(self.traits.lead, True)))

    def _cut_holds(self, before: str, after: str) -> bool:
        """Ask the library whether the two texts give the same ids apart as together."""
        # A pattern that counts characters can agree by chance, but not again one character on.
        return all(
            self._encode_pieces([start, after], parse) == self._encode(start + after, parse)
            and (self.traits.reads_whole or self._splits_between(start, after, parse))
            for start, parse in product((before, f"0{before}"), (True, False))
        )

    def _encode_pieces(self, pieces: list[str], parse_special: bool) -> list[int]:
        ids = self._encode(pieces[0], parse_special)
        for start in range(1, len(pieces), _PIECES_AT_ONCE):
            led = [self.lead.text + piece for piece in pieces[start : start + _PIECES_AT_ONCE]]
            found = self._encode_many(led, parse_special)
            ids += chain.from_iterable(own[self.lead.tokens :] for own in found)
        return ids

    # What is worked out after loading.

    def derived(self, build: Callable[[Self], T]) -> T:
        """Return `build(self)`, which runs once and is kept until `shrink` is called."""
        built, lock = self._derived
        with lock:
            if build not in built:
                built[build] = build(self)
            result: T = built[build]
        return result

    def shrink(self) -> bool:
        """Let go of what can be worked out again, and return whether there was anything."""
        built, lock = self._derived
        if not lock.acquire(blocking=False):  # what is being built may be waiting for this room
            return False
        had_any = bool(built)
        built.clear()
        lock.release()
        return had_any

    @cached_property
    def _derived(self) -> tuple[dict[object, Any], threading.RLock]:
        return {}, threading.RLock()

    def __getstate__(self) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


def _cleaned(text: str) -> str:
    if not isinstance(text, str):
        raise TokcoreError(f"The text is a {type(text).__name__}. Pass one str.")
    return clean(text)[0]
