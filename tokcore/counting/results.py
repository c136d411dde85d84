"""What counting keeps: totals from which every figure follows, and no tokenizer or corpus."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcore.backends.info import Info
from tokcore.counting.spool import Spool

Integers = NDArray[np.int64]


class Size(NamedTuple):
    """How much text there is, whichever tokenizer reads it."""

    documents: int
    lines: int  # that are not empty
    characters: int
    bytes: int
    words: int
    non_whitespace: int


class Document(NamedTuple):
    """One to look at. If it is long, `text` is only a stretch of it and `whole` is false."""

    file: str
    line: int  # 0 for a whole file
    group: str
    characters: int
    tokens: int  # without added special tokens
    tokens_per_character: float
    lost: int
    lost_share: float | None
    text: str
    whole: bool


class Bin(NamedTuple):
    start: int
    end: int  # the first length that is past it
    documents: int


@dataclass(frozen=True, eq=False)
class Lengths:
    """How many documents have each length in tokens, added special tokens included.

    It is exact and still small: n tokens make fewer than sqrt(2n) + 1 different lengths.
    """

    values: Integers  # rising
    documents: Integers

    def percentile(self, percent: float) -> int | None:
        """The least length that this share of the documents do not pass (nearest rank)."""
        if not len(self.values):
            return None
        reached = self.documents.cumsum()
        return int(self.values[(reached * 100).searchsorted(reached[-1] * percent)])

    def share_within(self, window: int) -> float | None:
        total = int(self.documents.sum())
        return int(self.documents[self.values <= window].sum()) / total if total else None

    def histogram(self, per_doubling: int = 4) -> list[Bin]:
        """Bins that widen with length, and are the same for every tokenizer."""
        steps = np.arange(48 * per_doubling) / per_doubling
        edges = np.unique(np.append(0, np.ceil(2.0**steps))).astype(np.int64)
        totals = np.bincount(edges.searchsorted(self.values, "right") - 1, self.documents)
        first = int(np.argmax(totals > 0)) if len(totals) else 0
        return [
            Bin(int(edges[i]), int(edges[i + 1]), int(totals[i])) for i in range(first, len(totals))
        ]


@dataclass(frozen=True, eq=False)
class Totals:
    """One tokenizer on one group, or on the whole corpus."""

    size: Size
    text_tokens: int  # what ratios use
    added_tokens: int  # BOS, EOS and the like
    lost: int
    byte_tokens: int
    distinct_tokens: int
    entropy: float | None  # Rényi's, in bits
    lengths: Lengths

    @property
    def tokens(self) -> int:
        return self.text_tokens + self.added_tokens


@dataclass(frozen=True, eq=False, repr=False)
class Count:
    """One tokenizer on one corpus. Counts of the same corpus go together in a `Ranking`."""

    info: Info
    vocab_size: int
    model_adds: int  # the special tokens around each text that the model gets, counted or not
    engine: str
    total: Totals
    groups: dict[str, Totals]  # in the order in which they first appear
    # These three hold only the first few documents.
    worst: list[Document]  # most tokens per character first
    longest: list[Document]
    lossy: list[Document]  # most lost characters first
    lossy_documents: int  # how many there are in all
    lost_characters: list[tuple[str, int]]  # most often lost first
    used_tokens: Spool  # id, text, piece, kind and count, the most frequent first
    rows: Spool | None  # each document's file, line, group, tokens and lost_characters, if kept
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.info.name

    def __repr__(self) -> str:
        return f"<Count {self.name!r}: {self.total.tokens:,} tokens>"


class Failure(NamedTuple):
    """A tokenizer that could not encode the corpus. The others' counts stand."""

    name: str
    message: str


class Progress(NamedTuple):
    """How far counting is. Both figures start again if some tokenizers need another pass."""

    documents: int
    bytes: int  # of text, as UTF-8
    passes: int = 1
