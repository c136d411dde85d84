"""A conversation's text in a format, and that text's tokens."""

import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers import llama as llama_chat
from tokcore.backends.makers.turns import Encoder
from tokcore.errors import TokcoreError, library_errors
from tokcore.operations.chat.conversation import (
    Conversation,
    Json,
    function_of,
    with_parsed_arguments,
)
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.marks import REASONING_KEYS, TURN_MARK, is_media, is_text
from tokcore.operations.chat.sandbox import RenderJob, TemplateChild, running
from tokcore.operations.chat.spans import Span
from tokcore.tokens import Tokenization

# A template can only write text, so Llama 4's puts this around each text that Meta encodes on its
# own. No message can guess it.
_APART = secrets.token_hex(8)
# As in transformers, this follows a message that is left open, and the text is cut where it lands.
_OPEN = f"zq{secrets.token_hex(8)} "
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
        run = _run_plain if chat_format.plain else _run_maker
        yield partial(_leaving_open, lambda requests: [run(chat_format, *r) for r in requests])
        return
    with running(chat_format.template) as child:
        yield partial(_leaving_open, partial(_run_template, chat_format, child))


def text_of(result: Rendered | TokcoreError) -> str | None:
    """Return a rendering's text, or None if the format refused it."""
    return result.text if isinstance(result, Rendered) else None


def try_render(render: Render, conversation: Conversation, turns: bool = False) -> str | None:
    """Return the text of a copy that the user never asked for, or None if it is refused."""
    return text_of(render([RenderRequest(conversation, turns)])[0])


def as_served(chat_format: ChatFormat, conversation: Conversation) -> Conversation:
    """Return the conversation as a server hands it to the format, or raise if none would."""
    if taken := [name for name in RESERVED if name in conversation.variables]:
        raise TokcoreError(f"{taken[0]} has a setting of its own. Take it out of the variables.")
    if conversation.continues and conversation.generation_prompt:
        raise TokcoreError(
            "continue_final_message leaves the last message open, and the generation prompt opens "
            "another. Turn one of them off."
        )
    if maker := chat_format.maker:
        for number, role in enumerate(conversation.roles, 1):
            if role not in maker.roles:
                raise TokcoreError(
                    f"Message {number} has the role {role!r}, which {chat_format.label} "
                    f"does not know. Use one of: {', '.join(maker.roles)}."
                )
    return conversation if maker and maker.raw_arguments else with_parsed_arguments(conversation)


def encoded_parts(tokenizer: Tokenizer, rendered: Rendered) -> list[tuple[int, str, bool]]:
    """Return the start, text and `is_control` of each stretch that is encoded on its own."""
    if rendered.parts is None:
        return [(0, rendered.text, True)]
    parts, maker = rendered.parts, tokenizer.info.maker
    if maker and maker.name.startswith("llama") and len(rendered.text) > llama_chat.longest_uncut():
        parts = [
            MakerPart(text, is_control)
            for stretch, is_control in parts
            for text in ([stretch] if is_control else llama_chat.cut(stretch))
        ]
    starts = accumulate([len(text) for text, _ in parts], initial=0)
    return [
        (start, text, is_control)
        for start, (text, is_control) in zip(starts, parts, strict=False)
        if text and not (is_control and text == " ")
    ]


def tokenize_rendered(tokenizer: Tokenizer, rendered: Rendered) -> Tokenization:
    """Return a rendered text's tokens, encoding it in parts where its maker does."""
    if not rendered.parts or not rendered.text:
        return tokenizer.tokenize(rendered.text)
    done: dict[tuple[str, bool], Tokenization] = {}
    ids, starts, ends, changes = [], [], [], []
    for at, text, is_control in encoded_parts(tokenizer, rendered):
        if (part := done.get((text, is_control))) is None:
            part = done[text, is_control] = tokenizer.tokenize(text, False, is_control)
        ids += part.ids
        starts.append(part.starts + at)
        ends.append(part.ends + at)
        changes += [c._replace(start=c.start + at, end=c.end + at) for c in part.changes]
    spans = np.concatenate(starts), np.concatenate(ends)
    return Tokenization(rendered.text, ids, *spans, changes, [], tokenizer.token)


def _leaving_open(
    render: Render, requests: Sequence[RenderRequest]
) -> list[Rendered | TokcoreError]:
    """Render, and end each text that continues a message where that message does."""
    tagged = [
        r._replace(conversation=_tagged(r.conversation)) if r.conversation.continues else r
        for r in requests
    ]
    return [
        _cut_at_tag(result) if conversation.continues and isinstance(result, Rendered) else result
        for (conversation, _), result in zip(requests, render(tagged), strict=True)
    ]


def _tagged(conversation: Conversation) -> Conversation:
    *earlier, last = conversation.messages
    content = last.get("content")
    if isinstance(content, str):
        content += _OPEN
    elif isinstance(content, list) and content and isinstance(content[-1], dict):
        content = [*content[:-1], {**content[-1], "text": f"{content[-1].get('text', '')}{_OPEN}"}]
    return replace(conversation, messages=[*earlier, {**last, "content": content or ""}])


def _cut_at_tag(rendered: Rendered) -> Rendered | TokcoreError:
    text, found, rest = rendered.text.rpartition(_OPEN.strip())
    if not found:
        return TokcoreError(
            "The last message has no text in the prompt to continue. Give it some, or take "
            "continue_final_message out."
        )
    text = text if rest.startswith(" ") else text.rstrip()  # the template trims the message
    parts, left = [], len(text)
    for part in rendered.parts or ():
        parts.append(part._replace(text=part.text[:left]))
        left -= len(parts[-1].text)
    blocks = rendered.generated
    generated = blocks and [(start, min(end, len(text))) for start, end in blocks]
    return Rendered(text, generated, parts or None, rendered.variables)


def _run_plain(chat_format: ChatFormat, conversation: Conversation, turns: bool) -> Rendered:
    """Return the messages' texts joined, as TRL trains on a prompt and its completion."""
    tokenizer = chat_format.tokenizer
    before = after = eos = ""
    if conversation.plain == "text":
        before, after = (
            "".join(tokenizer.token(i).piece for i in ids)
            for ids in (tokenizer.prefix, tokenizer.suffix)
        )
        eos = _named_tokens(tokenizer).get("eos_token", "") if conversation.is_answered else ""
    texts = ["".join(_text_only(message)["content"]) for message in conversation.messages]
    texts[-1] = texts[-1].removesuffix(eos) + eos
    bounds = pairwise(accumulate(map(len, texts), initial=len(before)))
    generated = [
        s for s, role in zip(bounds, conversation.roles, strict=True) if role == "assistant"
    ]
    if turns:
        texts = [TURN_MARK.format(n) + text for n, text in enumerate(texts)]
    parts = [MakerPart(text, True) for text in (before, "".join(texts), after)]
    return from_parts(parts)._replace(generated=generated)


def _run_template(
    chat_format: ChatFormat, child: TemplateChild, requests: Sequence[RenderRequest]
) -> list[Rendered | TokcoreError]:
    is_maker = chat_format.maker is not None
    prepared = _text_only if is_maker else _with_reasoning_aliases
    shared = {
        **_named_tokens(chat_format.tokenizer),
        "documents": None,
        **({"apart": _APART} if is_maker else {}),
    }
    jobs = [
        RenderJob(
            {
                **conversation.variables,
                "messages": list(map(prepared, conversation.messages)),
                "tools": conversation.tools,
                "add_generation_prompt": conversation.generation_prompt,
            },
            TURN_MARK if turns else None,
        )
        for conversation, turns in requests
    ]
    results: list[Rendered | TokcoreError] = []
    for result in child.render(shared, jobs):
        if isinstance(result, TokcoreError):
            results.append(result)
        elif is_maker:
            texts = enumerate(result[0].split(_APART))
            results.append(from_parts([MakerPart(text, n % 2 == 0) for n, text in texts]))
        else:
            results.append(Rendered(*result, None, child.variables))
    return results


def _run_maker(
    chat_format: ChatFormat, conversation: Conversation, turns: bool
) -> Rendered | TokcoreError:
    assert chat_format.maker
    tokenizer = chat_format.tokenizer
    encode: Encoder = import_module(f"tokcore.backends.makers.{chat_format.maker.encoder}").encode
    refusal = f"{chat_format.label} refuses this conversation"
    try:
        with library_errors(refusal, "Change it, or give a template."):
            encoded = encode(
                tokenizer,
                list(map(_text_only, conversation.messages)),
                list(map(function_of, conversation.tools or [])),
                conversation.generation_prompt,
                conversation.variables,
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
    return from_parts(parts)._replace(variables=list(chat_format.maker.reads))


def with_string_content(conversation: Conversation) -> Conversation:
    """Return a copy in which missing content is "", and a list of only text is joined."""
    messages = []
    for message in conversation.messages:
        content = message.get("content", [])
        if isinstance(content, list) and all(map(is_text, content)):
            content = "\n".join(_text_only(message)["content"] if content else [])
        messages.append({**message, "content": content})
    return replace(conversation, messages=messages)


def from_parts(parts: list[MakerPart]) -> Rendered:
    return Rendered("".join([part.text for part in parts]), parts=parts)


def _named_tokens(tokenizer: Tokenizer) -> dict[str, str]:
    """Return `bos_token` and its like, as transformers hands them to a template."""
    info = tokenizer.info
    roles = {f"{role}_token": tokenizer.token(i).piece for role, i in info.roles.items()}
    return {name: piece for name, piece in {**roles, **info.named_tokens}.items() if piece}


def _with_reasoning_aliases(message: Json) -> Json:
    """Return a message with its reasoning under both usual names, as transformers does."""
    if message.keys().isdisjoint(REASONING_KEYS):
        return message
    key = next(filter(message.__contains__, REASONING_KEYS))
    return {"thinking": message[key], **message, "reasoning_content": message[key]}


def _text_only(message: Json) -> Json:
    """Return a message as the makers take it: its content a list of texts, and its calls flat."""
    content = message.get("content", "")
    parts = content if isinstance(content, list) else [content]
    if message["role"] == "tool" and not any(is_text(p) or is_media(p) for p in parts):
        parts = [json.dumps(content, ensure_ascii=False)]  # a result given as data
    texts = [part if isinstance(part, str) else part["text"] for part in filter(is_text, parts)]
    calls = [
        {"id": call.get("id"), "name": called["name"], "arguments": called.get("arguments") or {}}
        for call in message.get("tool_calls", [])
        for called in [function_of(call)]
    ]
    return {**message, "content": texts, "tool_calls": calls}
