"""What was found in many conversations: each one's figures, the findings, and the totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore.backends.info import Info
from tokcore.operations.chat.figures import BITS, EXAMPLE, SIDES, Figures
from tokcore.operations.chat.measure import ExampleSettings
from tokcore.operations.chat.spans import Flags, Indices
from tokcore.operations.chat.warning import CODES, ROW_FAULTS, ChatWarning, Code, Scope
from tokcore.reading import Batch
from tokcore.result import Table
from tokcore.table import COUNT, SHARE, TEXT, Column, Row, ratio
from tokcore.text import counted

LIST = "the list"  # the file of conversations that were given as objects
_MOST_DETAILS = 10_000
_MOST_NOTES = 20
_ROWS_AT_ONCE = 20_000
_COUNTED_CODES = [code for code in ROW_FAULTS if code not in ("unreadable", "untrained")]
_COLUMNS = (
    Column("tokenizer", "Tokenizer", TEXT),
    Column("conversations", "Conversations", COUNT),
    Column("failed", "Not counted", COUNT, "They could not be read, or the format refused them."),
    Column("tokens", "Tokens", COUNT),
    Column("input_tokens", "Input", COUNT, "The prompt for the last answer, or for the next."),
    Column("output_tokens", "Output", COUNT, "The answer that ends it, up to its stop token."),
    Column("shortest", "Shortest", COUNT),
    Column("median", "Median length", COUNT),
    Column("p95", "95th percentile", COUNT),
    Column("longest", "Longest", COUNT),
    Column("context_window", "Context window", COUNT),
    Column("overhead_share", "Overhead", SHARE, "Tokens that the format adds / all tokens."),
    Column("trained_share", "Trained on", SHARE, "Masked tokens within the window / all tokens."),
    Column("untrained", "Empty masks", COUNT, "No token within the window is trained on."),
    *(Column(code, code, COUNT, "Conversations with this warning.") for code in _COUNTED_CODES),
)
CONVERSATION_COLUMNS = {column.name: column for column in _COLUMNS}


class Finding(NamedTuple):
    """A fault of some rows, or else of the tokenizer, or a piece of advice. Those have no rows."""

    code: Code
    rows: int
    message: str
    fix: str
    scope: Scope

    @property
    def heading(self) -> str:
        where = {"row": f" in {counted(self.rows, 'example')}", "tokenizer": " in the format"}
        return f"{self.code}{where[self.scope]}" if self.scope in where else f"Advice, {self.code}"

    def __str__(self) -> str:
        return f"{self.heading}: {self.message} Fix: {self.fix}"


class ChatCounts(Table):
    """Conversations counted through a tokenizer's format. It keeps their figures, and no text."""

    columns = tuple(CONVERSATION_COLUMNS)

    def __init__(self, info: Info, settings: ExampleSettings) -> None:
        self.info, self.settings = info, settings
        self.files: list[str] = []
        self.groups: dict[str, int] = {}
        self.remarks: dict[str, None] = {}  # notes on how rows were read and rendered
        empty = Figures([], settings.window)
        self.cut_lengths, self.kept = empty.lengths, empty.kept
        self._records = bytearray()
        self._rows_read = 0  # of the latest file
        self._details: dict[tuple[Code | None, str], int] = {(None, ""): 0}
        self._general: dict[tuple[Code, Scope], ChatWarning] = {}
        self._raised = Counter[Code]()

    def add(self, lot: Batch, figures: Figures) -> None:
        """Take the figures of the rows that come next."""
        if self.files[-1:] != [lot.file]:
            self.files.append(lot.file)
            self._rows_read = 0
        table, index = figures.table.copy(), figures.table["row"]
        groups = [self.groups.setdefault(g, len(self.groups)) for g in lot.groups.to_pylist()]
        table["file"], table["group"] = len(self.files) - 1, np.take(groups, index)
        table["line"], table["row"] = lot.lines[index], self._rows_read + index + 1
        self._rows_read += len(lot.lines)
        for number, detail in sorted(figures.details.items()):
            if len(self._details) < _MOST_DETAILS:
                self._details.setdefault(detail, len(self._details))
            table["detail"][number] = self._details.get(detail, 0)
        self._records += table.tobytes()
        self.kept += figures.kept
        for kind, (_, warning) in figures.general.items():
            self._general.setdefault(kind, warning)
        self._raised += figures.raised
        if len(self.remarks) < _MOST_NOTES:
            self.remarks |= dict.fromkeys(sorted(figures.notes))

    @cached_property
    def examples(self) -> NDArray[np.void]:
        """A record of `EXAMPLE` for each example, in order. Nothing can be added after this."""
        return np.frombuffer(self._records, EXAMPLE)

    @property
    def details(self) -> list[tuple[Code | None, str]]:
        """What each number in the examples' `detail` stands for. The first is empty."""
        return list(self._details)

    def having(self, code: Code) -> Flags:
        flags: Flags = self.examples["codes"] & BITS[code] > 0
        return flags

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The tokens of each conversation that could be counted."""
        return self.examples["tokens"][~self.having("unreadable")]

    @cached_property
    def findings(self) -> list[Finding]:
        """The faults, the gravest first, and then the advice."""
        found = []
        for code in CODES:
            for scope in ("tokenizer", "advice"):
                if warning := self._general.get((code, scope)):
                    found.append(Finding(code, 0, warning.message, warning.fix, warning.scope))
            if (flags := self.having(code)).any():
                first, (meaning, fix) = self.examples[flags.argmax()], ROW_FAULTS[code]
                where = place(self.files[first["file"]], first["line"])
                about, detail = self.details[first["detail"]]
                message = f"First at {where}: {detail if about == code else meaning}"
                found.append(Finding(code, int(flags.sum()), message, fix, "row"))
        return sorted(found, key=lambda finding: finding.scope == "advice")

    def of_group(self, group: str | None) -> NDArray[np.void]:
        """Return one group's examples, or all."""
        every = self.examples
        return every if group is None else every[every["group"] == self.groups[group]]

    def table(self, chosen: slice | Indices) -> pa.Table:
        """Return some examples for a rows file. An unreadable one has no counts."""
        some = self.examples[chosen]
        failed = some["codes"] & BITS["unreadable"] > 0
        sums, which = np.unique(some["codes"], return_inverse=True)
        codes = [[code for code, bit in BITS.items() if bit & own] for own in sums.tolist()]
        details = [text or None for _, text in self.details]
        counts = {"input_tokens": "input", "output_tokens": "output"}
        counts |= {"tokens": "tokens", "trained": "trained"}
        columns = {
            "tokenizer": pa.repeat(self.info.name, len(some)),
            "file": pa.array(self.files).take(some["file"]),
            "group": pa.array(list(self.groups)).take(some["group"]),
            **{name: some[name].astype(np.int64) for name in ("line", "row")},
            "side": pa.array(SIDES).take(some["side"]),
            **{k: pa.array(some[v].astype(np.int64), mask=failed) for k, v in counts.items()},
            "codes": pa.array(codes, pa.list_(pa.string())).take(which),
            "detail": pa.array(details, pa.string()).take(some["detail"]),
        }
        return pa.table(columns)

    def tables(self) -> Iterator[pa.Table]:
        starts = range(0, len(self.examples), _ROWS_AT_ONCE)
        return (self.table(slice(start, start + _ROWS_AT_ONCE)) for start in starts)

    def totals(self, group: str | None = None) -> Row:
        """Return the figures of all the examples, or of one group's."""
        every = self.of_group(group)
        raised = {code: int(np.count_nonzero(every["codes"] & BITS[code])) for code in ROW_FAULTS}
        if group is None:
            raised = {code: count + self._raised[code] for code, count in raised.items()}
        lengths = every["tokens"][every["codes"] & BITS["unreadable"] == 0]
        marks: Sequence[int | None] = [None] * 4
        if len(lengths):
            marks = np.percentile(lengths, [0, 50, 95, 100], method="inverted_cdf").tolist()
        tokens, inputs, outputs, content, trained = (
            int(every[name].sum()) for name in ("tokens", "input", "output", "content", "trained")
        )
        values = (
            *(self.info.name, len(lengths), raised["unreadable"], tokens, inputs, outputs, *marks),
            *(self.settings.window, ratio(tokens - content, tokens), ratio(trained, tokens)),
            *(raised["untrained"], *map(raised.get, _COUNTED_CODES)),
        )
        return dict(zip(self.columns, values, strict=True))

    def rows(self) -> list[Row]:
        return [self.totals()]

    @property
    def reported(self) -> list[Finding]:
        """The findings, for rows that may be requests: if none is trained on, that is no fault."""
        return [f for f in self.findings if f.code != "untrained" or self.kept[:, 0].any()]

    @property
    def notes(self) -> list[str]:
        return [f"{self.info.name}: {said}" for said in (*self.remarks, *self.reported)]

    def __repr__(self) -> str:
        lengths = self.lengths
        size = f"{counted(len(lengths), 'conversation')}, {counted(int(lengths.sum()), 'token')}"
        return f"<ChatCounts on {self.info.name!r}: {size}>"


def place(file: str, line: int) -> str:
    return f"conversation {line:,}" if file == LIST else f"{file}, line {line}"
