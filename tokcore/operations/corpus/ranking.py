"""Several tokenizers' counts of one corpus, side by side: figures, a verdict and the drill-down."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from tokcore.counting.metrics import METRICS, Measurement, why_unranked
from tokcore.counting.prices import (
    GivenPrice,
    Price,
    check_prices,
    list_price_notes,
    price_of,
    window_of,
)
from tokcore.counting.results import Count, Failure
from tokcore.errors import TokcoreError
from tokcore.operations.corpus import verdict
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import counted, listed, visible

LISTED = 200  # characters or tokens, unless more are asked for


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """Counts of one corpus, side by side. Making another with other choices counts nothing."""

    results: Sequence[Count | Failure]
    parallel: str | None = None  # the reference group, if the groups say the same thing
    window: int | None = None  # without it, each model's own
    prices: Mapping[str, GivenPrice] = field(default_factory=dict)  # by name, over the list's
    volume: int | None = None  # documents a month
    only_groups: Sequence[str] = ()  # the groups that get rows; the totals are still of all
    parallel_groups: Collection[str] | None = None  # where only some of the groups are parallel

    columns = ("tokenizer", "group", *METRICS)

    def __post_init__(self) -> None:
        if len({tuple((g, t.size) for g, t in c.groups.items()) for c in self.counts}) > 1:
            raise TokcoreError("The text changed between tokenizers. Count them all again.")
        if self.parallel is not None:
            advice = "Group the text by language, and name one of the groups as the reference"
            self._check_group(self.parallel, advice)
        for name in self.only_groups:
            self._check_group(name, "Name one of the groups")
        if self.counts and self.parallel is not None and self.parallel not in self.line_counts:
            raise TokcoreError(
                f"{self.parallel!r} is not a translation of the other groups. Name one that is, "
                f"such as {next(iter(self.line_counts), '')!r}."
            )
        if self.window is not None and self.window < 1:
            raise TokcoreError(f"The context window is {self.window}. Give 1 token or more.")
        check_prices(self.prices, self.volume)

    def _check_group(self, name: str, advice: str) -> None:
        names = self.group_names
        if self.counts and name not in names:
            near = ", ".join(map(repr, get_close_matches(name, names, 5, 0.4) or names[:5]))
            raise TokcoreError(f"No group is named {name!r}. {advice}, such as {near}.")

    def __repr__(self) -> str:
        return f"<Ranking: {self.verdict}>"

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
    def shown_groups(self) -> list[str]:
        return [g for g in self.group_names if not self.only_groups or g in self.only_groups]

    @cached_property
    def totals(self) -> list[Row]:
        """A row for each tokenizer, whose group is None."""
        return self._compared(None)

    @cached_property
    def groups(self) -> list[Row]:
        """A row for each group and tokenizer."""
        return [row for group in self.shown_groups for row in self._compared(group)]

    @cached_property
    def best_first(self) -> list[Row]:
        """The totals in order of rank, with the unranked last."""
        return sorted(self.totals, key=lambda row: (row["rank"] is None, row["tokens"]))

    def rows(self) -> list[Row]:
        return [*self.totals, *self.groups]

    def to_dict(self) -> JsonObject:
        return {
            "verdict": self.verdict,
            "totals": self.totals,
            "groups": self.groups,
            "notes": self.saved_notes(),
            "length_histogram": self.length_histogram(),
        }

    @cached_property
    def verdict(self) -> str:
        """The best or cheapest tokenizer, by how much, where others win, and which are unranked."""
        sentences = verdict.winners([row for row in self.totals if row["rank"]])
        sentences += verdict.other_winners(self.totals, self.groups)
        if self.window is not None:
            sentences += map(verdict.fits, self.best_first[:1])
        for count in self.counts:
            if reason := why_unranked(count.total):
                sentences.append(f"{count.name} is unranked: it {reason}.")
            elif lossy := [name for name, totals in count.groups.items() if why_unranked(totals)]:
                some = listed(lossy, 3)
                sentences.append(f"{count.name} is unranked for {some}, for losing text.")
        sentences += [f"{failure.name} could not encode the text." for failure in self.failures]
        return " ".join(sentences)

    @cached_property
    def line_counts(self) -> dict[str, int]:
        """Each parallel group's documents, or its lines if the group is one document."""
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

    @property
    def notes(self) -> list[str]:
        return self.counting_notes

    @property
    def counting_notes(self) -> list[str]:
        notes = [failure.message for failure in self.failures]
        notes += [note for count in self.counts for note in count.notes]
        if self.parallel is not None and self.unequal_groups:
            others = [f"{name} ({lines:,})" for name, lines in self.unequal_groups.items()]
            notes.append(
                f"Line counts differ: {self.parallel} has "
                f"{counted(self.line_counts[self.parallel], 'line')}, unlike {listed(others, 3)}. "
                "Such groups are not parallel to it, so premium and Gini leave them out."
            )
        notes += list_price_notes((count.info for count in self.counts), self.prices)
        if self.volume is not None and all(row["cost"] is None for row in self.totals):
            notes.append("A month's cost needs a price. Give one for a million tokens.")
        if self.only_groups:
            shown = f"{len(self.shown_groups):,} of {counted(len(self.group_names), 'group')}"
            notes.append(f"The figures by group are for {shown}. The totals are of all.")
        return list(dict.fromkeys(notes))

    def worst_documents(self, tokenizer: str) -> list[Row]:
        return [document._asdict() for document in self.count(tokenizer).worst]

    def longest_documents(self, tokenizer: str) -> list[Row]:
        return [document._asdict() for document in self.count(tokenizer).longest]

    def lossy_documents(self, tokenizer: str) -> list[Row]:
        return [document._asdict() for document in self.count(tokenizer).lossy]

    def lost_characters(self, tokenizer: str, limit: int | None = LISTED) -> list[Row]:
        """Return the characters that are lost most often, or all of them with no `limit`."""
        count = self.count(tokenizer)
        return [
            {
                "character": visible(character),
                "code_point": f"U+{ord(character):04X}",
                "name": unicodedata.name(character, ""),
                "count": times,
                "share": times / count.total.lost,
            }
            for character, times in count.lost_characters[:limit]
        ]

    def frequent_tokens(self, tokenizer: str, limit: int | None = LISTED) -> list[Row]:
        """Return the most frequent tokens, or all that occur with no `limit`."""
        count = self.count(tokenizer)
        rows = (row for table in count.used_tokens for row in table[:limit].to_pylist())
        return [r | {"share": r["count"] / count.total.text_tokens} for r in islice(rows, limit)]

    def list_sizes(self, tokenizer: str) -> dict[str, int]:
        """Return how many entries each list of the drill-down would have if it were not cut."""
        count = self.count(tokenizer)
        return {
            "worst_documents": count.total.size.documents,
            "longest_documents": count.total.size.documents,
            "lossy_documents": count.lossy_documents,
            "lost_characters": len(count.lost_characters),
            "frequent_tokens": count.total.distinct_tokens,
        }

    def length_histogram(self) -> list[Row]:
        """Return rows of tokenizer, start, end (the first length past it) and documents."""
        return [
            {"tokenizer": count.name, **found._asdict()}
            for count in self.counts
            for found in count.total.lengths.histogram()
        ]

    def count(self, tokenizer: str) -> Count:
        """Return the count of the tokenizer with this name."""
        for count in self.counts:
            if count.name == tokenizer:
                return count
        names = ", ".join(count.name for count in self.counts)
        raise TokcoreError(f"{tokenizer} was not counted. Name one of: {names}.")

    def _compared(self, group: str | None) -> list[Row]:
        """Return each tokenizer's row for one group, or for the whole corpus."""
        found = [count.total if group is None else count.groups[group] for count in self.counts]
        rivals = sorted(totals.tokens for totals in found if not why_unranked(totals))
        rows: list[Row] = []
        for count, totals in zip(self.counts, found, strict=True):
            measurement = Measurement(
                count,
                group,
                totals,
                rivals,
                self._translations[count.name],
                self.parallel,
                *self._terms[count.name],
                self.volume,
            )
            figures = {name: metric.value(measurement) for name, metric in METRICS.items()}
            rows.append({"tokenizer": count.name, "group": group, **figures})
        return rows

    @cached_property
    def _terms(self) -> dict[str, tuple[int | None, Price | None]]:
        """Each tokenizer's window and price."""
        return {
            c.name: (window_of(c.info, self.window), price_of(c.info, self.prices.get(c.name)))
            for c in self.counts
        }

    @cached_property
    def _translations(self) -> dict[str, dict[str, int]]:
        """Each tokenizer's tokens in each of the groups that are really parallel."""
        groups = self.line_counts.keys() - self.unequal_groups if self.parallel is not None else ()
        return {c.name: {g: c.groups[g].text_tokens for g in groups} for c in self.counts}
