"""What each stretch of a rendered conversation is: a turn, an answer, the tools or the prompt.

It takes a handful of renderings however long the conversation is, not one for each message.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.formats import Format, Render, Rendered
from tokcore.operations.chat.locate import attempt, locate, shared_end, shared_start
from tokcore.operations.chat.marks import Piece, is_media
from tokcore.operations.chat.sandbox import Span

# A text's first line, or failing that its whole words and tags.
_WHOLE = re.compile(r"\s*\S[^\n]*\n+|.*[\s>\]:]|", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    rendered: Rendered
    turns: dict[int, Span]
    found: list[tuple[Piece, Span]]
    missing: list[Piece]
    answers: dict[int, Span]  # what the model would write, after the prompt for it
    tools: Span | None
    prompt_start: int  # where the generation prompt begins; the text's end without one
    prompt_differs_at: int | None  # where the last answer's prompt parts from its training text
    media: list[int]  # the messages that hold images or sounds
    media_dropped: bool


def lay_out(chat_format: Format, conversation: Conversation) -> Layout:
    with chat_format.renderer() as render:
        rendered = render(conversation, False)
        text, messages = rendered.text, conversation.messages

        @cache
        def upto(count: int, prompt: bool = False) -> str | None:
            if (count, prompt) == (len(messages), conversation.generation_prompt):
                return text
            return attempt(render, conversation.first(count, prompt)) if count else None

        turns, found, missing, starts = locate(render, conversation, text)
        if not chat_format.maker:
            # Without a loop to watch, a turn is what one more message adds to the text.
            for index in sorted(set(starts if turns else range(len(messages))) - set(turns)):
                if index > 0 or (index == 0 and messages[0]["role"] != "system"):
                    start, end = (shared_start(upto(index + n) or "", text) for n in (0, 1))
                    if start <= starts.get(index, start) < end:
                        turns[index] = start, end
        bare = upto(len(messages))
        prompt_start = len(text) if bare is None else shared_start(bare, text)
        spoken = [i for i in sorted(turns) if messages[i]["role"] == "assistant"]
        header, differs_at = "", None
        if spoken:
            last = spoken[-1]
            # An opening answer has no prompt, but the whole conversation's shows the header too.
            prompt = upto(last or len(messages), True) or ""
            header = prompt[shared_start(prompt, upto(last or len(messages)) or prompt) :]
            whole = None if chat_format.maker or not last else upto(last + 1)
            if whole is not None and not whole.startswith(prompt):
                differs_at = shared_start(whole, prompt)
        answers = {}
        for index in spoken:
            start, end = turns[index]
            # What closes the whole text, such as EOS, is part of the last answer.
            end = prompt_start if index == len(messages) - 1 else end
            answers[index] = _answer_start(text, header, start, starts.get(index, end)), end
        media = [n for n, message in enumerate(messages) if _media(message.get("content"))]
        return Layout(
            rendered,
            turns,
            found,
            missing,
            answers,
            _tools(render, conversation, text),
            prompt_start,
            differs_at,
            media,
            bool(media) and attempt(render, _without_media(conversation)) == text,
        )


def _answer_start(text: str, header: str, start: int, content_start: int) -> int:
    """After the generation prompt, or after the part of it that names the speaker."""
    opening = text[start:content_start]
    if header in opening:
        return start + opening.index(header) + len(header)
    shared = _WHOLE.match(opening, 0, shared_start(opening, header))
    return start + (shared.end() if shared else 0)


def _tools(render: Render, conversation: Conversation, text: str) -> Span | None:
    """What the tools add to the text, with the instructions that come with them."""
    without = attempt(render, replace(conversation, tools=None)) if conversation.tools else None
    if without is None or without == text:
        return None
    start = shared_start(text, without)
    end = len(text) - shared_end(text[start:], without[start:])
    # Two control tokens can begin alike, which would take in the one after the tools.
    while start and text[start - 1] == text[end - 1] and not text[start - 1].isspace():
        start, end = start - 1, end - 1
    return start, end


def _media(content: object) -> bool:
    return isinstance(content, list) and any(map(is_media, content))


def _without_media(conversation: Conversation) -> Conversation:
    messages = [
        {**message, "content": [part for part in message["content"] if not is_media(part)]}
        if _media(message.get("content"))
        else message
        for message in conversation.messages
    ]
    return replace(conversation, messages=messages)
