"""Totals: of many conversations in one format, and of one conversation in many formats."""

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.errors import LimitError, TokcoreError
from tokcore.loading import TokenizerLike, Tokenizers, as_tokenizer, as_tokenizers
from tokcore.operations.chat.checks import check
from tokcore.operations.chat.conversation import as_conversation, json_copy, parse
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.one_conversation import chat, context_window_of
from tokcore.operations.chat.rendering import renderer
from tokcore.operations.chat.tracing import TracedChat
from tokcore.operations.chat.warning import CODES, ChatWarning, Code
from tokcore.result import Table
from tokcore.table import COUNT, SHARE, TEXT, Column, Row, ratio
from tokcore.text import counted

_FAILURES_KEPT = 20
_COLUMNS = (
    Column("tokenizer", "Tokenizer", TEXT),
    Column("conversations", "Conversations", COUNT),
    Column("failed", "Not counted", COUNT, "They could not be read, or the format refused them."),
    Column("tokens", "Tokens", COUNT),
    Column("shortest", "Shortest", COUNT),
    Column("median", "Median length", COUNT),
    Column("p95", "95th percentile", COUNT),
    Column("longest", "Longest", COUNT),
    Column("context_window", "Context window", COUNT),
    Column("overhead_share", "Overhead", SHARE, "Tokens that the format adds / all tokens."),
    Column("trained_share", "Trained on", SHARE, "Tokens in the assistant mask / all tokens."),
    Column("untrained", "Empty masks", COUNT, "Conversations in which no token is trained on."),
    *(Column(code, code, COUNT, "Conversations that raise this warning.") for code in CODES),
)
CONVERSATION_COLUMNS = {column.name: column for column in _COLUMNS}


@dataclass(eq=False, repr=False)
class ChatCounts(Table):
    """Conversations counted through a tokenizer's format. `add` takes one more."""

    tokenizer: Tokenizer
    template: str | None = None
    variables: Mapping[str, object] = field(default_factory=dict)
    context_window: int | None = None

    columns = tuple(CONVERSATION_COLUMNS)

    def __post_init__(self) -> None:
        self.lengths = array("q")
        self.content = self.trained = self.failed = 0
        self.untrained = 0  # conversations whose mask is empty
        self.warnings = Counter[Code]()
        self.examples: dict[Code, tuple[str, ChatWarning]] = {}  # the first of each, and its place
        self.failures: list[tuple[str, str]] = []  # the first few: each one's place and cause
        self.context_window = context_window_of(self.tokenizer, self.context_window)
        self.variables = json_copy(self.variables)[0]
        self._formats = [ChatFormat.choose(self.tokenizer, self.template, t) for t in (False, True)]
        with renderer(self._formats[0]):  # a template that does not compile stops everything
            pass

    def add(self, conversation: object, place: str) -> None:
        """Count one more conversation, as failed if it cannot be read or rendered.

        A limit raises, and so stops the run.
        """
        try:
            given = parse(conversation)
            given = replace(given, variables={**given.variables, **self.variables})
            traced = TracedChat(self._formats[given.tools is not None], given)
            warnings = check(traced, self.context_window)
        except LimitError as error:
            raise LimitError(f"{place}: {error}") from None
        except TokcoreError as error:
            self.failed += 1
            if len(self.failures) < _FAILURES_KEPT:
                self.failures.append((place, str(error)))
            return
        self.lengths.append(len(traced.ids))
        self.content += int(traced.content.sum())
        self.trained += int(traced.trained.sum())
        self.untrained += not traced.trained.any()
        for warning in warnings:
            self.warnings[warning.code] += 1
            self.examples.setdefault(warning.code, (place, warning))

    @property
    def conversations(self) -> int:
        """The number that were counted, which leaves out those that failed."""
        return len(self.lengths)

    @property
    def tokens(self) -> int:
        return sum(self.lengths)

    @property
    def trained_share(self) -> float | None:
        return ratio(self.trained, self.tokens)

    def rows(self) -> list[Row]:
        marks: Sequence[int | None] = [None] * 4
        if self.lengths:
            marks = np.percentile(self.lengths, [0, 50, 95, 100], method="inverted_cdf").tolist()
        values = (
            *(self.tokenizer.name, self.conversations, self.failed, self.tokens, *marks),
            *(self.context_window, ratio(self.tokens - self.content, self.tokens)),
            *(self.trained_share, self.untrained, *(self.warnings[code] for code in CODES)),
        )
        return [dict(zip(self.columns, values, strict=True))]

    @property
    def notes(self) -> list[str]:
        """Each warning with its count, first place and fix; then the first failures."""
        name = self.tokenizer.name
        raised = [(code, *self.examples[code]) for code in CODES if code in self.examples]
        return [
            *(
                f"{name}: {code} in {counted(self.warnings[code], 'conversation')}, first at "
                f"{place}. {warning.message} Fix: {warning.fix}"
                for code, place, warning in raised
            ),
            *(f"{name}: not counted, {place}. {cause}" for place, cause in self.failures),
        ]

    def __repr__(self) -> str:
        size = f"{counted(self.conversations, 'conversation')}, {counted(self.tokens, 'token')}"
        return f"<ChatCounts on {self.tokenizer.name!r}: {size}>"


def count_chats(
    tokenizer: TokenizerLike,
    conversations: Iterable[object],
    *,
    template: str | None = None,
    variables: Mapping[str, object] | None = None,
    context_window: int | None = None,
) -> ChatCounts:
    """Return lengths, the share trained on, and how many conversations raise each warning."""
    if isinstance(conversations, str | bytes | Mapping | os.PathLike):
        raise TokcoreError("Pass a list of conversations. For files, use tokcore.stats.")
    counts = ChatCounts(as_tokenizer(tokenizer), template, variables or {}, context_window)
    for number, item in enumerate(conversations, 1):
        counts.add(item, f"conversation {number:,}")
    return counts


@dataclass(frozen=True, repr=False)
class Overheads(Table):
    """A row for each tokenizer. One that cannot render the conversation says why in `problem`."""

    entries: list[Row]

    columns = ("tokenizer", "tokens", "content", "overhead", "overhead_share", "dropped", "problem")

    def rows(self) -> list[Row]:
        return self.entries

    def __repr__(self) -> str:
        return f"<Overheads of {counted(len(self.entries), 'tokenizer')}>"


def compare_chats(
    tokenizers: Tokenizers,
    conversation: object,
    *,
    template: str | None = None,
    generation_prompt: bool | None = None,
    variables: Mapping[str, object] | None = None,
) -> Overheads:
    """Return what each tokenizer's format spends on a conversation, and if it drops any of it."""
    given = as_conversation(conversation)
    rows: list[Row] = []
    for tokenizer in as_tokenizers(tokenizers):
        row: Row = {**dict.fromkeys(Overheads.columns), "tokenizer": tokenizer.name}
        try:
            result = chat(
                tokenizer,
                given,
                template=template,
                generation_prompt=generation_prompt,
                variables=variables,
            )
        except TokcoreError as error:
            rows.append({**row, "problem": str(error)})
            continue
        codes = [warning.code for warning in result.warnings]
        measures: Row = {
            "tokens": result.count,
            "content": result.content,
            "overhead": result.overhead,
            "overhead_share": ratio(result.overhead, result.count),
            "dropped": "dropped-input" in codes or result.tokens.lost > 0,
        }
        rows.append({**row, **measures})
    return Overheads(rows)
