"""A corpus of conversations, counted through each tokenizer's chat format, and priced."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from tokcore.counting.prices import GivenPrice, list_price_notes, price_of
from tokcore.counting.results import Failure
from tokcore.errors import TokcoreError
from tokcore.operations.chat.totals import CONVERSATION_COLUMNS, ChatCounts
from tokcore.operations.corpus.run import CorpusRun, Setting
from tokcore.operations.corpus.verdict import winners
from tokcore.result import JsonObject, Result
from tokcore.table import MONEY, TEXT, Column, Row, ratio
from tokcore.text import counted, listed
from tokcore.version import VERSION

_LOSSES = ("failed", "dropped-input", "damaged-text")  # which would make a count look good
_COSTS = (
    Column("input_cost", "Input cost", MONEY, "Input tokens × their price."),
    Column("output_cost", "Output cost", MONEY, "Output tokens × their price."),
    Column("cost", "Cost", MONEY, "The two together."),
    Column("monthly_cost", "A month", MONEY, "Cost × the requests a month / those counted."),
)
COLUMNS = {
    "group": Column("group", "Group", TEXT),
    **CONVERSATION_COLUMNS,
    **{column.name: column for column in _COSTS},
}

ROW_COLUMNS = {
    **{"file": str, "line": int, "side": str, "group": str, "tokenizer": str},
    **{"tokens": int, "input_tokens": int, "output_tokens": int, "trained": int, "codes": list},
}


@dataclass(frozen=True, repr=False)
class ConversationStats(Result):
    """A row for each tokenizer: lengths, the share trained on, costs, and each warning's count."""

    results: Sequence[ChatCounts | Failure]
    run: CorpusRun
    window: int | None = None  # as it was given
    prices: Mapping[str, GivenPrice] = field(default_factory=dict)
    volume: int | None = None  # requests a month

    columns = tuple(COLUMNS)[1:]
    # The columns that a table of groups shows.
    by_group = (
        "tokenizer",
        "conversations",
        "input_tokens",
        "output_tokens",
        "cost",
        "monthly_cost",
    )

    def __post_init__(self) -> None:
        if not any(len(counts.lengths) for counts in self.counts):
            causes = [failure.message for failure in self.failures]
            causes += [counts.findings[0].message for counts in self.counts[:1]]
            raise TokcoreError(f"No conversation could be counted. {' '.join(causes)}")

    def __repr__(self) -> str:
        return f"<ConversationStats of {counted(self.run.reading.documents, 'conversation')}>"

    @property
    def counts(self) -> list[ChatCounts]:
        return [result for result in self.results if isinstance(result, ChatCounts)]

    @property
    def failures(self) -> list[Failure]:
        return [result for result in self.results if isinstance(result, Failure)]

    @property
    def price_notes(self) -> list[str]:
        notes = list_price_notes((counts.info for counts in self.counts), self.prices)
        if any(row["cost"] is not None and not row["output_tokens"] for row in self.rows()):
            notes.append("These requests have no answers, so the cost is that of input alone.")
        return notes

    @property
    def notes(self) -> list[str]:
        return [
            *self.run.reading.notes(),
            *(note for counts in self.counts for note in counts.notes),
            *self.price_notes,
            *(failure.message for failure in self.failures),
        ]

    @cached_property
    def verdict(self) -> str:
        """Who is cheapest, and who needs the fewest tokens, of those that count the most whole."""
        rows = self.rows()
        faults = [sum(int(row[name] or 0) for name in _LOSSES) for row in rows]
        ranked = [row for row, count in zip(rows, faults, strict=True) if count == min(faults)]
        others = [str(row["tokenizer"]) for row in rows if row not in ranked]
        unranked = (
            [f"Not ranked, for refusing or losing input: {listed(others)}."] if others else []
        )
        return " ".join([*winners(ranked), *unranked])

    def rows(self) -> list[Row]:
        return [self._priced(counts, None) for counts in self.counts]

    def group_rows(self) -> list[Row]:
        """Return a row for each group and tokenizer, or none if all is one group."""
        groups = list(self.counts[0].groups)
        return [
            {"group": group, **self._priced(counts, group)}
            for group in (groups if len(groups) > 1 or self.run.options.group_by else ())
            for counts in self.counts
        ]

    def example_rows(self) -> Iterator[pa.Table]:
        """Yield `ROW_COLUMNS` for each conversation and tokenizer, some thousands at a time."""
        return (table for counts in self.counts for table in counts.tables())

    def _priced(self, counts: ChatCounts, group: str | None) -> Row:
        costs: Sequence[float | None] = [None] * len(_COSTS)
        if price := price_of(counts.info, self.prices.get(counts.info.name)):
            examples = counts.of_group(group)
            cost = price.cost(*(examples[side].astype("int64") for side in ("input", "output")))
            monthly = self.volume and ratio(sum(cost) * self.volume, len(counts.lengths))
            costs = [*cost, sum(cost), monthly]
        return {**counts.totals(group), **{c.name: v for c, v in zip(_COSTS, costs, strict=True)}}

    @property
    def settings(self) -> dict[str, Setting]:
        return {
            **self.run.settings(),
            "context_window": self.window,
            "prices": {n: list(p) if isinstance(p, tuple) else p for n, p in self.prices.items()},
            "volume": self.volume,
        }

    @property
    def command(self) -> str:
        """The command line that repeats this run, once any template has been saved as a file."""
        names = [r.name if isinstance(r, Failure) else r.info.name for r in self.results]
        template = self.counts[0].settings.template and "YOUR_TEMPLATE"
        return self.run.command(names, {**self.settings, "template": template})

    def to_dict(self) -> JsonObject:
        infos = [counts.info for counts in self.counts]
        return {
            "verdict": self.verdict,
            "totals": self.rows(),
            "groups": self.group_rows(),
            "notes": self.saved_notes(),
            "settings": {**self.settings, "template": self.counts[0].settings.template},
            "tokenizers": [
                {"tokenizer": i.name, "origin": i.origin, "revision": i.revision} for i in infos
            ],
            "command": self.command,
            "tokcore_version": VERSION,
        }
