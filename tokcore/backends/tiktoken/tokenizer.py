"""A tokenizer that runs on the tiktoken library."""

import os.path
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

import tiktoken

from tokcore.backends.base import Tokenizer
from tokcore.backends.bounds import check_ids
from tokcore.backends.byte_level import kind_of_bytes, scheme_of
from tokcore.backends.config import Config, Json, content
from tokcore.backends.cuts import CHECKABLE
from tokcore.backends.description import Description
from tokcore.backends.info import Info
from tokcore.backends.stages import Stages
from tokcore.backends.tiktoken.ranks import RanksOfEncoding, as_tokenizer_json, engine_file
from tokcore.backends.tiktoken.stages import TiktokenStages, knows, split
from tokcore.backends.traits import Bpe, PlainToken, Traits
from tokcore.text import readable
from tokcore.tokens import Entries, Kind


class Tiktoken(Tokenizer):
    library = "tiktoken"
    algorithm = "BPE"
    resident_bytes_per_token = 500
    bytes_per_second = 8_000_000
    joins_bytes = True

    def __init__(
        self,
        native: tiktoken.Encoding,
        roles: Mapping[str, str],
        config: Config,
        info: Info,
        added: Collection[str] = (),
    ) -> None:
        """`roles` are the format's own, which the configuration can overrule.

        `added` are those of the encoding's special tokens that are not control tokens.
        """
        self.native = native
        self.pattern: str = native._pat_str
        self.special: dict[str, int] = native._special_tokens  # the added tokens too
        self._special_ids = frozenset(self.special.values())
        self._special_start = os.path.commonprefix(list(self.special))  # noqa: RUF071
        self._added = frozenset(added)
        ids = {role: self.special[piece] for role, piece in roles.items() if piece in self.special}
        described = config.describe(replace(info, roles=ids), self._find, self.__contains__)
        info = replace(described, stop_ids=described.stop_ids or info.stop_ids)
        super().__init__(info, *config.wrap([info.roles["bos"]] if "bos" in ids else [], [], info))

    @property
    def ranks(self) -> Mapping[bytes, int]:
        ranks: Mapping[bytes, int] = self.native._mergeable_ranks
        return ranks

    def shrink(self) -> bool:
        had_copy = isinstance(self.ranks, dict)
        self.native._mergeable_ranks = RanksOfEncoding(self.native)  # type: ignore[assignment]
        return super().shrink() or had_copy

    def _find(self, piece: str) -> int | None:
        return self.special.get(piece, self.ranks.get(piece.encode()))

    @classmethod
    def from_ranks(
        cls,
        ranks: dict[bytes, int],
        pattern: str,
        special: dict[str, int],
        roles: Mapping[str, str],
        config: Config,
        info: Info,
    ) -> "Tiktoken":
        """Return it with the configuration's tokens. Ranks that would panic are refused."""
        special, added = _with_configured(special, ranks, config)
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
        return cls(native, roles, config, info, added)

    def describe(self) -> Description:
        splitter = {"type": "Split", "pattern": self.pattern}
        return Description([], [splitter], {"type": "BPE"}, [{"type": "ByteLevel"}], True)

    @property
    def stages(self) -> Stages:
        return TiktokenStages(self, self.native)

    def as_tokenizer_json(self) -> Json:
        # In that library's dialect, `$` ends any line, and `{1,3}+` repeats a repeat.
        pattern = re.sub(r"(?<=\+)\$", r"\\z", re.sub(r"(?<=\d})\+", "", self.pattern))
        spec = as_tokenizer_json(dict(self.ranks), pattern)
        return spec | {"decoder": spec["pre_tokenizer"]["pretokenizers"][-1]}

    def _find_traits(self) -> Traits:
        plain = Traits(tuple(self.special), seams=CHECKABLE)
        scheme = scheme_of(self.pattern)
        if scheme is None:  # text that another pattern does not match vanishes
            return plain
        # Of two that start alike, the library takes whichever its table lists first.
        ambiguous = any(b.startswith(a) for a, b in pairwise(sorted(self.special)))
        tokens = (
            []
            if ambiguous
            else [PlainToken(i, t, t not in self._added) for t, i in self.special.items()]
        )
        shortcut = Bpe(lambda: engine_file(dict(self.ranks), self.pattern, scheme), tokens, knows)
        return replace(plain, lossy_bytes=b"").with_pattern(scheme, shortcut)

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        # Handing over 2,000 allowed tokens costs more than encoding a short text.
        typed = parse_special and self._special_start in text
        # Not `encode_ordinary`, which panics where this raises.
        return self.native.encode(
            text, allowed_special="all" if typed else self._added, disallowed_special=()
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
            self._typed_kind(own.decode()) if i in self._special_ids else kind_of_bytes(own)
            for i, own in zip(ids, data, strict=True)
        ]
        return Entries(ids, list(map(readable, data)), data, kinds)

    def _typed_kind(self, piece: str) -> Kind:
        return "added" if piece in self._added else "special"


def _with_configured(
    special: dict[str, int], ranks: dict[bytes, int], config: Config
) -> tuple[dict[str, int], set[str]]:
    """Return the special tokens with the configuration's, and which are not control tokens.

    It may rename a special token, as fine-tunes do with reserved ones, but not an ordinary one.
    """
    if not config.added_tokens:
        return special, set()
    taken = set(ranks.values())
    declared = {i: t for i, t in config.added_tokens.items() if i not in taken and content(t)}
    kept = {piece: i for piece, i in special.items() if i not in declared}
    control = {*special, *map(content, config.special_tokens())}
    added = {token["content"] for token in declared.values() if not token.get("special")}
    return kept | {token["content"]: i for i, token in declared.items()}, added - control
