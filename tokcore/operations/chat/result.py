"""What a chat model receives for one conversation."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.reading import PROMPT, TEMPLATE, ChatReading
from tokcore.operations.chat.warning import ChatWarning
from tokcore.table import Row, Table
from tokcore.text import counted
from tokcore.tokens import Tokenization

_PARTS = {TEMPLATE: "template", TOOLS: "tools", PROMPT: "generation prompt"}


class Stretch(NamedTuple):
    """Neighbouring tokens with one source: `ids[start:end]`."""

    start: int
    end: int
    message: int | None  # from 1
    role: str  # the message's, or template, tools or generation prompt
    content: bool  # otherwise the template's overhead
    trained: bool


@dataclass(frozen=True, eq=False, repr=False)
class Chat(Table):
    """Its table has a row for each message, and for what belongs to none."""

    tokenizer: str
    format: str  # what rendered it, in words
    conversation: Conversation
    tokens: Tokenization
    stretches: list[Stretch]
    mask_derived: bool  # rather than read from generation blocks
    context_window: int | None
    stop_tokens: list[str]
    warnings: list[ChatWarning]
    notes: list[str]
    variables: list[str]  # those that the template reads and the caller may set

    columns = ("message", "role", "tokens", "content", "overhead", "trained")
    token_columns = ("position", "id", "text", "kind", "message", "role", "content", "trained")

    @property
    def text(self) -> str:
        return self.tokens.text

    @property
    def ids(self) -> list[int]:
        return self.tokens.ids

    @property
    def count(self) -> int:
        return self.tokens.count

    @cached_property
    def assistant_mask(self) -> list[int]:
        return list(b"".join(bytes([s.trained]) * (s.end - s.start) for s in self.stretches))

    @property
    def content(self) -> int:
        return sum(s.end - s.start for s in self.stretches if s.content)

    @property
    def overhead(self) -> int:
        return self.count - self.content

    @property
    def trained(self) -> int:
        return sum(s.end - s.start for s in self.stretches if s.trained)

    def rows(self) -> list[Row]:
        sources = [
            *((None, _PARTS[owner]) for owner in (TEMPLATE, TOOLS)),
            *((n, str(m["role"])) for n, m in enumerate(self.conversation.messages, 1)),
            (None, _PARTS[PROMPT]),
        ]
        counts = {source: dict.fromkeys(self.columns[2:], 0) for source in sources}
        for start, end, message, role, content, trained in self.stretches:
            for column in ["tokens", "content" if content else "overhead", *["trained"] * trained]:
                counts[message, role][column] += end - start
        return [
            {"message": message, "role": role, **row}
            for (message, role), row in counts.items()
            if message or row["tokens"]
        ]

    def token_rows(self) -> list[Row]:
        return [
            {
                "position": position,
                **self.tokens.tokens[position].row(),
                "message": stretch.message,
                "role": stretch.role,
                "content": stretch.content,
                "trained": stretch.trained,
            }
            for stretch in self.stretches
            for position in range(stretch.start, stretch.end)
        ]

    def record(self) -> dict[str, object]:
        """Everything, in JSON's types."""
        return {
            "tokenizer": self.tokenizer,
            "format": self.format,
            "text": self.text,
            "ids": self.ids,
            "assistant_mask": self.assistant_mask,
            "mask_derived": self.mask_derived,
            "count": self.count,
            "content": self.content,
            "overhead": self.overhead,
            "trained": self.trained,
            "context_window": self.context_window,
            "stop_tokens": self.stop_tokens,
            "messages": self.rows(),
            "warnings": [warning._asdict() for warning in self.warnings],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        codes = ", ".join(warning.code for warning in self.warnings) or "none"
        return (
            f"<Chat on {self.tokenizer!r}: {counted(self.count, 'token')}, "
            f"{self.trained:,} trained on; warnings: {codes}>"
        )


def stretches(reading: ChatReading, warnings: list[ChatWarning]) -> list[Stretch]:
    owners = reading.owners.copy()
    # An inserted system prompt is often written in the first message's turn, but is not its cost.
    for warning in warnings:
        if warning.code == "inserted-system":
            owners[warning.tokens] = TEMPLATE
            owners[reading.owners == TOOLS] = TOOLS
    changes = np.diff(4 * owners + 2 * reading.content + reading.trained)
    bounds = [0, *(np.flatnonzero(changes) + 1).tolist(), len(owners)] if len(owners) else [0]
    result = []
    for start, end in pairwise(bounds):
        owner = int(owners[start])
        role = _PARTS.get(owner) or reading.conversation.messages[owner]["role"]
        flags = bool(reading.content[start]), bool(reading.trained[start])
        result.append(Stretch(start, end, owner + 1 if owner >= 0 else None, role, *flags))
    return result
