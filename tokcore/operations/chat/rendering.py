"""A conversation's text in a format, and that text's tokens."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers import llama as llama_chat
from tokcore.backends.makers.turns import Encoder
from tokcore.errors import TokcoreError, library_errors
from tokcore.operations.chat.conversation import ROLES, Conversation, Json, function_of, json_copy
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.marks import REASONING_KEYS, TURN_MARK, is_media, is_text
from tokcore.operations.chat.sandbox import RenderJob, Span, TemplateChild, running
from tokcore.tokens import Tokenization

# A template can only write text, so Llama 4's puts this around each text that Meta encodes on its
# own. No message can guess it.
_APART = secrets.token_hex(8)
RESERVED = ("messages", "tools", "add_generation_prompt")


class MakerPart(NamedTuple):
    """A stretch of text that a maker's format encodes on its own."""

    text: str
    is_control: bool  # otherwise a control token that is spelled out in it stays text


class Rendered(NamedTuple):
    """A conversation's text, with what the format tells of it."""

    text: str
    generated: list[Span] | None = None  # None where there is no generation block
    parts: list[MakerPart] | None = None  # None where the text is encoded whole
    variables: list[str] | None = None  # those that a template reads


class RenderRequest(NamedTuple):
    """A conversation to render: the user's, or a marked or shortened copy."""

    conversation: Conversation
    turns: bool = False  # whether to write turn marks


# Takes several at once, as each trip to a template's process costs more than a rendering does.
Render = Callable[[Sequence[RenderRequest]], list[Rendered | TokcoreError]]


@contextmanager
def renderer(chat_format: ChatFormat) -> Iterator[Render]:
    """Lend a function that renders in this format. A template's calls share one time limit."""
    if chat_format.template is None:
        yield lambda requests: [_run_maker(chat_format, *request) for request in requests]
        return
    with running(chat_format.template) as child:
        yield partial(_run_template, chat_format, child)


def text_of(result: Rendered | TokcoreError) -> str | None:
    """Return a rendering's text, or None if the format refused it."""
    return result.text if isinstance(result, Rendered) else None


def try_render(render: Render, conversation: Conversation, turns: bool = False) -> str | None:
    """Return the text of a copy that the user never asked for, or None if it is refused."""
    return text_of(render([RenderRequest(conversation, turns)])[0])


def adapt_to_format(chat_format: ChatFormat, conversation: Conversation) -> Conversation:
    """Return the conversation as the format takes it, or raise if it has no words for it.

    The makers take a call's arguments as an object.
    """
    if taken := [name for name in RESERVED if name in conversation.variables]:
        raise TokcoreError(f"{taken[0]} has a setting of its own. Take it out of the variables.")
    if not chat_format.maker:
        return conversation
    messages = []
    for number, message in enumerate(conversation.messages, 1):
        if message["role"] not in ROLES:
            raise TokcoreError(
                f"Message {number} has the role {message['role']!r}, which {chat_format.label} "
                f"does not know. Use one of: {', '.join(ROLES)}."
            )
        calls = [
            {
                "id": call.get("id"),
                "name": function_of(call)["name"],
                "arguments": _parsed_arguments(call),
            }
            for call in message.get("tool_calls", [])
        ]
        messages.append({**message, "tool_calls": calls})
    return replace(conversation, messages=messages)


def tokenize_rendered(tokenizer: Tokenizer, rendered: Rendered) -> Tokenization:
    """Return a rendered text's tokens, encoding it in parts where its maker does."""
    if rendered.parts is None:
        return tokenizer.tokenize(rendered.text)
    is_llama = tokenizer.info.maker and tokenizer.info.maker.name.startswith("llama")
    done: dict[tuple[str, bool], Tokenization] = {}
    ids, starts, ends, position = [], [], [], 0
    for stretch, is_control in rendered.parts:
        for text in llama_chat.cut(stretch) if is_llama else [stretch]:
            if not is_control or text.strip():
                if (part := done.get((text, is_control))) is None:
                    part = done[text, is_control] = tokenizer.tokenize(text, False, is_control)
                ids += part.ids
                starts.append(part.starts + position)
                ends.append(part.ends + position)
            position += len(text)
    spans = np.concatenate(starts), np.concatenate(ends)
    return Tokenization(rendered.text, ids, *spans, [], [], tokenizer.token)


def _run_template(
    chat_format: ChatFormat, child: TemplateChild, requests: Sequence[RenderRequest]
) -> list[Rendered | TokcoreError]:
    is_maker = chat_format.maker is not None
    # Most requests are the start of another, so each message is sent once.
    messages = {id(m): m for conversation, _ in requests for m in conversation.messages}
    numbers = {key: number for number, key in enumerate(messages)}
    shared = {
        **_named_tokens(chat_format.tokenizer),
        "documents": None,
        **requests[0].conversation.variables,
        **({"apart": _APART} if is_maker else {}),
    }
    jobs = [
        RenderJob(
            [numbers[id(message)] for message in conversation.messages],
            {"tools": conversation.tools, "add_generation_prompt": conversation.generation_prompt},
            TURN_MARK if turns else None,
        )
        for conversation, turns in requests
    ]
    sent = list(map(_text_only if is_maker else _with_reasoning_aliases, messages.values()))
    results: list[Rendered | TokcoreError] = []
    for result in child.render(sent, shared, jobs):
        if isinstance(result, TokcoreError):
            results.append(result)
        elif is_maker:
            texts = enumerate(result[0].split(_APART))
            results.append(_from_parts([MakerPart(text, n % 2 == 0) for n, text in texts]))
        else:
            results.append(Rendered(*result, variables=child.variables))
    return results


def _run_maker(
    chat_format: ChatFormat, conversation: Conversation, turns: bool
) -> Rendered | TokcoreError:
    assert chat_format.maker
    tokenizer = chat_format.tokenizer
    encode: Encoder = import_module(f"tokcore.backends.{chat_format.maker.backend}").encode
    refusal = f"{chat_format.label} refuses this conversation"
    try:
        with library_errors(refusal, "Change it, or give a template."):
            encoded = encode(
                tokenizer,
                list(map(_text_only, conversation.messages)),
                list(map(function_of, conversation.tools or [])),
                conversation.generation_prompt,
            )
    except TokcoreError as error:
        return error
    parts: list[MakerPart] = []
    after_text = False
    for turn in encoded:
        if turns:
            mark = TURN_MARK.format("" if turn.message is None else turn.message)
            parts.append(MakerPart(mark, is_control=True))
        for part in turn.parts:
            if isinstance(part, int):
                parts.append(MakerPart(tokenizer.token(part).piece, is_control=True))
            else:
                # Where one text follows another, its word-start mark decodes as a space.
                if after_text and tokenizer.marks_word_start:
                    parts.append(MakerPart(" ", is_control=True))
                parts.append(MakerPart(part, is_control=False))
            after_text = isinstance(part, str)
    return _from_parts(parts)


def with_string_content(conversation: Conversation) -> Conversation:
    """Return a copy in which missing content is "", and a list of only text is joined."""
    messages = []
    for message in conversation.messages:
        content = message.get("content", [])
        if isinstance(content, list) and all(map(is_text, content)):
            content = "\n".join(_text_only(message)["content"] if content else [])
        messages.append({**message, "content": content})
    return replace(conversation, messages=messages)


def _from_parts(parts: list[MakerPart]) -> Rendered:
    return Rendered("".join(part.text for part in parts), parts=parts)


def _named_tokens(tokenizer: Tokenizer) -> dict[str, str]:
    """Return `bos_token` and its like, as transformers hands them to a template."""
    info = tokenizer.info
    roles = {f"{role}_token": tokenizer.token(i).piece for role, i in info.roles.items()}
    return {name: piece for name, piece in {**roles, **info.named_tokens}.items() if piece}


def _with_reasoning_aliases(message: Json) -> Json:
    """Return a message with its reasoning under both usual names, as transformers does."""
    key = next(filter(message.__contains__, REASONING_KEYS), None)
    if key is None:
        return message
    return {"thinking": message[key], **message, "reasoning_content": message[key]}


def _text_only(message: Json) -> Json:
    """Return a message as the makers take it: its content is a list of texts, with no media."""
    content = message.get("content", "")
    parts = content if isinstance(content, list) else [content]
    if message["role"] == "tool" and not any(is_text(p) or is_media(p) for p in parts):
        parts = [json.dumps(content, ensure_ascii=False)]  # a result given as data
    texts = [part if isinstance(part, str) else part["text"] for part in filter(is_text, parts)]
    return {"tool_calls": [], **message, "content": texts}


def _parsed_arguments(call: Json) -> object:
    """Return a call's arguments, parsed if they are a JSON object in text, as OpenAI's are."""
    arguments = function_of(call).get("arguments") or {}
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments
    return json_copy(parsed)[0] if isinstance(parsed, dict) else arguments
