"""A tokenizer that runs on the tiktoken library."""

import os.path
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

import tiktoken

from tokcore.backends.base import Tokenizer
from tokcore.backends.bounds import check_ids
from tokcore.backends.byte_level import kind_of_bytes, scheme_of
from tokcore.backends.cuts import CHECKABLE
from tokcore.backends.description import Description
from tokcore.backends.info import Info
from tokcore.backends.stages import Stages
from tokcore.backends.tiktoken.ranks import engine_file
from tokcore.backends.tiktoken.stages import TiktokenStages, knows, split
from tokcore.backends.traits import Bpe, PlainToken, Traits
from tokcore.text import readable
from tokcore.tokens import Entries, Kind


class Tiktoken(Tokenizer):
    library = "tiktoken"
    algorithm = "BPE"
    resident_bytes_per_token = 500
    joins_bytes = True

    def __init__(self, native: tiktoken.Encoding, roles: Mapping[str, str], info: Info) -> None:
        self.native = native
        self.pattern: str = native._pat_str
        self.ranks: dict[bytes, int] = native._mergeable_ranks
        self.special: dict[str, int] = native._special_tokens
        self._special_ids = frozenset(self.special.values())
        self._special_start = os.path.commonprefix(list(self.special))  # noqa: RUF071
        ids = {role: self.special[piece] for role, piece in roles.items() if piece in self.special}
        super().__init__(replace(info, roles=ids), [ids["bos"]] if "bos" in ids else [], [])

    @classmethod
    def from_ranks(
        cls,
        ranks: dict[bytes, int],
        pattern: str,
        special: dict[str, int],
        roles: Mapping[str, str],
        info: Info,
    ) -> "Tiktoken":
        """For untrusted ranks: the library panics on these faults, some only when encoding."""
        ids = {*ranks.values(), *special.values()}
        if len(ids) != len(ranks) + len(set(special.values())):
            raise ValueError("two tokens share a rank")
        if min(ids, default=0) < 0:
            raise ValueError("a rank is negative")
        check_ids(max(ids, default=0), len(ids))
        if missing := [b for b in range(256) if bytes([b]) not in ranks]:
            raise ValueError(f"the byte 0x{missing[0]:02x} has no rank, so it may be cut short")
        native = tiktoken.Encoding(
            info.name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
        )
        return cls(native, roles, info)

    def describe(self) -> Description:
        splitter = {"type": "Split", "pattern": self.pattern}
        return Description([], [splitter], {"type": "BPE"}, [{"type": "ByteLevel"}], True)

    @property
    def stages(self) -> Stages:
        return TiktokenStages(self, self.native)

    def _find_traits(self) -> Traits:
        plain = Traits(tuple(self.special), seams=CHECKABLE)
        scheme = scheme_of(self.pattern)
        if scheme is None:  # text that another pattern does not match vanishes
            return plain
        # Of two that start alike, the library takes whichever its table lists first.
        ambiguous = any(b.startswith(a) for a, b in pairwise(sorted(self.special)))
        tokens = [] if ambiguous else [PlainToken(i, t, True) for t, i in self.special.items()]
        shortcut = Bpe(partial(engine_file, self.ranks, self.pattern, scheme), tokens, knows)
        return replace(plain, lossy_bytes=b"").with_pattern(scheme, shortcut)

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        # Handing over 2,000 allowed tokens costs more than encoding a short text.
        typed = parse_special and self._special_start in text
        # Not `encode_ordinary`, which panics where this raises.
        return self.native.encode(
            text, allowed_special="all" if typed else set(), disallowed_special=()
        )

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        chunks = partial(split, self.pattern)
        return chunks(before + after) == chunks(before) + chunks(after)

    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        return []  # the library has none, and never needs them: it rewrites nothing

    def _decode(self, ids: list[int]) -> str:
        return self.native.decode(ids)

    @cached_property
    def vocab_size(self) -> int:
        return len(self.ranks) + len(self._special_ids)

    def token_ids(self) -> Sequence[int]:
        return sorted({*self.ranks.values(), *self._special_ids})

    def _has(self, token_id: int) -> bool:
        try:
            self.native.decode_single_token_bytes(token_id)
        except KeyError:
            return False
        return True

    def _entries(self, ids: Sequence[int]) -> Entries:
        data = self.native.decode_tokens_bytes(ids)
        kinds: list[Kind] = [
            "special" if i in self._special_ids else kind_of_bytes(own)
            for i, own in zip(ids, data, strict=True)
        ]
        return Entries(ids, list(map(readable, data)), data, kinds)
