"""What a chat model receives for one conversation, in one tokenizer's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.counting.prices import window_of
from tokcore.errors import TokcoreError
from tokcore.loading import Source, TokenizerLike, as_tokenizer
from tokcore.operations.chat.advice import notes
from tokcore.operations.chat.checks import check
from tokcore.operations.chat.conversation import Conversation, json_copy, parse_tools
from tokcore.operations.chat.examples import Example, as_example
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.rendering import RESERVED
from tokcore.operations.chat.spans import runs
from tokcore.operations.chat.tracing import PROMPT, TEMPLATE, TracedChat, stop_ids
from tokcore.operations.chat.warning import ChatWarning
from tokcore.operations.decode import Decoded
from tokcore.result import JsonObject, PlainTable, Result
from tokcore.table import Row
from tokcore.text import counted
from tokcore.tokens import Tokenization

_OWNER_NAMES = {TEMPLATE: "template", TOOLS: "tools", PROMPT: "generation prompt"}


class Stretch(NamedTuple):
    """Neighbouring tokens with one source: `ids[start:end]`."""

    start: int
    end: int
    message: int | None  # from 1
    role: str  # the message's, or template, tools or generation prompt
    content: bool  # otherwise the template's overhead
    trained: bool


@dataclass(frozen=True, eq=False, repr=False)
class Chat(Result):
    """What a model receives. Its table has a row for each message, and for what is in none."""

    tokenizer: str
    format: str  # what rendered it, in words
    conversation: Conversation
    tokens: Tokenization
    stretches: list[Stretch]
    mask_derived: bool  # rather than read from generation blocks
    context_window: int | None
    stop_tokens: list[str]
    warnings: list[ChatWarning]
    advice: list[ChatWarning]  # on ways to misuse these ids, which are correct
    notes: list[str]
    variables: list[str]  # those that the template reads and the caller may set

    columns = ("message", "role", "tokens", "content", "overhead", "trained")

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
        return [int(s.trained) for s in self.stretches for _ in range(s.start, s.end)]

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
            *((None, _OWNER_NAMES[owner]) for owner in (TEMPLATE, TOOLS)),
            *((n, str(m["role"])) for n, m in enumerate(self.conversation.messages, 1)),
            (None, _OWNER_NAMES[PROMPT]),
        ]
        counts = {source: dict.fromkeys(self.columns[2:], 0) for source in sources}
        for start, end, message, role, content, trained in self.stretches:
            row = counts[message, role]
            row["tokens"] += end - start
            row["content" if content else "overhead"] += end - start
            if trained:
                row["trained"] += end - start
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

    def token_table(self) -> PlainTable:
        """Return the main columns of `token_rows` as a table."""
        columns = ("position", "id", "text", "kind", "message", "role", "content", "trained")
        return PlainTable(columns, self.token_rows())

    def to_dict(self, tokens: bool = False) -> JsonObject:
        """Return the whole result. `tokens` adds a row for each token."""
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
            "advice": [advice._asdict() for advice in self.advice],
            "notes": self.saved_notes(),
            **({"tokens": self.token_rows()} if tokens else {}),
        }

    def __repr__(self) -> str:
        codes = ", ".join(warning.code for warning in self.warnings) or "none"
        return (
            f"<Chat on {self.tokenizer!r}: {counted(self.count, 'token')}, "
            f"{self.trained:,} trained on; warnings: {codes}>"
        )


def _stretches(
    traced: TracedChat, warnings: list[ChatWarning], window: int | None
) -> list[Stretch]:
    """Return the runs of tokens that have one owner, and are alike in content and training."""
    owners, trained = traced.owners.copy(), traced.trained.copy()
    trained[window or len(trained) :] = False
    # An inserted system prompt is often written in the first message's turn, but is not its cost.
    for warning in warnings:
        if warning.code == "inserted-system":
            owners[warning.tokens] = TEMPLATE
            owners[traced.owners == TOOLS] = TOOLS
    changes = np.diff([owners, traced.content, trained]).any(axis=0)
    bounds = [0, *(np.flatnonzero(changes) + 1).tolist(), len(owners)] if len(owners) else [0]
    result = []
    for start, end in pairwise(bounds):
        owner = int(owners[start])
        role = _OWNER_NAMES.get(owner) or traced.conversation.messages[owner]["role"]
        flags = bool(traced.content[start]), bool(trained[start])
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
    """Return what a chat model receives: the text, ids, assistant mask, counts and warnings.

    `conversation` is a list of messages, a row of a training set or a request, as objects, as JSON
    text or as a `Path` to a file. `template` is a Jinja template, or the name of one of the
    tokenizer's own. Each other setting overrides what the conversation or the tokenizer says.
    """
    tokenizer = as_tokenizer(tokenizer)
    given = as_conversation(as_example(conversation), tokenizer)
    given = replace(
        given,
        tools=given.tools if tools is None else parse_tools(json_copy(tools)[0]),
        variables={**given.variables, **json_copy(variables or {})[0]},
        generation_prompt=given.generation_prompt
        if generation_prompt is None
        else generation_prompt,
    )
    chat_format = ChatFormat.choose(tokenizer, template, given.tools is not None, given.plain)
    window = context_window_of(tokenizer, context_window)
    traced = TracedChat(chat_format, given)
    warnings = check(traced, window)
    rendered = traced.layout.rendered
    return Chat(
        tokenizer.name,
        chat_format.label,
        given,
        traced.tokens,
        _stretches(traced, warnings, window),
        rendered.generated is None,
        window,
        [traced.tokenizer.token(i).piece for i in stop_ids(traced.tokenizer)],
        [warning for warning in warnings if warning.scope != "advice"],
        [warning for warning in warnings if warning.scope == "advice"],
        [*given.notes, *dict.fromkeys(notes(traced))],
        [v for v in rendered.variables or [] if v not in RESERVED and not v.endswith("_token")],
    )


def context_window_of(tokenizer: Tokenizer, given: int | None) -> int | None:
    """Return the given context window, checked, or else the model's if that is known."""
    if given is not None and given < 1:
        raise TokcoreError(
            f"The context window, or length, is {given}. Give a number of tokens above 0."
        )
    return window_of(tokenizer.info, given)


def as_conversation(example: Example, tokenizer: Tokenizer) -> Conversation:
    """Return an example as messages. Ids are decoded, with each trained run as an answer."""
    if isinstance(example, Conversation):
        return example
    ids = example.ids.tolist()
    whole = Decoded(tokenizer, ids)
    edges = [len(Decoded(tokenizer, ids[:n]).source) for n in runs(example.trained).flat]
    texts = (whole.source[start:end] for start, end in pairwise([0, *edges, len(whole.source)]))
    pairs = zip(cycle(["user", "assistant"]), texts)
    messages = [{"role": role, "content": text} for role, text in pairs if text]
    differs = (
        () if whole.round_trips else ("The row's own ids are not the ones that its text gives.",)
    )
    return Conversation(
        messages or [{"role": "user", "content": ""}], notes=differs, plain="decoded"
    )


def auto_source(source: Source) -> Source | None:
    """Return the same files as `AutoTokenizer` reads them, or None if that cannot differ."""
    if source.auto or "tokenizer.json" not in source.files or len(source.files) == 1:
        return None
    return replace(source, auto=True)


def auto_difference(result: Chat, auto: Tokenizer) -> str | None:
    """Return a message if `apply_chat_template` would give other ids, and otherwise None.

    `AutoTokenizer` rebuilds some pipelines. Loading `auto` imports transformers, which is why this
    is not among the warnings.
    """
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
