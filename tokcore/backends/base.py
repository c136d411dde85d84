"""The `Tokenizer` protocol, written once over the few calls that each library supplies."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import Generic, TypeVar

from tokcore.backends import cuts
from tokcore.backends.cuts import Cuts, Lead
from tokcore.backends.info import Info, Library
from tokcore.backends.traits import pipeline
from tokcore.errors import TokcoreError, library_errors
from tokcore.text import SURROGATE, clean, is_whole, readable, surrogate_note
from tokcore.tokens import Change, Entries, Kind, Token, Tokenization

# Stands for the unknown token in `surface`. UTF-8 never holds this byte.
UNKNOWN_BYTE = b"\xff"
MAX_ID = 2**31 - 1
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


def kind_of_bytes(data: bytes) -> Kind:
    """Of an ordinary token in a byte-level vocabulary."""
    return "normal" if data.isascii() or is_whole(data) else "byte"


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise TokcoreError(f"The text is a {type(text).__name__}. Pass one str.")


class Backend(ABC):
    library: Library
    algorithm: str
    # WordPiece's kind: a word-start token decodes with a space but does not hold one.
    implies_spaces = False
    # Whether decoding is no more than joining the tokens' bytes, which is quicker done here.
    joins_bytes = False

    def __init__(self, info: Info, prefix: Sequence[int], suffix: Sequence[int]) -> None:
        self.info = info
        self.prefix = tuple(prefix)
        self.suffix = tuple(suffix)
        self._tokens = _ById(self._existing)
        self._surfaces = _ById(lambda token_id: self.surface(self._tokens[token_id]))
        self.fate = lru_cache(maxsize=65_536)(self._fate)

    @abstractmethod
    def _encode(self, text: str, parse_special: bool) -> list[int]: ...

    @abstractmethod
    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        """The library's own spans, which are only roughly right."""

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...

    @abstractmethod
    def _has(self, token_id: int) -> bool: ...

    @abstractmethod
    def _describe(self, ids: Sequence[int]) -> Entries:
        """Of ids that have a token."""

    @abstractmethod
    def token_ids(self) -> Sequence[int]:
        """The ids that have a token, rising."""

    def surface(self, token: Token) -> bytes:
        """What a token decodes to in the middle of a text."""
        return UNKNOWN_BYTE if token.kind == "unknown" else token.bytes

    def _trim(self, ids: list[int], surfaces: list[bytes]) -> None:
        """Take off the spaces that decoding takes off."""
        if surfaces and self.marks_word_start:
            surfaces[0] = surfaces[0].removeprefix(b" ")

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name!r}: {self.algorithm} on {self.library}>"

    @property
    def name(self) -> str:
        return self.info.name

    @cached_property
    def vocab_size(self) -> int:
        return len(self.token_ids())

    @cached_property
    def marks_word_start(self) -> bool:
        ids = self.encode("a")
        marked = bool(ids) and self._surfaces[ids[0]].startswith(b" ")
        return marked and not self._decode(ids).startswith(" ")

    def encode(self, text: str, add_special: bool = False, parse_special: bool = True) -> list[int]:
        _check_text(text)
        text = clean(text)[0]
        with self.encoding_errors():
            if len(text) <= cuts.WHOLE:
                ids = self._encode(text, parse_special)
            else:  # the libraries need up to 180 times a text's size in memory
                ids = self._encode_pieces(self.cuts.pieces(text), parse_special)
        return [*self.prefix, *ids, *self.suffix] if add_special else ids

    @property
    def cuts(self) -> Cuts:
        known = pipeline(self)
        if "space" in known.cuts:  # the other kinds alone are too rare in most texts
            return Cuts(known.cuts)
        return Cuts(known.seams, self._cut_holds)

    def _cut_holds(self, before: str, after: str) -> bool:
        """Ask the library whether the two texts give the same ids apart as together."""
        # A pattern that counts characters can agree by chance, but not again one character on.
        return all(
            self._encode_pieces([start, after], parse) == self._encode(start + after, parse)
            and (pipeline(self).reads_whole or self._splits_between(start, after, parse))
            for start, parse in product((before, f"0{before}"), (True, False))
        )

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        """Whether the pre-tokenizer, given both texts as one, ends a chunk between them."""
        return False

    @cached_property
    def lead(self) -> Lead:
        text = pipeline(self).lead
        return Lead(text, len(self._encode(text, True)))

    def _encode_pieces(self, pieces: list[str], parse_special: bool) -> list[int]:
        ids = self._encode(pieces[0], parse_special)
        for start in range(1, len(pieces), _PIECES_AT_ONCE):
            led = [self.lead.text + piece for piece in pieces[start : start + _PIECES_AT_ONCE]]
            found = self._encode_many(led, parse_special)
            ids += chain.from_iterable(own[self.lead.tokens :] for own in found)
        return ids

    def encode_many(self, texts: Sequence[str], parse_special: bool = True) -> list[list[int]]:
        if isinstance(texts, str):
            raise TokcoreError("This is one text. Pass a list of texts, or call `encode`.")
        texts = list(texts)
        for text in texts:
            _check_text(text)
        with self.encoding_errors():
            return self._encode_many([clean(text)[0] for text in texts], parse_special)

    def _encode_many(self, texts: list[str], parse_special: bool) -> list[list[int]]:
        return [self._encode(text, parse_special) for text in texts]

    def encoding_errors(self) -> AbstractContextManager[None]:
        return library_errors(
            f"{self.name} could not encode this text",
            "A very long run of one kind of character can cause this: shorten or split it.",
        )

    def tokenize(
        self, text: str, add_special: bool = False, parse_special: bool = True
    ) -> Tokenization:
        ids = self.encode(text, parse_special=parse_special)
        return self.aligned(text, ids, add_special, parse_special)

    def aligned(
        self, text: str, ids: list[int], add_special: bool, parse_special: bool
    ) -> Tokenization:
        """`tokenize`, for a text whose own ids are known."""
        import numpy as np  # here, because counting should not wait for NumPy

        from tokcore.backends.alignment import align

        cleaned, replaced = clean(text)
        unknown = self.info.roles.get("unk")
        starts, ends, changes = align(
            cleaned,
            self._as_typed(ids),
            fate=self.fate,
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

    def token(self, token_id: int) -> Token:
        return self._tokens[token_id]

    def vocabulary(self) -> Iterator[Token]:
        return (token for some in self.entries() for token in map(Token, *some))

    def entries(self, ids: Sequence[int] | None = None) -> Iterator[Entries]:
        ids = self.token_ids() if ids is None else ids
        for start in range(0, len(ids), _TOKENS_AT_ONCE):
            yield self._describe(ids[start : start + _TOKENS_AT_ONCE])

    def __contains__(self, token_id: int) -> bool:
        return token_id in self._tokens or (0 <= token_id <= MAX_ID and self._has(token_id))

    def _existing(self, token_id: int) -> Token:
        if token_id not in self:
            raise TokcoreError(
                f"{self.name} has no token with id {token_id}. "
                "Check that the ids come from this tokenizer, and leave out masks such as -100."
            )
        return next(map(Token, *self._describe([token_id])))

    def _decoded(self, ids: list[int]) -> list[bytes]:
        """Each token's share of the decoded text."""
        surfaces = list(map(self._surfaces.__getitem__, ids))
        self._trim(ids, surfaces)
        return surfaces

    def _as_typed(self, ids: list[int]) -> list[bytes]:
        """Return each token's share of the text that was encoded, as far as the ids tell."""
        return self._decoded(ids)

    def _fate(self, characters: str) -> str:
        """What a few characters come back as from the middle of a text; "" if they vanish.

        Digits guard them against what happens only at a text's ends, and combine with nothing.
        """

        def round_trip(text: str) -> str:
            parts = self._decoded(self.encode(text, parse_special=False))
            return b"".join(parts).decode(errors="surrogateescape")

        guarded = round_trip(f"0{characters}0").strip(" ")
        if len(guarded) > 1 and guarded[0] == guarded[-1] == "0":
            return guarded[1:-1]
        return round_trip(characters) or " " * characters.isspace()
