"""One conversation through one tokenizer's chat format."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.operations.chat.checks import check
from tokcore.operations.chat.conversation import (
    ROLES,
    Conversation,
    parse,
    parse_tools,
    plain,
)
from tokcore.operations.chat.formats import Format
from tokcore.operations.chat.reading import ChatReading, stop_ids
from tokcore.operations.chat.rendering import RESERVED
from tokcore.operations.chat.result import Chat, stretches
from tokcore.text import percent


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


def as_conversation(given: object) -> Conversation:
    """Only a `Path` names a file: a string is JSON, which may be a visitor's."""
    return parse(read_file(Path(given)) if isinstance(given, os.PathLike) else given)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TokcoreError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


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
