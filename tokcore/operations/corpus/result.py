"""The result of `tokcore.stats`: the figures, what was read, and how to repeat it."""

from __future__ import annotations

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import tokcore
from tokcore.counting.results import Count, Failure
from tokcore.errors import TokcoreError
from tokcore.operations.corpus import export
from tokcore.operations.corpus.ranking import Report
from tokcore.operations.corpus.run import Run, Setting
from tokcore.reading.sources import SAMPLE_REFERENCE, sample_groups
from tokcore.table import Row, dataframe, to_csv

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

CHARTS = ("totals", "groups", "lengths")


@dataclass(frozen=True, eq=False, repr=False)
class Stats(Report):
    run: Run = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Stats: {self.verdict}>"

    def _repr_html_(self) -> str:
        grid = export.totals_grid(self)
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
    def counting_notes(self) -> list[str]:
        return super().notes

    @property
    def settings(self) -> dict[str, Setting]:
        return {
            **self.run.settings(),
            "parallel": self.parallel,
            "context_window": self.window,
            "prices": dict(self.prices),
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

    def details(self, tokenizer: str) -> dict[str, list[Row]]:
        return {
            "worst_documents": self.worst_documents(tokenizer),
            "lossy_documents": self.lossy_documents(tokenizer),
            "lost_characters": self.lost_characters(tokenizer),
            "frequent_tokens": self.frequent_tokens(tokenizer),
        }

    def to_csv(self) -> str:
        """One rectangle, so each row carries its revision and the command."""
        revisions = {count.name: count.info.revision for count in self.counts}
        shared = {"tokcore_version": tokcore.__version__, "command": self.command}
        rows = [
            {**row, "revision": revisions[str(row["tokenizer"])], **shared} for row in self.rows()
        ]
        return to_csv([*self.columns, "revision", *shared], rows)

    def to_json(self, details: bool = False) -> str:
        """`details` adds the drill-down, which quotes the corpus."""
        reading = self.run.reading
        skipped = [
            {"what": noun, "reason": reason, "count": tally.count, "examples": tally.places}
            for (noun, reason), tally in reading.skipped.items()
        ]
        record = {
            "verdict": self.verdict,
            "totals": self.totals,
            "groups": self.groups,
            "notes": self.notes,
            "length_histogram": self.length_histogram(),
            "input": {
                "source": self.run.source,
                "paths": self.run.paths,
                "size": self.run.size,
                "files": reading.files,
                "documents": reading.documents,
                "encodings": reading.encodings,
                "skipped": skipped,
            },
            "settings": self.settings,
            "tokenizers": self.revisions,
            "tokcore_version": tokcore.__version__,
            "command": self.command,
        }
        if details:
            record["details"] = {count.name: self.details(count.name) for count in self.counts}
        return json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"

    def to_markdown(self, metric: str = "tokens_per_character") -> str:
        """The totals, and `metric` by group."""
        return export.markdown(self, metric)

    def to_latex(self, metric: str = "tokens_per_character") -> str:
        """The totals, and `metric` by group. It needs the booktabs and longtable packages."""
        return export.latex(self, metric)

    def frame(self, rows: Sequence[Row]) -> pd.DataFrame:
        """`totals` or `groups` as a DataFrame."""
        return dataframe(self.columns, rows)

    def chart(
        self, kind: str = "totals", metric: str = "tokens_per_character"
    ) -> alt.TopLevelMixin:
        """An Altair chart: `totals` (bars), `groups` (a heatmap of `metric`) or `lengths`."""
        from tokcore.charts import corpus

        if kind not in CHARTS:
            raise TokcoreError(f"There is no chart {kind!r}. Choose totals, groups or lengths.")
        return corpus.chart(self, kind, export.known(metric))


def check_choices(names: Sequence[str], window: int | None, prices: Mapping[str, float]) -> None:
    """Before a long count rather than after it."""
    Report([], None, window, prices)
    if unknown := [name for name in prices if name not in names]:
        raise TokcoreError(
            f"There is a price for {unknown[0]!r}, which is not being counted. "
            f"Name one of: {', '.join(names)}."
        )


def summarise(
    results: Sequence[Count | Failure],
    run: Run,
    parallel: str | None = None,
    window: int | None = None,
    prices: Mapping[str, float] | None = None,
) -> Stats:
    """Counts nothing, so it is cheap to call again with other choices."""
    if not any(isinstance(result, Count) for result in results):
        raise TokcoreError(" ".join(r.message for r in results if isinstance(r, Failure)))
    if run.source != "sample":
        return Stats(results, parallel, window, prices or {}, run=run)
    reference = parallel or SAMPLE_REFERENCE
    return Stats(results, reference, window, prices or {}, sample_groups(), run=run)
