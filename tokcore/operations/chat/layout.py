"""What each stretch of a rendered conversation is: a turn, an answer, the tools or the prompt.

It takes a handful of renderings however long the conversation is, not one for each message.
"""

import re
from dataclasses import dataclass, replace

from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.locate import Located, locate
from tokcore.operations.chat.marks import Marker, Passage, is_media
from tokcore.operations.chat.rendering import (
    Render,
    Rendered,
    RenderRequest,
    renderer,
    text_of,
    try_render,
)
from tokcore.operations.chat.spans import Span, shared_end, shared_start

Prefix = tuple[int, bool]  # how many messages, and whether with the generation prompt

# A text's first line, or failing that its whole words and tags.
_LINE_OR_WHOLE_WORDS = re.compile(r"\s*\S[^\n]*\n+|.*[\s>\]:]|", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """A rendered conversation and the spans of its parts. The dicts are by message."""

    rendered: Rendered
    turns: dict[int, Span]
    found: list[tuple[Passage, Span]]
    missing: list[Passage]
    changed: list[tuple[Passage, str]]
    results: list[Span]
    answers: dict[int, Span]  # what the model would write, after the prompt for it
    tools: Span | None
    prompt_start: int  # where the generation prompt begins; the text's end without one
    prompt_differs_at: int | None  # where the last answer's prompt parts from its training text
    media: list[int]  # the messages that hold images or sounds
    media_dropped: bool


def lay_out(chat_format: ChatFormat, conversation: Conversation) -> Layout:
    """Render a conversation, and return where each of its parts lies in the text."""
    marker = Marker(conversation)
    wanted = [] if chat_format.template is None else _usual_prefixes(conversation)
    requests = [RenderRequest(conversation), RenderRequest(marker.marked, turns=True)]
    with renderer(chat_format) as render:
        rendered, marked, *shorter = render(
            requests + [RenderRequest(conversation.first(*prefix)) for prefix in wanted]
        )
        if isinstance(rendered, TokcoreError):
            raise rendered
        text = rendered.text
        located = locate(render, marker, text, text_of(marked))
        known = dict(zip(wanted, map(text_of, shorter), strict=True))
        prefixes = _Prefixes(render, conversation, text, known)
        turns = located.turns if chat_format.maker else prefixes.complete_turns(located)
        answers = prefixes.answers(turns, located.starts)
        media = [n for n, m in enumerate(conversation.messages) if _has_media(m.get("content"))]
        return Layout(
            rendered,
            turns,
            located.found,
            located.missing,
            located.changed,
            located.results,
            answers,
            _tools(render, conversation, text),
            prefixes.end(len(conversation.messages)),
            None if chat_format.maker else prefixes.differs_at(max(answers, default=0)),
            media,
            bool(media) and try_render(render, _without_media(conversation)) == text,
        )


def _usual_prefixes(conversation: Conversation) -> list[Prefix]:
    """Return the prefixes that are nearly always needed, so that they go with the first trip."""
    count = len(conversation.messages)
    answers = [n for n, role in enumerate(conversation.roles) if n and role == "assistant"]
    wanted = {(count, False)}
    if answers:
        wanted |= {(answers[0], True), (answers[-1], True), (answers[-1] + 1, False)}
    return list(wanted - {(count, conversation.generation_prompt)})


class _Prefixes:
    """What the conversation's first messages show when they are rendered alone."""

    def __init__(
        self, render: Render, conversation: Conversation, text: str, known: dict[Prefix, str | None]
    ) -> None:
        self._render, self._conversation, self._text = render, conversation, text
        self._roles = conversation.roles
        self._texts = {**known, (len(self._roles), conversation.generation_prompt): text}

    def _first(self, count: int, prompt: bool = False) -> str | None:
        """Return the text of the first `count` messages, or None if the format refuses them."""
        if count and (count, prompt) not in self._texts:
            shorter = self._conversation.first(count, prompt)
            self._texts[count, prompt] = try_render(self._render, shorter)
        return self._texts.get((count, prompt))

    def end(self, count: int) -> int:
        """Return where the first `count` messages end in the whole text."""
        whole = self._text if count == len(self._roles) else ""  # if it needs a generation prompt
        return shared_start(self._first(count) or whole, self._text)

    def complete_turns(self, located: Located) -> dict[int, Span]:
        """Return the turns. One that no loop shows is what its message adds to the text."""
        turns, starts = dict(located.turns), located.starts
        for index, role in enumerate(self._roles):
            if index in turns or (located.turns and index not in starts):
                continue
            # A system prompt is often hoisted, and a tool's result written within its call's turn.
            if role == "system" or (role == "tool" and located.turns):
                continue
            start, end = self.end(index), self.end(index + 1)
            before, after = turns.get(index - 1, (0, 0))
            if before < starts.get(index, -1) < after:
                turns[index - 1] = before, max(before, min(start, starts[index]))
            if start <= starts.get(index, start) < end:
                turns[index] = start, end
        return turns

    def answers(self, turns: dict[int, Span], starts: dict[int, int]) -> dict[int, Span]:
        """Return what the model writes of each assistant's turn: all that follows its prompt."""
        answers, count = {}, len(self._roles)
        prompts: dict[bool, tuple[str, str]] = {}  # it can differ after a tool's result
        for index, (start, end) in sorted(turns.items()):
            if self._roles[index] != "assistant":
                continue
            after_tool = index > 0 and self._roles[index - 1] == "tool"
            if after_tool not in prompts:
                prompts[after_tool] = self._prompt(index, start)
            header, lead = prompts[after_tool]
            # What closes the whole text, such as EOS, is part of the last answer. A header is not.
            if index == count - 1 and not (header and self._text.startswith(header, end)):
                end = self.end(count)
            opening = self._text[start : starts.get(index, end)]
            if self._text.endswith(lead, 0, start):
                start -= len(lead)
            answers[index] = start + _header_length(opening, header), end
        return answers

    def _prompt(self, index: int, start: int) -> tuple[str, str]:
        """Return the part of an answer's turn that its prompt holds, and any space before it.

        The space is what the prompt stops short of the turn by. A turn can open with more than a
        header, such as what closes the tools' results.
        """
        # An opening answer has no prompt, but the whole conversation's has the header.
        prompt = self._first(index or len(self._roles), True) or ""
        if index and prompt.startswith(self._text[:start]):
            return prompt[start:], ""
        if index and self._text.startswith(prompt) and self._text[len(prompt) : start].isspace():
            return "", self._text[len(prompt) : start]
        bare = self._first(index or len(self._roles)) or prompt
        return prompt[shared_start(prompt, bare) :], ""

    def differs_at(self, index: int) -> int | None:
        """Return where an answer's prompt stops being the start of the text that holds both."""
        prompt, whole = self._first(index, True), self._first(index + 1) if index else None
        if prompt is None or whole is None or whole.startswith(prompt):
            return None
        return shared_start(whole, prompt)


def _header_length(opening: str, header: str) -> int:
    """Return how far into `opening` the header reaches, or its part that names the speaker."""
    if header in opening:
        return opening.index(header) + len(header)
    shared = _LINE_OR_WHOLE_WORDS.match(opening, 0, shared_start(opening, header))
    return shared.end() if shared else 0


def _tools(render: Render, conversation: Conversation, text: str) -> Span | None:
    """Return the span that the tools add to the text, with any instructions about them."""
    without = try_render(render, replace(conversation, tools=None)) if conversation.tools else None
    if without is None or without == text:
        return None
    start = shared_start(text, without)
    end = len(text) - shared_end(text[start:], without[start:])
    # Two control tokens can begin alike, which would take in the one after the tools.
    while start and text[start - 1] == text[end - 1] and not text[start - 1].isspace():
        start, end = start - 1, end - 1
    return start, end


def _has_media(content: object) -> bool:
    return isinstance(content, list) and any(map(is_media, content))


def _without_media(conversation: Conversation) -> Conversation:
    messages = [
        {**message, "content": [part for part in message["content"] if not is_media(part)]}
        if _has_media(message.get("content"))
        else message
        for message in conversation.messages
    ]
    return replace(conversation, messages=messages)
