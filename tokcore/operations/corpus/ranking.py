"""Every figure, worked out from counts. docs/metrics.md has the definitions."""

import math
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from tokcore.counting.results import Count, Failure, Totals
from tokcore.errors import TokcoreError
from tokcore.table import Cell, Row, Table, ratio
from tokcore.text import counted, percent, visible
from tokcore.tokens import MAX_LOST_SHARE

DEFINITIONS = {
    "documents": "Files, paragraphs, lines or rows, as the input was read.",
    "tokens": "The number of ids, with added special tokens if they were asked for.",
    "characters": "Unicode code points.",
    "bytes": "The text's size as UTF-8.",
    "words": "Whitespace-separated runs. ICU splits scripts that are written without spaces.",
    "tokens_per_character": "Tokens / characters. Lower is better.",
    "characters_per_token": "Characters / tokens. Higher is better.",
    "bytes_per_token": "UTF-8 bytes / tokens. Higher is better.",
    "fertility": "Tokens / words, with words encoded in context. Lower is better.",
    "lost_characters": "Non-whitespace characters that became the unknown token or vanished.",
    "lost_share": "Lost characters / non-whitespace characters. Rewriting is not loss.",
    "rank": "By tokens, fewest first. A tokenizer that loses over 1% of the text has none.",
    "unranked": "Why the tokenizer has no rank.",
    "byte_token_share": "Tokens that are a fallback byte or hold part of a character / tokens.",
    "premium": "Tokens in this group / tokens in the reference group, for parallel text.",
    "gini": "Inequality of the parallel groups' token totals: 0 if all cost the same.",
    "renyi_efficiency": "Entropy of order 2.5 of the token counts / log2(vocabulary size).",
    "utilisation": "Distinct ids used / vocabulary size. It grows with the size of the corpus.",
    "length_p50": "Half of the documents have at most this many tokens.",
    "length_p90": "90% of the documents have at most this many tokens.",
    "length_p99": "99% of the documents have at most this many tokens.",
    "length_max": "Tokens in the longest document.",
    "fit_share": "The share of documents that fit the context window.",
    "cost": "Tokens × the price of a million tokens / 1,000,000.",
    "engine": "What computed the ids. They equal the reference library's on every engine.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Report(Table):
    """Counts of one corpus, side by side. Making another with other choices counts nothing."""

    results: Sequence[Count | Failure]
    parallel: str | None = None  # the reference group, if the groups say the same thing
    window: int | None = None
    prices: Mapping[str, float] = field(default_factory=dict)  # of a million tokens, by name
    parallel_groups: Collection[str] | None = None  # where only some of the groups are parallel

    columns = ("tokenizer", "group", *DEFINITIONS)

    def __post_init__(self) -> None:
        if len({tuple((g, t.size) for g, t in c.groups.items()) for c in self.counts}) > 1:
            raise TokcoreError("The text changed between tokenizers. Count them all again.")
        names = self.group_names
        if self.counts and self.parallel is not None and self.parallel not in names:
            near = get_close_matches(self.parallel, names, 5, 0.4) or names[:5]
            raise TokcoreError(
                f"No group is named {self.parallel!r}. Group the text by language, and name one "
                f"of the groups as the reference, such as {', '.join(map(repr, near))}."
            )
        if self.counts and self.parallel is not None and self.parallel not in self.line_counts:
            raise TokcoreError(
                f"{self.parallel!r} is not a translation of the other groups. Name one that is, "
                f"such as {next(iter(self.line_counts), '')!r}."
            )
        if self.window is not None and self.window < 1:
            raise TokcoreError(f"The context window is {self.window}. Give 1 token or more.")
        for name, price in self.prices.items():
            if not 0 <= price < math.inf:
                raise TokcoreError(f"The price for {name} is {price}. Give a number from 0 up.")

    def __repr__(self) -> str:
        return f"<Report: {self.verdict}>"

    @cached_property
    def counts(self) -> list[Count]:
        return [result for result in self.results if isinstance(result, Count)]

    @cached_property
    def failures(self) -> list[Failure]:
        return [result for result in self.results if isinstance(result, Failure)]

    @cached_property
    def group_names(self) -> list[str]:
        return list(self.counts[0].groups) if self.counts else []

    @cached_property
    def totals(self) -> list[Row]:
        """A row for each tokenizer, whose group is None."""
        return self._compared(None)

    @cached_property
    def groups(self) -> list[Row]:
        """A row for each group and tokenizer."""
        return [row for group in self.group_names for row in self._compared(group)]

    def rows(self) -> list[Row]:
        return [*self.totals, *self.groups]

    @cached_property
    def verdict(self) -> str:
        """The best tokenizer, by how much, and which are unranked."""
        ranked = sorted(
            (c for c in self.counts if not _unranked(c.total)), key=lambda c: c.total.tokens
        )
        sentences = [_winner(ranked)] if ranked else ["No tokenizer is ranked."]
        for count in self.counts:
            if reason := _unranked(count.total):
                sentences.append(f"{count.name} is unranked: it {reason}.")
            elif lossy := [name for name, totals in count.groups.items() if _unranked(totals)]:
                sentences.append(f"{count.name} is unranked for {_some(lossy)}, for losing text.")
        sentences += [f"{failure.name} could not encode the text." for failure in self.failures]
        return " ".join(sentences)

    @cached_property
    def line_counts(self) -> dict[str, int]:
        """Each parallel group's documents; or its lines, where the group is one document."""
        groups = self.counts[0].groups if self.counts else {}
        return {
            name: totals.size.lines if totals.size.documents == 1 else totals.size.documents
            for name, totals in groups.items()
            if self.parallel_groups is None or name in self.parallel_groups
        }

    @cached_property
    def unequal_groups(self) -> dict[str, int]:
        """The groups whose line count is not the reference group's, so cannot be parallel."""
        if self.parallel is None:
            return {}
        lines = self.line_counts
        return {name: count for name, count in lines.items() if count != lines[self.parallel]}

    @cached_property
    def notes(self) -> list[str]:
        notes = [failure.message for failure in self.failures]
        notes += [note for count in self.counts for note in count.notes]
        if self.parallel is not None and self.unequal_groups:
            others = [f"{name} ({lines:,})" for name, lines in self.unequal_groups.items()]
            notes.append(
                f"Line counts differ: {self.parallel} has "
                f"{counted(self.line_counts[self.parallel], 'line')}, unlike {_some(others)}. "
                "Such groups are not parallel to it, so premium and Gini leave them out."
            )
        return list(dict.fromkeys(notes))

    def worst_documents(self, tokenizer: str) -> list[Row]:
        return [document._asdict() for document in self.count(tokenizer).worst]

    def lossy_documents(self, tokenizer: str) -> list[Row]:
        return [document._asdict() for document in self.count(tokenizer).lossy]

    def lost_characters(self, tokenizer: str) -> list[Row]:
        count = self.count(tokenizer)
        return [
            {
                "character": visible(character),
                "code_point": f"U+{ord(character):04X}",
                "name": unicodedata.name(character, ""),
                "count": times,
                "share": times / count.total.lost,
            }
            for character, times in count.lost_characters
        ]

    def frequent_tokens(self, tokenizer: str) -> list[Row]:
        count = self.count(tokenizer)
        return [
            {
                "id": token.id,
                "text": token.text,
                "piece": token.piece,
                "kind": token.kind,
                "count": times,
                "share": times / count.total.text_tokens,
            }
            for token, times in count.frequent_tokens
        ]

    def length_histogram(self) -> list[Row]:
        """Rows of tokenizer, start, end (exclusive) and documents."""
        return [
            {"tokenizer": count.name, **found._asdict()}
            for count in self.counts
            for found in count.total.lengths.histogram()
        ]

    def count(self, tokenizer: str) -> Count:
        for count in self.counts:
            if count.name == tokenizer:
                return count
        names = ", ".join(count.name for count in self.counts)
        raise TokcoreError(f"{tokenizer} was not counted. Name one of: {names}.")

    def _compared(self, group: str | None) -> list[Row]:
        found = [count.total if group is None else count.groups[group] for count in self.counts]
        ranked = sorted(totals.tokens for totals in found if not _unranked(totals))
        return [
            self._row(count, group, totals, bisect_left(ranked, totals.tokens) + 1)
            for count, totals in zip(self.counts, found, strict=True)
        ]

    def _row(self, count: Count, group: str | None, totals: Totals, rank: int) -> dict[str, Cell]:
        size, tokens, lengths = totals.size, totals.text_tokens, totals.lengths
        reason, price = _unranked(totals), self.prices.get(count.name)
        capacity = math.log2(count.vocab_size)
        return {
            "tokenizer": count.name,
            "group": group,
            "documents": size.documents,
            "tokens": totals.tokens,
            "characters": size.characters,
            "bytes": size.bytes,
            "words": size.words,
            "tokens_per_character": ratio(tokens, size.characters),
            "characters_per_token": ratio(size.characters, tokens),
            "bytes_per_token": ratio(size.bytes, tokens),
            "fertility": ratio(tokens, size.words),
            "lost_characters": totals.lost,
            "lost_share": ratio(totals.lost, size.non_whitespace),
            "rank": None if reason else rank,
            "unranked": reason,
            "byte_token_share": ratio(totals.byte_tokens, tokens),
            "premium": self._premium(count, group),
            "gini": self._gini(count) if group is None else None,
            "renyi_efficiency": None if totals.entropy is None else ratio(totals.entropy, capacity),
            "utilisation": ratio(totals.distinct_tokens, count.vocab_size),
            "length_p50": lengths.percentile(50),
            "length_p90": lengths.percentile(90),
            "length_p99": lengths.percentile(99),
            "length_max": lengths.percentile(100),
            "fit_share": None if self.window is None else lengths.share_within(self.window),
            "cost": None if price is None else totals.tokens * price / 1_000_000,
            "engine": count.engine,
        }

    @cached_property
    def _parallel(self) -> set[str]:
        return self.line_counts.keys() - self.unequal_groups.keys()

    def _premium(self, count: Count, group: str | None) -> float | None:
        if self.parallel is None or group is None or group not in self._parallel:
            return None
        return ratio(count.groups[group].text_tokens, count.groups[self.parallel].text_tokens)

    def _gini(self, count: Count) -> float | None:
        totals = sorted(count.groups[group].text_tokens for group in self._parallel)
        n = len(totals)
        if self.parallel is None or n < 2:
            return None
        return ratio(sum((2 * i + 1 - n) * t for i, t in enumerate(totals)), n * sum(totals))


def _unranked(totals: Totals) -> str | None:
    share = ratio(totals.lost, totals.size.non_whitespace) or 0
    return f"loses {percent(share)} of the characters" if share > MAX_LOST_SHARE else None


def _winner(ranked: list[Count]) -> str:
    fewest = ranked[0].total.tokens
    best = [count.name for count in ranked if count.total.tokens == fewest]
    tokens = counted(fewest, "token")
    if len(ranked) == 1:
        return f"{best[0]} needs {tokens}."
    lead = f"{best[0]} is best" if len(best) == 1 else f"{_some(best, len(best))} tie"
    rest = ranked[len(best) :]
    margins = [
        f"{percent(1 - fewest / other.total.tokens)} fewer than {other.name}"
        for other in (rest if len(rest) < 3 else [rest[0], rest[-1]])
    ]
    return f"{lead}, with {tokens}{': ' * bool(margins)}{' and '.join(margins)}."


def _some(names: list[str], most: int = 3) -> str:
    shown = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
