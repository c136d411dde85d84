"""An audit's findings, its examples, and the files that it saves."""

from __future__ import annotations

import html
import json
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO, TYPE_CHECKING

import numpy as np

from tokcore import row_keys
from tokcore.errors import TokcoreError
from tokcore.operations.chat.examples import split_sides
from tokcore.operations.chat.figures import COMMON_LENGTHS, SIDES
from tokcore.operations.chat.spans import Flags, Indices
from tokcore.operations.chat.totals import ChatCounts, Finding
from tokcore.reading import Corpus
from tokcore.reading.keep import Selection, file_lines, kept_format, write_kept
from tokcore.result import JsonObject, Result
from tokcore.table import COUNT, SHARE, Column, Row
from tokcore.text import counted
from tokcore.version import VERSION

if TYPE_CHECKING:
    import pandas as pd

ROW_COLUMNS = {
    **{"file": str, "line": int, "row": int, "side": str},
    **{"tokens": int, "trained": int, "codes": list, "detail": str},
}
LENGTH_COLUMNS = (
    Column("length", "Length", COUNT),
    Column("whole_share", "Fit whole", SHARE, "Examples that are not cut / examples."),
    Column("trained_share", "Training kept", SHARE, "Trained tokens within it / all of them."),
    Column("untrained", "Untrained", COUNT, "Examples in which nothing within it is trained on."),
)


def _floored(share: float) -> float:
    """Return a share rounded down to what is shown, so that 100% means all."""
    return math.floor(share * 10_000) / 10_000


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """What is wrong with a training set. Its table has a row for each example."""

    counts: ChatCounts
    corpus: Corpus | None  # None for a list

    columns = tuple(ROW_COLUMNS)

    def __post_init__(self) -> None:
        if not len(self.counts.lengths):
            raise TokcoreError(f"No example could be read. {self.findings[0].message}")

    @property
    def examples(self) -> int:
        """How many there are, unreadable ones too. A preference pair is two."""
        return len(self.counts.examples)

    @property
    def tokens(self) -> int:
        return int(self.counts.examples["tokens"].sum())

    @property
    def trained(self) -> int:
        """The tokens that are trained on, within the length."""
        return int(self.counts.examples["trained"].sum())

    @property
    def max_length(self) -> int | None:
        return self.counts.settings.window

    @property
    def findings(self) -> list[Finding]:
        return [finding for finding in self.counts.findings if finding.scope != "advice"]

    @property
    def advice(self) -> list[Finding]:
        return [finding for finding in self.counts.findings if finding.scope == "advice"]

    @property
    def notes(self) -> list[str]:
        read = self.corpus.report.notes(groups=False) if self.corpus else []
        return [*read, *self.counts.remarks]

    @cached_property
    def _firsts(self) -> Indices:
        """The index of each input row's first example."""
        examples = self.counts.examples
        is_next = (np.diff(examples["row"]) != 0) | (np.diff(examples["file"]) != 0)
        return np.flatnonzero(np.append(True, is_next))

    @cached_property
    def clean(self) -> Flags:
        """Whether each row of the input has no finding. A pair needs both its sides to be clean."""
        flags: Flags = np.bitwise_or.reduceat(self.counts.examples["codes"], self._firsts) == 0
        return flags

    @property
    def verdict(self) -> str:
        rows, faulty = len(self.clean), int((~self.clean).sum())
        said = f"No finding in {'any of ' if rows > 1 else ''}{counted(rows, 'row')}"
        if faulty:
            said = (
                f"{faulty:,} of {counted(rows, 'row')} {'has' if faulty == 1 else 'have'} a finding"
            )
        if any(finding.scope == "tokenizer" for finding in self.findings):
            return f"{said}, {'and' if faulty else 'but'} the tokenizer's format has a fault."
        return f"{said}."

    def by_length(self) -> list[Row]:
        """Return what each common length would keep, up to the first that cuts nothing."""
        counts, lengths = self.counts, self.counts.lengths
        kept = dict(zip(counts.cut_lengths, counts.kept.tolist(), strict=True))
        every, longest = max(trained for trained, _ in kept.values()), int(lengths.max())
        common = [n for n in COMMON_LENGTHS if n < 2 * longest or n == COMMON_LENGTHS[0]]
        return [
            {
                "length": length,
                "whole_share": _floored((lengths <= length).mean()),
                "trained_share": _floored(kept[length][0] / every) if every else None,
                "untrained": kept[length][1],
            }
            for length in sorted({*common, counts.cut_lengths[-1]} if self.max_length else common)
        ]

    def rows(self) -> list[Row]:
        """Return the examples, with spaces between each one's codes."""
        every = self.counts.table(slice(None)).select(self.columns).to_pylist()
        return [{**row, "codes": " ".join(row["codes"])} for row in every]

    def to_dataframe(self) -> pd.DataFrame:
        """Return the examples, each with a list of its codes."""
        table = self.counts.table(slice(None)).select(self.columns)
        frame: pd.DataFrame = table.to_pandas().astype({"tokens": "Int64", "trained": "Int64"})
        return frame.assign(codes=table["codes"].to_pylist())

    def source(self, number: int) -> str:
        """Return one example of a corpus as JSON, by reading its file again, or its broken line."""
        assert self.corpus
        example, corpus = (
            self.counts.examples[number],
            self.corpus.with_options(self.corpus.options),
        )
        name = self.counts.files[example["file"]]
        rows = (document.text for document in corpus.documents() if document.file == name)
        record = json.loads(next(islice(rows, example["row"] - 1, None), "null"))
        if isinstance(record, dict) and row_keys.MALFORMED in record:
            (file,) = (file for file in corpus.files if file.name == name)
            return next(islice(file_lines(corpus, file), example["line"] - 1, None), "")
        if example["side"]:
            record = dict(split_sides(record))[SIDES[example["side"]]]
        return json.dumps(record, ensure_ascii=False, indent=2)

    def write_clean(self, stream: IO[bytes]) -> None:
        """Write the input's rows that have no finding, unchanged and in its format."""
        kept_format(self.corpus)
        assert self.corpus
        firsts = self.counts.examples[self._firsts]
        selections = [
            Selection(name, firsts["line"][own], self.clean[own])
            for number, name in enumerate(self.counts.files)
            for own in [slice(*firsts["file"].searchsorted([number, number + 1]))]
        ]
        write_kept(self.corpus, selections, stream)

    def to_dict(self) -> JsonObject:
        info, settings = self.counts.info, self.counts.settings
        return {
            "tokenizer": info.name,
            "verdict": self.verdict,
            "examples": self.examples,
            "rows": len(self.clean),
            "clean_rows": int(self.clean.sum()),
            "tokens": self.tokens,
            "trained": self.trained,
            "max_length": self.max_length,
            "findings": [finding._asdict() for finding in self.findings],
            "advice": [advice._asdict() for advice in self.advice],
            "lengths": self.by_length(),
            "notes": self.saved_notes(),
            "settings": {"template": settings.template, "variables": dict(settings.variables)},
            "revision": info.revision,
            "tokcore_version": VERSION,
        }

    def __repr__(self) -> str:
        return f"<Audit on {self.counts.info.name!r}: {self.verdict}>"

    def _repr_html_(self) -> str:
        said = [self.verdict, *map(str, self.counts.findings), *self.notes]
        return "<br>".join(map(html.escape, said))
