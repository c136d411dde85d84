"""OpenAI's tiktoken library, which also runs Llama 3, Llama 4 and Tekken."""

import os.path
from binascii import a2b_base64
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

import tiktoken

from tokcore import limits
from tokcore.backends.base import Backend, kind_of_bytes
from tokcore.backends.bounds import check_ids
from tokcore.backends.info import Info
from tokcore.text import readable
from tokcore.tokens import Entries, Kind

_UNASSIGNED = "\U000e0fff"


class Tiktoken(Backend):
    library = "tiktoken"
    algorithm = "BPE"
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

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        # Handing over 2,000 allowed tokens costs more than encoding a short text.
        typed = parse_special and self._special_start in text
        # Not `encode_ordinary`, which panics where this raises.
        return self.native.encode(
            text, allowed_special="all" if typed else set(), disallowed_special=()
        )

    def split(self, text: str) -> list[str]:
        """Return the text's chunks. The library does not show them, so its pattern runs again.

        `regex` may know newer letters than the library does, so those are disguised.
        """
        import regex

        newer = unassigned("".join(set(text)))
        disguised = text.translate(dict.fromkeys(map(ord, newer), _UNASSIGNED))
        seconds = limits.REGEX_SECONDS.value * (1 + len(text) / 100_000)
        matches = regex.finditer(self.pattern, disguised, timeout=seconds)
        return [text[match.start() : match.end()] for match in matches if match[0]]

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        return self.split(before + after) == self.split(before) + self.split(after)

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

    def _describe(self, ids: Sequence[int]) -> Entries:
        data = self.native.decode_tokens_bytes(ids)
        kinds: list[Kind] = [
            "special" if i in self._special_ids else kind_of_bytes(own)
            for i, own in zip(ids, data, strict=True)
        ]
        return Entries(ids, list(map(readable, data)), data, kinds)


def unassigned(text: str) -> str:
    """Those of these characters that tiktoken's version of Unicode does not have."""
    return bytes(_unassigned_finder().encode_ordinary(text)).decode()


@cache
def _unassigned_finder() -> tiktoken.Encoding:
    ranks = {bytes([byte]): byte for byte in range(256)}
    return tiktoken.Encoding("", pat_str=r"\p{Cn}", mergeable_ranks=ranks, special_tokens={})


def parse_ranks(data: bytes) -> dict[bytes, int]:
    """A rank file's tokens. The library's reader would cache the file by path, and go stale."""
    ranks = {}
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if fields := line.split():
            try:
                token, rank = fields
                ranks[a2b_base64(token, strict_mode=True)] = int(rank)
            except ValueError:
                raise ValueError(f"line {number} is not a base64 token and its rank") from None
    return ranks
