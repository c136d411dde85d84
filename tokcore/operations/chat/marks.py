"""Marks that show where each input lands in a rendered text.

A marked copy of the conversation is rendered beside the real one. Marks are letters and digits,
which survive JSON and changes of case. They go inside a text's outer whitespace and around its
tags, so that a template that trims, or splits at `</think>`, does to the copy what it does to
the original.
"""

import re
import secrets
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from tokcore.operations.chat.conversation import Conversation, Json, function_of

Field = Literal["text", "reasoning", "tool call", "tool result", "tool"]

REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
END_OF_REASONING = "</think>"  # where it is part of an answer's text
TOOLS = -1  # the owner of the tools' passages
RESULT = 999_999_999  # in a turn mark: one of the `tool_responses` of an assistant's message

_STEM = f"zq{secrets.token_hex(3)}"
TURN_MARK = _STEM + "t{}z"
_MARK = re.compile(rf"{_STEM}([tse])(\d{{0,9}})z", re.IGNORECASE)
TAG = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{2,30}\]")
_UNIT = re.compile(rf"{TAG.pattern}|\s+|\S")
_MOST_TAGS = 16


class Passage(NamedTuple):
    """A marked stretch of a text, with the tags and whitespace on either side of it."""

    owner: int  # a message's index, or TOOLS
    field: Field
    name: str  # of the tool, if any
    text: str
    before: str
    after: str

    def widened(self, rendered: str, start: int, end: int) -> tuple[int, int]:
        """Return its span, widened by as much of what surrounded it as was rendered too."""
        for unit in reversed(_UNIT.findall(self.before)):
            if not rendered.endswith(unit, 0, start):
                break
            start -= len(unit)
        for unit in _UNIT.findall(self.after):
            if not rendered.startswith(unit, end):
                break
            end += len(unit)
        return start, end


class FoundMark(NamedTuple):
    """A mark in a rendered text. Its number is a message's or a passage's."""

    kind: str  # t: a turn begins; s and e: a passage starts and ends
    number: int | None
    position: int


def read_marks(marked: str) -> tuple[str, list[FoundMark]]:
    """Return the text without its marks, and the marks with their places in it."""
    parts = _MARK.split(marked)
    marks, position = [], 0
    for text, kind, number in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        position += len(text)
        marks.append(FoundMark(kind.lower(), int(number) if number else None, position))
    return "".join(parts[::3]), marks


def is_text(part: object) -> bool:
    """Return whether one part of a message's content is text, and not an image or a sound."""
    return isinstance(part, str) or (isinstance(part, dict) and isinstance(part.get("text"), str))


def is_media(part: object) -> bool:
    kind = str(part.get("type")) if isinstance(part, dict) and not is_text(part) else ""
    return any(medium in kind for medium in ("image", "audio", "video", "file", "document"))


class Marker:
    """Makes `marked`, a copy of a conversation with marks around each of its `passages`."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.passages: list[Passage] = []
        self.marked = replace(
            conversation,
            messages=[self._message(*item) for item in enumerate(conversation.messages)],
            tools=conversation.tools
            and [self._function(tool, "description", TOOLS, "tool") for tool in conversation.tools],
        )

    def _message(self, index: int, message: Json) -> Json:
        marked = dict(message)
        for key in filter(message.__contains__, REASONING_KEYS):
            marked[key] = self._value(message[key], index, "reasoning")
        if "content" in message:
            marked["content"] = self._value(message["content"], index, "text")
        if calls := message.get("tool_calls"):
            marked["tool_calls"] = [
                self._function(call, "arguments", index, "tool call") for call in calls
            ]
        if isinstance(old := message.get("function_call"), dict):
            marked["function_call"] = self._function(old, "arguments", index, "tool call")
        if isinstance(results := message.get("tool_responses"), list):
            marked["tool_responses"] = [
                self._function(result, "response", index, "tool result")
                if isinstance(result, dict)
                else result
                for result in results
            ]
        return marked

    def _function(self, item: Json, detail: str, owner: int, field: Field) -> Json:
        inner = function_of(item)
        name = str(inner.get("name"))
        marked = inner | {
            key: self._value(inner[key], owner, field, name)
            for key in ("name", detail)
            if key in inner
        }
        return marked if inner is item else {**item, "function": marked}

    def _value(self, value: Any, owner: int, field: Field, name: str = "") -> Any:
        """Return a JSON value with every text in it marked, and record those passages."""
        if isinstance(value, list):
            return [self._value(item, owner, field, name) for item in value]
        if isinstance(value, dict) and not is_media(value):
            return {
                key: item if key == "type" else self._value(item, owner, field, name)
                for key, item in value.items()
            }
        if not isinstance(value, str) or not value:
            return value
        spans = _stretches(value)
        bounds = [0, *(bound for span in spans for bound in span), len(value)]
        marked = [value[: spans[0][0]]]
        for n, (start, end) in enumerate(spans):
            before, after = value[bounds[2 * n] : start], value[end : bounds[2 * n + 3]]
            number = len(self.passages)
            self.passages.append(Passage(owner, field, name, value[start:end], before, after))
            marked += [f"{_STEM}s{number}z", value[start:end], f"{_STEM}e{number}z", after]
        return "".join(marked)


def _stretches(text: str) -> list[tuple[int, int]]:
    """Return the spans to mark: what lies between tags, without its outer whitespace."""

    def trimmed(start: int, end: int) -> tuple[int, int]:
        part = text[start:end]
        return end - len(part.lstrip()), start + len(part.rstrip())

    tags = [bound for tag in TAG.finditer(text) for bound in tag.span()]
    bounds = [0, *(tags if len(tags) <= 2 * _MOST_TAGS else []), len(text)]
    spans = [span for span in map(trimmed, bounds[::2], bounds[1::2]) if span[0] < span[1]]
    return spans or [trimmed(0, len(text)) if text.strip() else (0, len(text))]
