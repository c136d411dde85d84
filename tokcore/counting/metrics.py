"""Every figure of a corpus. A new one is a record in `METRICS`, and a row in docs/metrics.md."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from tokcore.counting.prices import Price
from tokcore.counting.results import Count, Size, Totals
from tokcore.table import (
    COUNT,
    LARGE_SHARE,
    MONEY,
    RATIO,
    SHARE,
    SMALL_SHARE,
    TEXT,
    Cell,
    Column,
    ratio,
)
from tokcore.text import percent
from tokcore.tokens import MAX_LOST_SHARE

DEFAULT_METRIC = "tokens_per_character"


@dataclass(frozen=True)
class Measurement:
    """All that one row's figures follow from: one tokenizer, on one group or on the corpus."""

    count: Count
    group: str | None  # None for the whole corpus
    totals: Totals
    rivals: Sequence[int]  # each ranked tokenizer's tokens on the same text, fewest first
    translations: Mapping[str, int]  # this tokenizer's tokens in each parallel group
    reference: str | None  # the one of those groups that premiums are over
    window: int | None
    price: Price | None
    volume: int | None  # documents a month

    @property
    def size(self) -> Size:
        return self.totals.size

    @property
    def tokens(self) -> int:
        """The tokens that ratios use, which are without added special ones."""
        return self.totals.text_tokens


@dataclass(frozen=True)
class Metric(Column):
    """One figure: its name, title, notation and meaning, and how it is worked out."""

    _: KW_ONLY
    value: Callable[[Measurement], Cell]
    # Where the page lists it. A size is the same for every tokenizer, and a record is exported.
    topic: Literal["size", "ranking", "lengths", "cost", "record"] = "ranking"
    headline: bool = False  # whether the short table of a terminal or a report has it


def why_unranked(totals: Totals) -> str | None:
    """Return why a tokenizer has no rank on this text, or None if it has one."""
    share = ratio(totals.lost, totals.size.non_whitespace) or 0
    return f"loses {percent(share)} of the characters" if share > MAX_LOST_SHARE else None


def _rank(m: Measurement) -> int | None:
    return None if why_unranked(m.totals) else bisect_left(m.rivals, m.totals.tokens) + 1


def _premium(m: Measurement) -> float | None:
    if m.reference is None or m.group not in m.translations:
        return None
    return ratio(m.tokens, m.translations[m.reference])


def _gini(m: Measurement) -> float | None:
    n = len(m.translations)
    if m.group is not None or n < 2:
        return None
    totals = sorted(m.translations.values())
    return ratio(sum((2 * i + 1 - n) * t for i, t in enumerate(totals)), n * sum(totals))


def _renyi_efficiency(m: Measurement) -> float | None:
    entropy = m.totals.entropy
    return None if entropy is None else ratio(entropy, math.log2(m.count.vocab_size))


def _fit_share(m: Measurement) -> float | None:
    if m.window is None:
        return None
    uncounted = 0 if m.totals.added_tokens else m.count.model_adds
    return m.totals.lengths.share_within(m.window - uncounted)


def _cost(m: Measurement) -> float | None:
    lengths = m.totals.lengths
    return m.price and m.price.cost(lengths.values, times=lengths.documents).input


def _monthly_cost(m: Measurement) -> float | None:
    if m.volume is None or (cost := _cost(m)) is None:
        return None
    return ratio(cost * m.volume, m.count.total.size.documents)


def _percentile(share: int, title: str) -> Metric:
    return Metric(
        f"length_p{share}",
        title,
        COUNT,
        f"The least length in tokens that {share}% of the documents do not pass.",
        value=lambda m: m.totals.lengths.percentile(share),
        topic="lengths",
    )


_RECORDS = (
    Metric(
        "documents",
        "Documents",
        COUNT,
        "Files, paragraphs, lines or rows, as the input was read.",
        value=lambda m: m.size.documents,
        topic="size",
    ),
    Metric(
        "tokens",
        "Tokens",
        COUNT,
        "The number of ids, with added special tokens if they were asked for.",
        value=lambda m: m.totals.tokens,
        headline=True,
    ),
    Metric(
        "characters",
        "Characters",
        COUNT,
        "Unicode code points, whitespace included, before any normalisation.",
        value=lambda m: m.size.characters,
        topic="size",
    ),
    Metric(
        "bytes",
        "Bytes",
        COUNT,
        "The size of the text as UTF-8.",
        value=lambda m: m.size.bytes,
        topic="size",
    ),
    Metric(
        "words",
        "Words",
        COUNT,
        "Runs between whitespace. ICU splits scripts that are written without spaces.",
        value=lambda m: m.size.words,
        topic="size",
    ),
    Metric(
        "tokens_per_character",
        "Tokens per character",
        RATIO,
        "Tokens / characters. Lower is better.",
        value=lambda m: ratio(m.tokens, m.size.characters),
        headline=True,
    ),
    Metric(
        "characters_per_token",
        "Characters per token",
        RATIO,
        "Characters / tokens. Higher is better.",
        value=lambda m: ratio(m.size.characters, m.tokens),
    ),
    Metric(
        "bytes_per_token",
        "Bytes per token",
        RATIO,
        "UTF-8 bytes / tokens. Higher is better.",
        value=lambda m: ratio(m.size.bytes, m.tokens),
    ),
    Metric(
        "fertility",
        "Fertility",
        RATIO,
        "Tokens / words, with words encoded in context. Lower is better.",
        value=lambda m: ratio(m.tokens, m.size.words),
        headline=True,
    ),
    Metric(
        "lost_characters",
        "Lost characters",
        COUNT,
        "Non-whitespace characters that became the unknown token or vanished.",
        value=lambda m: m.totals.lost,
    ),
    Metric(
        "lost_share",
        "Text lost",
        SMALL_SHARE,
        "Lost characters / non-whitespace characters. Rewriting is not loss.",
        value=lambda m: ratio(m.totals.lost, m.size.non_whitespace),
        headline=True,
    ),
    Metric(
        "rank",
        "Rank",
        COUNT,
        "By tokens, fewest first. Equal counts share a rank, and above 1% lost there is none.",
        value=_rank,
    ),
    Metric(
        "unranked",
        "Unranked",
        TEXT,
        "Why the tokenizer has no rank.",
        value=lambda m: why_unranked(m.totals),
    ),
    Metric(
        "byte_token_share",
        "Byte tokens",
        SHARE,
        "Tokens that are a fallback byte or hold part of a character / tokens. Lower is better.",
        value=lambda m: ratio(m.totals.byte_tokens, m.tokens),
    ),
    Metric(
        "premium",
        "Premium",
        RATIO,
        "Tokens in this group / tokens in the reference group, for parallel text.",
        value=_premium,
    ),
    Metric(
        "gini",
        "Gini",
        RATIO,
        "Inequality of the parallel groups' token totals: 0 if all cost the same.",
        value=_gini,
        headline=True,
    ),
    Metric(
        "renyi_efficiency",
        "Rényi efficiency",
        RATIO,
        "Entropy of order 2.5 of the token counts / log₂(vocabulary size). Higher is better.",
        value=_renyi_efficiency,
    ),
    Metric(
        "utilisation",
        "Utilisation",
        SHARE,
        "Distinct ids used / vocabulary size. It grows with the size of the corpus.",
        value=lambda m: ratio(m.totals.distinct_tokens, m.count.vocab_size),
    ),
    _percentile(50, "Median length"),
    _percentile(90, "90th percentile"),
    _percentile(99, "99th percentile"),
    Metric(
        "length_max",
        "Longest",
        COUNT,
        "Tokens in the longest document.",
        value=lambda m: m.totals.lengths.percentile(100),
        topic="lengths",
    ),
    Metric(
        "context_window",
        "Window",
        COUNT,
        "The context window in tokens: the one that was given, or else the model's.",
        value=lambda m: m.window,
        topic="lengths",
        headline=True,
    ),
    Metric(
        "fit_share",
        "Fit singly",
        LARGE_SHARE,
        "Documents that fit the window, with the special tokens that the model adds / documents.",
        value=_fit_share,
        topic="lengths",
        headline=True,
    ),
    Metric(
        "window_share",
        "Total / window",
        SHARE,
        "The tokens of all documents, as one input / the window. Above 100%, they do not fit.",
        value=lambda m: m.window and (m.tokens + m.count.model_adds) / m.window,
        topic="lengths",
        headline=True,
    ),
    Metric(
        "price",
        "Per million",
        MONEY,
        "Of a million input tokens: the one that was given, or else the model's list price.",
        value=lambda m: m.price and m.price.input,
        topic="cost",
    ),
    Metric(
        "cost",
        "Cost",
        MONEY,
        "Tokens × the price of a million input tokens / 1,000,000.",
        value=_cost,
        topic="cost",
        headline=True,
    ),
    Metric(
        "monthly_cost",
        "A month",
        MONEY,
        "Cost × the documents a month / the documents in the corpus.",
        value=_monthly_cost,
        topic="cost",
        headline=True,
    ),
    Metric(
        "engine",
        "Engine",
        TEXT,
        "What computed the ids. They equal the reference library's on every engine.",
        value=lambda m: m.count.engine,
        topic="record",
    ),
)
METRICS = {metric.name: metric for metric in _RECORDS}
# Those that a chart, or a table by group, can show.
NUMERIC_METRICS = {metric.name: metric for metric in _RECORDS if metric.notation is not TEXT}
