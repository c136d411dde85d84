"""A prompt that is as long as the one that OpenAI's API bills, which OpenAI does not publish.

Messages follow the recipe in OpenAI's cookbook. Tools are written as TypeScript, as Harry Marr
found for openai-chat-tokens. The words around them are stand-ins of the measured length.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokcore.backends.base import Tokenizer
from tokcore.backends.makers.turns import Part, Records, Turn, Variables
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.tokens import Entries

_FRAME = ("<|im_start|>", "<|im_end|>", "<|im_sep|>")
_FIRST_FRAME_ID = {"cl100k_base": 100_264, "o200k_base": 200_264}
_FRAMES = re.compile(f"({'|'.join(map(re.escape, _FRAME))})")
_HEADING = "# Tools\n\nfunctions\n\n"
_CALLING = " to=functions"


class FramedTiktoken(Tiktoken):
    """An encoding with the three tokens that frame a message, which tiktoken leaves out."""

    def __init__(self, encoding: Tokenizer) -> None:
        vars(self).update(encoding.__getstate__())
        first = _FIRST_FRAME_ID[encoding.info.origin]
        self._frame = dict(enumerate(_FRAME, first))
        self.special = self.special | {piece: i for i, piece in self._frame.items()}
        self.info = replace(self.info, stop_ids=(self.special["<|im_end|>"],))

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        ids: list[int] = []
        for n, part in enumerate(_FRAMES.split(text) if parse_special else [text]):
            ids += [self.special[part]] if n % 2 else super()._encode(part, parse_special)
        return ids

    def token_ids(self) -> Sequence[int]:
        return sorted([*super().token_ids(), *self._frame])

    def _has(self, token_id: int) -> bool:
        return token_id in self._frame or super()._has(token_id)

    def _entries(self, ids: Sequence[int]) -> Entries:
        found = super()._entries([0 if i in self._frame else i for i in ids])
        for n, piece in enumerate(map(self._frame.get, ids)):
            if piece:
                found.pieces[n], found.data[n], found.kinds[n] = piece, piece.encode(), "special"
        return found._replace(ids=ids)


def encode(
    tokenizer: Tokenizer,
    messages: Records,
    tools: Records,
    generation_prompt: bool,
    variables: Variables,
) -> list[Turn]:
    """The tools go after the first system message's text, or else in a turn of their own."""
    assert isinstance(tokenizer, FramedTiktoken)
    start, end, separator = map(tokenizer.special.__getitem__, _FRAME)
    described = _described(tools) if tools else []
    host = next((n for n, m in enumerate(messages) if m["role"] in ("system", "developer")), None)
    turns = []
    if tools and host is None:
        turns.append(Turn(None, [start, "system", separator, *described, end]))
    names: dict[object, str] = {}  # of the calls so far, by id
    for index, message in enumerate(messages):
        role, name, text = message["role"], message.get("name"), "".join(message["content"])
        calls = [*message["tool_calls"], *filter(None, [message.get("function_call")])]
        names |= {call.get("id"): call["name"] for call in calls}
        header = [role, ":", str(name)] if name else [role]
        if role in ("tool", "function"):
            header = [str(name or names.get(message.get("tool_call_id"), role))]
        body = [f"{text}\n", *described] if tools and index == host else [text]
        for call in calls:
            body += [_CALLING, call["name"], _as_text(call.get("arguments", ""))]
        turns.append(Turn(index, [start, *header, separator, *body, end]))
    if generation_prompt:
        turns.append(Turn(None, [start, "assistant", *_forced(variables), separator]))
    return turns


def _forced(variables: Variables) -> list[Part]:
    """Return what a choice of tool adds to the answer's header."""
    choice = variables.get("tool_choice", variables.get("function_call"))
    if isinstance(choice, dict):
        return [_CALLING, ".", str(choice.get("function", choice)["name"])]
    return [":"] if choice == "none" else []


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _described(tools: Records) -> list[str]:
    """Return the tools as a namespace of TypeScript, under its heading."""
    entries = []
    for tool in tools:
        fields = _fields(tool.get("parameters") or {}, 0)
        taken = f"_: {{\n{fields}\n}}" if fields else ""
        comment = f"// {tool['description']}\n" if tool.get("description") else ""
        entries.append(f"{comment}type {tool['name']} = ({taken}) => any;\n\n")
    return [_HEADING, f"namespace functions {{\n\n{''.join(entries)}}} // namespace functions"]


def _fields(schema: Mapping[str, Any], depth: int) -> str:
    """Return an object's properties, a line each. Only the outermost keep their descriptions."""
    lines = []
    for name, field in (schema.get("properties") or {}).items():
        if field.get("description") and not depth:
            lines.append(f"// {field['description']}")
        optional = "" if name in (schema.get("required") or ()) else "?"
        lines.append(f"{'  ' * depth}{name}{optional}: {_type(field, depth)},")
    return "\n".join(lines)


def _type(schema: Mapping[str, Any], depth: int) -> str:
    kind = schema.get("type", "any")
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_type(choice, depth) for choice in choices)
    if values := schema.get("enum"):
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in values)
    if isinstance(kind, list):
        return " | ".join(_type({**schema, "type": one}, depth) for one in kind)
    if kind == "object":
        return f"{{\n{_fields(schema, depth + 1)}\n}}"
    if kind == "array":
        return f"{_type(schema.get('items') or {}, depth)}[]"
    return "number" if kind == "integer" else str(kind)
