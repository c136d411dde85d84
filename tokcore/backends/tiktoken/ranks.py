"""A vocabulary of ranks: read from a rank file, and written for other libraries."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, Mapping

import tiktoken

from tokcore.backends.algorithms import every_split
from tokcore.backends.byte_level import to_byte_level
from tokcore.backends.config import Json
from tokcore.backends.traits import BpeFile

Ranks = dict[bytes, int]


class RanksOfEncoding(Mapping[bytes, int]):
    """Reads the ranks from the library's own table. A copy in Python takes half as much again."""

    def __init__(self, native: tiktoken.Encoding) -> None:
        self._native = native
        self._size = len(native._mergeable_ranks)

    def __getitem__(self, token: bytes) -> int:
        rank = self._native.encode_single_token(token)
        if self._native.is_special_token(rank):
            raise KeyError(token)
        return rank

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._native.token_byte_values())

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> tuple[type[Ranks], tuple[Ranks]]:
        return dict, (dict(self),)


def parse_ranks(data: bytes) -> Ranks:
    """Read a rank file. The library's own reader would cache it by path, and go stale."""
    ranks = {}
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if fields := line.split():
            try:
                token, rank = fields
                ranks[a2b_base64(token, strict_mode=True)] = int(rank)
            except ValueError:
                raise ValueError(f"line {number} is not a base64 token and its rank") from None
    return ranks


def engine_file(ranks: Ranks, pattern: str, scheme: str) -> BpeFile:
    # gigatoken's reader of rank files panics on Llama 3's, which was added to after training.
    if scheme == "olmo3":
        return BpeFile("tokenizer.json", as_tokenizer_json(ranks, pattern))
    # It wants ranks from 0 without gaps.
    tokens, ids = sorted(ranks, key=ranks.__getitem__), sorted(ranks.values())
    lines = (b"%s %d\n" % (b2a_base64(t, newline=False), n) for n, t in enumerate(tokens))
    return BpeFile("ranks", b"".join(lines), scheme, ids)


def as_tokenizer_json(ranks: Ranks, pattern: str) -> Json:
    """Say what tiktoken does: take a chunk whole, or merge any two parts that make a token."""
    vocab = {to_byte_level(token): ranks[token] for token in sorted(ranks, key=ranks.__getitem__)}
    merges = every_split(vocab, vocab)
    splitters = [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False},
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False},
    ]
    return {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
        "model": {"type": "BPE", "ignore_merges": True, "vocab": vocab, "merges": merges},
    }
