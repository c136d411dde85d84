"""Tracing one conversation for all of its shape.

Tracing takes a handful of renderings, but the rows of a set differ mostly in their texts. So a
copy with a placeholder for each text is traced once. A row is then rendered once, and if that
gives the copy's text with the row's own texts in place, the copy's spans carry over.
"""

import json
import re
from bisect import bisect_right
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from tokcore.errors import TokcoreError
from tokcore.operations.chat.advice import notes
from tokcore.operations.chat.checks import check
from tokcore.operations.chat.conversation import Conversation, Json, function_of, has_calls
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.marks import END_OF_REASONING, TAG, TOOLS
from tokcore.operations.chat.probe import probe
from tokcore.operations.chat.rendering import (
    MakerPart,
    Rendered,
    RenderRequest,
    from_parts,
    with_string_content,
)
from tokcore.operations.chat.tracing import TracedChat
from tokcore.operations.chat.warning import ChatWarning

# Nine letters and digits, as Mistral wants of a call's id. A number stands in for a number.
_PLACEHOLDER = re.compile(r"(?:zq|731)(\d{6})(?:z|7)")
_FIRST_NUMBER = 7_310_000_007
_AS_THEY_ARE = frozenset({"role", "type", "weight", "stop_reason"})
_COMPARED = frozenset({"id", "tool_call_id", "name"})  # templates match these with each other
_SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "description": "A"}}}


class Region(IntEnum):
    TYPED = 0
    DATA = 1
    TRAINED = 2
    BOUNDARY = 3  # between a prompt and its answer, where no merge has been looked for yet
    REPLY = 4  # the answer that ends the conversation


class Outline(NamedTuple):
    """What tracing found, as spans of the text. It holds none of the tokens."""

    regions: list[int]
    edges: list[int]  # the start and end of each
    warnings: tuple[ChatWarning, ...] = ()
    notes: tuple[str, ...] = ()
    prompt_tokens: int = 0  # what opening an answer would add, if it awaits one

    @classmethod
    def of(cls, traced: TracedChat) -> "Outline":
        conversation, last = traced.conversation, len(traced.conversation.messages) - 1
        reply = [traced.answer_spans[last]] if last in traced.answer_spans else []
        spans = {
            Region.TYPED: traced.typed_spans,
            Region.DATA: traced.data_spans.tolist(),
            Region.TRAINED: traced.trained_spans.tolist(),
            Region.REPLY: reply if conversation.is_answered else [],
        }
        prompt_tokens = 0
        if conversation.roles[-1] != "assistant" and not conversation.generation_prompt:
            with suppress(TokcoreError):
                prompted = TracedChat(traced.format, replace(conversation, generation_prompt=True))
                prompt_tokens = len(prompted.ids) - len(traced.ids)
        return cls(
            [region.value for region, some in spans.items() for _ in some],
            [edge for some in spans.values() for span in some for edge in span],
            tuple(warning._replace(tokens=[]) for warning in check(traced, None)),
            tuple(dict.fromkeys(notes(traced))),
            prompt_tokens,
        )


@lru_cache(1024)
def _placeholder(number: int) -> str:
    return f"zq{number:06}z"


def reactive_tags(chat_format: ChatFormat) -> re.Pattern[str]:
    """Return a pattern for what a format or a check may look for in a text."""
    tokenizer, tags = chat_format.tokenizer, {END_OF_REASONING}
    if chat_format.plain:
        tags |= {tokenizer.token(i).piece for i in tokenizer.info.roles.values()}
    elif not chat_format.maker:
        tags |= set(TAG.findall(chat_format.template or ""))
    return re.compile(f"({'|'.join(map(re.escape, sorted(tags)))})")


class Blanked:
    """A conversation with a placeholder for each of its `texts`. Those of one shape share a `key`.

    `tags` stay, with the whitespace around them, since a template may split a text there.
    """

    def __init__(self, conversation: Conversation, tags: re.Pattern[str]) -> None:
        self.original, self._tags = conversation, tags
        self.texts: list[str] = []
        self.is_padded = False  # whether one has outer whitespace, which a format may trim
        self._compared: dict[str, str] = {}
        self._messages = [self._object(message) for message in conversation.messages]
        self._tools = conversation.tools and list(map(self._tool, conversation.tools))
        settings = conversation.variables, conversation.generation_prompt, conversation.continues
        try:
            self.key = orjson.dumps([self._messages, self._tools, settings, conversation.plain])
        except TypeError:  # a huge number
            self.key = b""

    def conversation(self) -> Conversation:
        return replace(self.original, messages=self._messages, tools=self._tools, notes=())

    def filled(self, message: str) -> str:
        """Return a message about the copy as one about the original."""
        return _PLACEHOLDER.sub(lambda found: self.texts[int(found[1])][:60], message)

    def _tool(self, tool: Json) -> Json:
        """Return a tool with made-up parameters. Its text is not compared, so they can differ."""
        function = function_of(tool)
        named: Json = {key: function[key] for key in ("name", "description") if key in function}
        blank = {**self._object(named), "parameters": _SCHEMA}
        return blank if function is tool else {"type": "function", "function": blank}

    def _object(self, value: Json) -> Json:
        blank = value.copy()
        for key in value:
            if key not in _AS_THEY_ARE:
                blank[key] = self._value(value[key], key)
        return blank

    def _value(self, value: Any, key: str) -> Any:
        kind = type(value)
        if kind is str:
            if key in _COMPARED:
                return self._compared.setdefault(value, self._text(value))
            if self._tags.search(value):
                parts = enumerate(self._tags.split(value))
                return "".join(part if n % 2 else self._between(part) for n, part in parts)
            return self._text(value)
        if kind is dict and key == "arguments":
            return {self._text(name): self._value(item, key) for name, item in value.items()}
        if kind is dict:
            return self._object(value)
        if kind is list:
            return [self._value(item, key) for item in value]
        if kind is int or kind is float:
            self.texts.append(json.dumps(value))
            return _FIRST_NUMBER + 10 * (len(self.texts) - 1)
        return value

    def _text(self, text: str) -> str:
        if not (inner := text.strip()):
            return text
        self.is_padded |= len(inner) < len(text)
        self.texts.append(text)
        return _placeholder(len(self.texts) - 1)

    def _between(self, text: str) -> str:
        return text.replace(inner := text.strip(), self._text(inner), 1)


class _Gap(NamedTuple):
    """A place in the copy's text where a row has its own."""

    start: int
    end: int
    texts: list[int]  # the one that fills it, or those that the tools' text must hold
    is_tools: bool = False
    is_prose: bool = False  # otherwise it is written as JSON, and so may be escaped


class Shape:
    """A traced copy, from which the outline of each conversation with its key follows."""

    def __init__(self, traced: TracedChat) -> None:
        self.format = traced.format
        self._needs_strings = traced.refusal is not None
        self.specials = int(traced.special.sum())
        self._gaps = gaps = _gaps(traced)
        # A maker's encoder is slow, and is known to do no more to a text than to trim it.
        given = traced.conversation
        has_tools = given.tools or any(has_calls(m) or m["role"] == "tool" for m in given.messages)
        self._is_known = bool(traced.format.maker and not has_tools)
        parts = traced.layout.rendered.parts or []
        self._parts = [(part, _PLACEHOLDER.split(part.text)) for part in parts]
        bounds = [0, *(edge for gap in gaps for edge in gap[:2]), len(traced.text)]
        self._literals = [traced.text[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True)]
        outline = Outline.of(traced)
        # Whether an answer merges with its prompt depends on its text, unless all do.
        merges = probe(traced.format, traced.conversation.variables).merges
        boundaries = [] if merges else traced.boundaries
        self.outline = outline._replace(
            regions=outline.regions + [Region.BOUNDARY.value] * len(boundaries),
            edges=outline.edges + [edge for at in boundaries for edge in (at, at)],
            warnings=tuple(
                w for w in outline.warnings if (w.code, w.scope) != ("boundary-merge", "row")
            ),
        )
        # Each edge, as the literal that it lies in and its place there. One in a gap goes after it.
        starts = bounds[1:-1:2]
        literals = (bisect_right(starts, edge - 1) for edge in self.outline.edges)
        self._places = [
            (n, max(edge - bounds[2 * n], 0))
            for n, edge in zip(literals, self.outline.edges, strict=True)
        ]

    @classmethod
    def of(cls, chat_format: ChatFormat, blanked: Blanked) -> "Shape | None":
        """Return the shape, or None if the format refuses the copy or writes a look-alike."""
        with suppress(TokcoreError):
            traced = TracedChat(chat_format, blanked.conversation())
            if all(int(n) < len(blanked.texts) for n in _PLACEHOLDER.findall(traced.text)):
                return cls(traced)
        return None

    def request(self, blanked: Blanked) -> RenderRequest:
        """Return a row's conversation as the format took the copy."""
        given = blanked.original
        return RenderRequest(with_string_content(given) if self._needs_strings else given)

    def can_foresee(self, blanked: Blanked) -> bool:
        return self._is_known and not blanked.is_padded

    def foreseen(self, blanked: Blanked) -> Rendered:
        """Return what a row's rendering would be, where `can_foresee` says that it is known."""
        parts = []
        for part, pieces in self._parts:
            if len(pieces) > 1:
                own = [blanked.texts[int(p)] if n % 2 else p for n, p in enumerate(pieces)]
                part = MakerPart("".join(own), part.is_control)
            parts.append(part)
        return from_parts(parts)

    def edges_in(self, text: str, texts: list[str]) -> list[int] | None:
        """Return the outline's edges in a row's rendering, or None if it has another shape."""
        literals, at, starts = self._literals, len(self._literals[0]), [0]
        if not text.startswith(literals[0]):
            return None
        for n, gap in enumerate(self._gaps, 1):
            own: str | None = texts[gap.texts[0]]
            if gap.is_tools:
                after = "".join(texts[g.texts[0]] for g in self._gaps[n : n + 1]).strip()
                own = _tools_at(text, at, literals[n] + after, [texts[i] for i in gap.texts])
            elif not text.startswith(f"{own}{literals[n]}", at):
                own = _rewritten_at(text, at, literals[n], texts[gap.texts[0]], gap.is_prose)
            if own is None:
                return None
            starts.append(at + len(own))
            at += len(own) + len(literals[n])
        if at != len(text):
            return None
        return [starts[literal] + offset for literal, offset in self._places]


def _gaps(traced: TracedChat) -> list[_Gap]:
    """Return the placeholders in a copy's text. All that the tools add is one gap."""
    text, layout, roles = traced.text, traced.layout, traced.conversation.roles
    prose = {
        at
        for passage, span in layout.found
        if passage.field in ("text", "reasoning") and roles[passage.owner] != "tool"
        for at in (found.start() for found in _PLACEHOLDER.finditer(text, *span))
    }
    gaps = [
        _Gap(*found.span(), [int(found[1])], is_prose=found.start() in prose)
        for found in _PLACEHOLDER.finditer(text)
    ]
    of_tools = [span for passage, span in layout.found if passage.owner == TOOLS]
    if not (layout.tools and of_tools):
        return gaps
    first, last = min(of_tools)[0], max(of_tools)[1]
    others = [span for passage, span in layout.found if passage.owner != TOOLS]
    start = max([min(layout.tools[0], first), *(b for _, b in others if b <= first)])
    end = min([max(layout.tools[1], last), *(a for a, _ in others if a >= last)])
    inside = [gap for gap in gaps if start <= gap.start < end]
    tools = _Gap(start, end, [gap.texts[0] for gap in inside], is_tools=True)
    return sorted([*(gap for gap in gaps if gap not in inside), tools]) if inside else gaps


def _tools_at(text: str, at: int, following: str, needed: list[str]) -> str | None:
    """Return the text up to `following`, if it holds all the tools' names and descriptions."""
    end = text.find(following, at)
    own = text[at:end]
    return own if end >= 0 and all(t in own or _escaped(t) in own for t in needed) else None


def _rewritten_at(text: str, at: int, following: str, own: str, is_prose: bool) -> str | None:
    """Return a row's text as it stands at a place, if it is only trimmed there, or escaped."""
    if not is_prose and text.startswith(_escaped(own) + following, at):
        return _escaped(own)
    for trimmed in (own.strip(), own.rstrip(), own.lstrip()):
        if text.startswith(trimmed + following, at):
            lead, _, trail = own.partition(trimmed)
            # Where the template has the same whitespace, tracing takes that for the row's.
            is_unclear = (lead and text.endswith(lead, 0, at)) or (
                trail and following.startswith(trail)
            )
            return None if is_unclear else trimmed
    return None


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
