"""The result of `tokcore.stats`: the figures, what was read, and how to repeat it."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tokcore.counting.metrics import DEFAULT_METRIC, METRICS, NUMERIC_METRICS, Metric
from tokcore.counting.prices import GivenPrice
from tokcore.counting.results import Count, Failure
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.export import Grid, WrittenReport
from tokcore.operations.corpus.ranking import LISTED, Ranking
from tokcore.operations.corpus.run import CorpusRun, Setting
from tokcore.reading.sources import SAMPLE_REFERENCE, sample_groups
from tokcore.result import JsonObject, as_json
from tokcore.table import Row, dataframe, to_csv
from tokcore.version import VERSION

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

ROW_COLUMNS = {
    **{"file": str, "line": int, "group": str},
    **{"tokenizer": str, "tokens": int, "lost_characters": int},
}
_UNRANKED = "* Unranked, for losing over 1% of the group's characters; the share is in brackets."


@dataclass(frozen=True, eq=False, repr=False)
class Stats(Ranking):
    """A ranking, with what was read and how to repeat the run."""

    run: CorpusRun = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Stats: {self.verdict}>"

    def _repr_html_(self) -> str:
        grid = self._totals_grid()
        table = dataframe(grid[0], [dict(zip(grid[0], row, strict=True)) for row in grid[1:]])
        verdict, *notes = map(html.escape, [self.verdict, *self.notes])
        return "<br>".join([verdict, table.to_html(index=False), *notes])

    @property
    def names(self) -> list[str]:
        return [result.name for result in self.results]

    @property
    def notes(self) -> list[str]:
        return [*self.run.reading.notes(), *self.counting_notes]

    @property
    def settings(self) -> dict[str, Setting]:
        return {
            **self.run.settings(),
            "parallel": self.parallel,
            "context_window": self.window,
            "prices": {n: list(p) if isinstance(p, tuple) else p for n, p in self.prices.items()},
            "volume": self.volume,
            "only_groups": list(self.only_groups),
        }

    @property
    def command(self) -> str:
        """The command line that repeats this run."""
        return self.run.command(self.names, self.settings)

    @property
    def revisions(self) -> list[Row]:
        return [
            {
                "tokenizer": count.name,
                "origin": count.info.origin,
                "revision": count.info.revision,
                "engine": count.engine,
            }
            for count in self.counts
        ]

    def details(self, tokenizer: str, limit: int | None = LISTED) -> dict[str, list[Row]]:
        """Return the lists of one tokenizer's drill-down, by name, each cut at `limit`."""
        return {
            "worst_documents": self.worst_documents(tokenizer)[:limit],
            "longest_documents": self.longest_documents(tokenizer)[:limit],
            "lossy_documents": self.lossy_documents(tokenizer)[:limit],
            "lost_characters": self.lost_characters(tokenizer, limit),
            "frequent_tokens": self.frequent_tokens(tokenizer, limit),
        }

    def document_rows(self) -> Iterator[pa.Table]:
        """Yield the rows that counting was asked to keep, one tokenizer's after another's."""
        for count in self.counts:
            for table in count.rows or ():
                yield table.append_column("tokenizer", pa.repeat(count.name, len(table)))

    def to_csv(self) -> str:
        """Return one rectangle, in which each row carries its revision and the command."""
        revisions = {count.name: count.info.revision for count in self.counts}
        shared = {"tokcore_version": VERSION, "command": self.command}
        rows = [
            {**row, "revision": revisions[str(row["tokenizer"])], **shared} for row in self.rows()
        ]
        return to_csv([*self.columns, "revision", *shared], rows)

    def to_dict(self, details: bool = False, limit: int | None = LISTED) -> JsonObject:
        """Return the figures and how they came about. `details` adds the corpus's worst parts."""
        reading = self.run.reading
        skipped = [
            {"what": noun, "reason": reason, "count": found.count, "examples": found.places}
            | ({"bytes": found.size} if found.size else {})
            for (noun, reason), found in reading.skipped.items()
        ]
        record = {
            **super().to_dict(),
            "input": {
                "source": self.run.source,
                "paths": list(self.run.paths),
                "size": self.run.size,
                "files": reading.files,
                "documents": reading.documents,
                "encodings": dict(reading.encodings),
                "skipped": skipped,
            },
            "settings": self.settings,
            "tokenizers": self.revisions,
            "tokcore_version": VERSION,
            "command": self.command,
        }
        if details:
            names = [count.name for count in self.counts]
            record["details"] = {name: self.details(name, limit) for name in names}
            record["list_sizes"] = {name: self.list_sizes(name) for name in names}
        return record

    def to_json(self, details: bool = False) -> str:
        return as_json(self.to_dict(details))

    def to_markdown(self, metric: str = DEFAULT_METRIC) -> str:
        """Return a report with the totals, and `metric` by group."""
        return self._report(metric).markdown()

    def to_latex(self, metric: str = DEFAULT_METRIC) -> str:
        """Return the same tables as `to_markdown`. They need booktabs and longtable."""
        return self._report(metric).latex()

    def _report(self, metric: str) -> WrittenReport:
        provenance = [
            "{tokenizer}: revision {revision} of {origin}, {engine} engine".format_map(row)
            for row in self.revisions
        ]
        tables = self.tables(metric)
        return WrittenReport(self.verdict, tables, self.saved_notes(), provenance, self.command)

    def shows_groups(self, metric: str) -> bool:
        """Return whether a view by group adds to the totals, which rank by the default metric."""
        return len(self.group_names) > 1 or metric != DEFAULT_METRIC

    def tables(self, metric: str) -> list[tuple[str, Grid]]:
        """Return the tables for people to read, each with its caption."""
        found = [("Totals.", self._totals_grid())]
        if not self.shows_groups(metric):
            return found
        footnote = f" {_UNRANKED}" if any(row["rank"] is None for row in self.groups) else ""
        titles = {metric: _metric(metric).title}
        if self.parallel is not None:
            titles["premium"] = f"Premium over {self.parallel}"
        for name, title in titles.items():
            found.append((f"{title}, by group.{footnote}", self._groups_grid(METRICS[name])))
        return found

    def _totals_grid(self) -> Grid:
        filled = {name for row in self.totals for name, value in row.items() if value is not None}
        filled.add("lost_share")  # no figure stands without it
        shown = [METRICS["rank"], *(m for m in METRICS.values() if m.headline and m.name in filled)]
        rows = (
            [str(row["tokenizer"]), *(metric.written(row[metric.name]) for metric in shown)]
            for row in self.best_first
        )
        return [["Tokenizer", *(metric.title for metric in shown)], *rows]

    def _groups_grid(self, metric: Metric) -> Grid:
        """Return a column for each tokenizer. An unranked figure comes with the loss behind it."""
        names = [str(row["tokenizer"]) for row in self.best_first]
        cells = {}
        for row in self.groups:
            cell = metric.written(row[metric.name])
            if row["rank"] is None:
                cell += f"* ({METRICS['lost_share'].written(row['lost_share'])})"
            cells[row["group"], row["tokenizer"]] = cell
        rows = ([group, *(cells[group, name] for name in names)] for group in self.shown_groups)
        return [["Group", *names], *rows]

    def frame(self, rows: Sequence[Row]) -> pd.DataFrame:
        """Return some of the rows, such as `totals` or `groups`, as a DataFrame."""
        return dataframe(self.columns, rows)

    @property
    def shared_window(self) -> int | None:
        """The context window, if it is the same for every tokenizer that has one."""
        windows = {window for window, _ in self._terms.values() if window}
        return windows.pop() if len(windows) == 1 else None

    def length_frame(self) -> pd.DataFrame:
        return dataframe(("tokenizer", "start", "end", "documents"), self.length_histogram())

    def chart(self, kind: str = "totals", metric: str = DEFAULT_METRIC) -> alt.TopLevelMixin:
        """Return an Altair chart: `totals`, `groups` (a heatmap of `metric`) or `lengths`."""
        from tokcore.charts import corpus as charts
        from tokcore.charts.common import inert, tokens_per_character

        shown = _metric(metric)
        totals = inert(self.frame(self.best_first))
        names = inert(dataframe(["name"], [{"name": n} for n in self.names]))["name"].tolist()
        if kind == "totals":
            return tokens_per_character(totals, names).properties(width=560)
        if kind == "lengths":
            return charts.lengths(inert(self.length_frame()), names, self.shared_window)
        if kind == "groups":
            groups = inert(self.frame(self.groups))
            return charts.heatmap(groups, shown, totals["tokenizer"].tolist())
        raise TokcoreError(f"There is no chart {kind!r}. Choose totals, groups or lengths.")


def _metric(name: str) -> Metric:
    if name not in NUMERIC_METRICS:
        choices = ", ".join(NUMERIC_METRICS)
        raise TokcoreError(f"There is no metric {name!r}. Choose among: {choices}.")
    return NUMERIC_METRICS[name]


def check_choices(
    names: Sequence[str], window: int | None, prices: Mapping[str, GivenPrice], volume: int | None
) -> None:
    """Raise for a choice that is wrong, before a long count rather than after it."""
    Ranking([], None, window, prices, volume)
    if unknown := [name for name in prices if name not in names]:
        raise TokcoreError(
            f"There is a price for {unknown[0]!r}, which is not being counted. "
            f"Name one of: {', '.join(names)}."
        )


def summarise(
    results: Sequence[Count | Failure], run: CorpusRun, parallel: str | None = None, **choices: Any
) -> Stats:
    """Return the result of a run under a `Ranking`'s choices. It counts nothing."""
    if not any(isinstance(result, Count) for result in results):
        raise TokcoreError(" ".join(r.message for r in results if isinstance(r, Failure)))
    if run.source == "sample":
        parallel, choices["parallel_groups"] = parallel or SAMPLE_REFERENCE, sample_groups()
    return Stats(results, parallel, run=run, **choices)
