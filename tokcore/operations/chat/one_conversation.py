"""What a chat model receives for one conversation, in one tokenizer's format."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import Source, TokenizerLike, as_tokenizer
from tokcore.operations.chat.checks import check
from tokcore.operations.chat.conversation import (
    ROLES,
    Conversation,
    as_conversation,
    parse_tools,
    plain,
)
from tokcore.operations.chat.formats import Format
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.rendering import RESERVED
from tokcore.operations.chat.tracing import PROMPT, TEMPLATE, ChatReading, stop_ids
from tokcore.operations.chat.warning import ChatWarning
from tokcore.table import Row, Table
from tokcore.text import counted, percent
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


def chat(
    tokenizer: TokenizerLike,
    conversation: object,
    *,
    tools: Sequence[Mapping[str, object]] | None = None,
    template: str | None = None,
    generation_prompt: bool | None = None,
    variables: Mapping[str, object] | None = None,
    context_window: int | None = None,
) -> Chat:
    """What a chat model receives: the text, ids, assistant mask, counts and warnings.

    `conversation` is OpenAI-style or ShareGPT: a list of messages, an object that holds one,
    JSON text, or a `Path` to a file. `template` is a Jinja template, or the name of one of the
    tokenizer's own. Each other setting overrides what the conversation or the tokenizer says.
    """
    tokenizer = as_tokenizer(tokenizer)
    given = as_conversation(conversation)
    given = replace(
        given,
        tools=given.tools if tools is None else parse_tools(plain(tools)[0]),
        variables={**given.variables, **plain(variables or {})[0]},
        generation_prompt=given.generation_prompt
        if generation_prompt is None
        else generation_prompt,
    )
    chat_format = Format.choose(tokenizer, template, given.tools is not None)
    window = window_of(tokenizer, context_window)
    reading = ChatReading(chat_format, given)
    warnings = check(reading, window)
    rendered = reading.layout.rendered
    return Chat(
        tokenizer.name,
        chat_format.label,
        given,
        reading.tokens,
        stretches(reading, warnings),
        rendered.generated is None,
        window,
        [tokenizer.token(i).piece for i in stop_ids(tokenizer)],
        warnings,
        [*given.notes, *dict.fromkeys(_notes(reading))],
        [v for v in rendered.variables or [] if v not in RESERVED and not v.endswith("_token")],
    )


def window_of(tokenizer: Tokenizer, given: int | None) -> int | None:
    if given is not None and given < 1:
        raise TokcoreError(f"The context window is {given}. Give a number of tokens above 0.")
    return given or tokenizer.info.context_window


def _notes(reading: ChatReading) -> Iterator[str]:
    conversation, layout, label = reading.conversation, reading.layout, reading.format.label
    if reading.refusal:
        yield (
            f"The template fails on line {reading.refusal.line} where content is null or a list, "
            "as it would in apply_chat_template. This is the result with content as plain text."
        )
    for name in conversation.variables:
        if name not in (layout.rendered.variables or []):
            yield f"The variable {name} changes nothing: {label} does not read it."
    if conversation.generation_prompt and layout.prompt_start == len(reading.text):
        yield f"The generation prompt adds nothing with {label}."
    if layout.media and not layout.media_dropped:
        yield "Images and sounds count only as their placeholders: a processor expands those."
    if lost := reading.tokens.lost_share:
        yield f"The tokenizer loses {percent(lost)} of this text: it is unknown or dropped."
    for message in conversation.messages:
        if message["role"] not in (*ROLES, "developer"):
            yield f"The role {message['role']!r} is not a usual one. Only 'assistant' is an answer."
    for piece, (start, end) in layout.found:
        if (
            piece.field == "tool call"
            and piece.text.startswith('{"')
            and reading.text.startswith('"{\\"', start - 1, end)
        ):
            yield (
                "A call's arguments are JSON text, which the template quotes and escapes again. "
                "Give them as an object."
            )


def auto_source(source: Source) -> Source | None:
    """The `auto:` reading of the same files; None where there is no other."""
    if source.auto or "tokenizer.json" not in source.files or len(source.files) == 1:
        return None
    return replace(source, auto=True)


def difference(result: Chat, auto: Tokenizer) -> str | None:
    ids = auto.encode(result.text)
    if ids == result.ids:
        return None
    pairs = enumerate(zip(ids, result.ids, strict=False))
    first = next((n for n, (a, b) in pairs if a != b), min(len(ids), result.count))
    return (
        f"transformers' AutoTokenizer (auto:) splits this text differently, from token {first:,} "
        f"on: apply_chat_template gives {counted(len(ids), 'id')}, where the tokenizer's own file "
        f"gives these {result.count:,}."
    )
