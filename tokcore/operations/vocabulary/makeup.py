"""What vocabularies are made of, and how much of it they share."""

from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.vocabulary.index import Index, index
from tokcore.result import Table
from tokcore.table import Row


@dataclass(frozen=True)
class Makeup(Table):
    """Counts of each tokenizer's tokens by `value`: a script, a kind or a length in characters."""

    by: str
    counts: list[Row] = field(repr=False)

    columns = ("tokenizer", "value", "tokens", "share")

    def rows(self) -> list[Row]:
        return self.counts


@dataclass(frozen=True)
class Overlap(Table):
    """A row for each ordered pair. Tokens with the same bytes count once; `share` is of `a`'s."""

    names: list[str]
    pairs: list[Row] = field(repr=False)

    columns = ("a", "b", "shared", "share", "only_a", "shared_spellings")

    def rows(self) -> list[Row]:
        return self.pairs


def makeup(tokenizers: Tokenizers, by: Literal["script", "kind", "length"] = "script") -> Makeup:
    """Return how many tokens each tokenizer has of each script, kind or length."""
    if by not in ("script", "kind", "length"):
        raise TokcoreError(f"Tokens cannot be counted by {by!r}. Choose script, kind or length.")
    rows: list[Row] = []
    for tokenizer in as_tokenizers(tokenizers):
        column = index(tokenizer)[by]
        counts = [(item["values"], item["counts"]) for item in column.value_counts().to_pylist()]
        counts.sort(key=lambda item: item[0] if by == "length" else -item[1])
        rows += [
            {"tokenizer": tokenizer.name, "value": value, "tokens": n, "share": n / len(column)}
            for value, n in counts
        ]
    return Makeup(by, rows)


def overlap(tokenizers: Tokenizers) -> Overlap:
    """Return how many tokens each pair shares by bytes, and how many by raw spelling."""
    chosen = as_tokenizers(tokenizers)
    if len(chosen) < 2:
        raise TokcoreError("Overlap needs at least two tokenizers. Add another.")
    indexes = list(map(index, chosen))
    shared, spelled = _in_common(indexes, "bytes"), _in_common(indexes, "piece")
    pa.default_memory_pool().release_unused()  # the hash tables
    return Overlap(
        [tokenizer.name for tokenizer in chosen],
        [
            {
                "a": chosen[a].name,
                "b": chosen[b].name,
                "shared": shared[a, b],
                "share": shared[a, b] / shared[a, a],
                "only_a": shared[a, a] - shared[a, b],
                "shared_spellings": spelled[a, b],
            }
            for a, b in permutations(range(len(chosen)), 2)
        ],
    )


def _in_common(indexes: list[Index], column: str) -> dict[tuple[int, int], int]:
    """Return how many distinct values each pair has in common, and each with itself."""
    values = [tokens.distinct(column) for tokens in indexes]
    counts = {(n, n): len(own) for n, own in enumerate(values)}
    for a, b in combinations(range(len(values)), 2):
        fewer, more = sorted((values[a], values[b]), key=len)
        counts[a, b] = counts[b, a] = pc.is_in(more, value_set=fewer).true_count
    return counts
