"""Conversations as people hold them: OpenAI-style or ShareGPT, as JSON, JSON Lines or objects.

OpenAI-style messages reach the template as they are, as they would in `apply_chat_template`.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokcore.errors import TokcoreError
from tokcore.text import clean, counted, surrogate_note

Json = dict[str, Any]

ROLES = ("system", "user", "assistant", "tool")
_SHAREGPT_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "function"), "tool"),
}
_MESSAGE_LIST_KEYS = ("messages", "conversations", "conversation")
_KNOWN_KEYS = {
    *_MESSAGE_LIST_KEYS,
    "role",
    "content",
    "from",
    "value",
    "system",
    "tools",
    "tool_calls",
}
_SHAPE_ADVICE = (
    'Give a list such as [{"role": "user", "content": "Hi"}], '
    'or an object that holds one under "messages" or "conversations".'
)
_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN_VARIABLES = re.compile(r"(?<![,\s])[,\s]+(?=[^\W\d]\w*\s*=)")
# As text, Python's False would count as true.
_PYTHON_WORDS = {"true": True, "false": False, "none": None}
_DEEPEST = 100


@dataclass(frozen=True)
class Conversation:
    """Messages that have been checked, with all else that a template is given."""

    messages: list[Json]
    tools: list[Json] | None = None
    variables: Json = field(default_factory=dict)  # for the template
    generation_prompt: bool = False
    notes: tuple[str, ...] = ()

    @property
    def roles(self) -> list[str]:
        return [message["role"] for message in self.messages]

    def first(self, count: int, generation_prompt: bool = False) -> "Conversation":
        """Return this conversation, cut to its first `count` messages."""
        return replace(self, messages=self.messages[:count], generation_prompt=generation_prompt)

    def to_json(self) -> str:
        extras = {"tools": self.tools, "chat_template_kwargs": self.variables}
        value = {"messages": self.messages, **{k: v for k, v in extras.items() if v}}
        return json.dumps(value, ensure_ascii=False, indent=2)


def as_conversation(given: object) -> Conversation:
    """Return the conversation in a value, or in the file that a `Path` names.

    A string is always JSON and never a path, since it may be a visitor's.
    """
    return parse(read_file(Path(given)) if isinstance(given, os.PathLike) else given)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TokcoreError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def split_conversations(data: str | bytes) -> list[object]:
    """Return the conversations in a text or file, not yet checked.

    It may hold one, a list of them, or one on each line.
    """
    values = _json_values(decode_file(data) if isinstance(data, bytes) else data)
    if len(values) == 1 and isinstance(values[0], list) and values[0]:
        values = values[0]
    return values if any(map(_holds_messages, values)) else [values]


def decode_file(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise TokcoreError(
            f"The file is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8."
        ) from None


def parse(value: object) -> Conversation:
    """Return one checked conversation, from JSON text or from lists and dicts."""
    if isinstance(value, Conversation):
        return value
    if isinstance(value, str | bytes):
        found = split_conversations(value)
        if len(found) > 1:
            raise TokcoreError(f"This is {counted(len(found), 'conversation')}. Give one of them.")
        value = found[0]
    value, notes = json_copy(value)
    record = _lower_keys(value) if isinstance(value, dict) else {"messages": value}
    turns = next((record[key] for key in _MESSAGE_LIST_KEYS if record.get(key) is not None), None)
    turns = _unpacked(turns, "messages")
    if not isinstance(turns, list):
        raise TokcoreError(f"There is no list of messages here. {_SHAPE_ADVICE}")
    if not turns:
        raise TokcoreError("The conversation has no messages. Add one.")
    messages = _messages(turns, notes)
    if system := record.get("system"):
        given = _message({"role": "system", "content": system}, "The system prompt", notes)
        messages = messages if messages[0] == given else [given, *messages]
    variables = _unpacked(record.get("chat_template_kwargs"), "template variables") or {}
    if not isinstance(variables, dict):
        raise TokcoreError('The template variables are not an object. Write {"name": value}.')
    if record.get("documents"):
        variables = {"documents": record["documents"], **variables}
    tools = parse_tools(record.get("tools", record.get("functions")))
    prompt = record.get("add_generation_prompt") is True
    return Conversation(messages, tools, variables, prompt, tuple(dict.fromkeys(notes)))


def parse_tools(value: object) -> list[Json] | None:
    """Return a checked list of tools, from a list or from JSON text."""
    tools = _unpacked(value, "tools")
    if tools is None:
        return None
    if not isinstance(tools, list) or not all(map(_is_function, tools)):
        raise TokcoreError(
            "The tools are not a list of named functions. Write each as "
            '{"type": "function", "function": {"name": …, "parameters": …}}.'
        )
    return tools


def function_of(item: Json) -> Json:
    """Return a tool's or a call's function, which some data sets leave unwrapped."""
    inner = item.get("function")
    return inner if isinstance(inner, dict) else item


def json_copy(value: object) -> tuple[Any, list[str]]:
    """Return a copy in JSON's own types, and a note if lone surrogates had to be replaced."""
    replaced = 0

    def copy(item: object, depth: int) -> Any:
        nonlocal replaced
        if depth > _DEEPEST:
            raise TokcoreError("The conversation is nested too deeply. Flatten it.")
        if isinstance(item, str):
            text, count = clean(item)
            replaced += count
            return text
        if item is None or isinstance(item, int | float):
            return item
        if isinstance(item, Mapping):
            return {copy(str(key), depth): copy(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, Sequence) and not isinstance(item, bytes):
            return [copy(inner, depth + 1) for inner in item]
        raise TokcoreError(
            f"The conversation holds a {type(item).__name__}. Use lists, dicts, text and numbers."
        )

    return copy(value, 0), [surrogate_note(replaced)] if replaced else []


def _json_values(text: str, what: str = "conversation") -> list[Any]:
    """Return the JSON values that follow each other in a text."""
    values: list[Any] = []
    decoder, position = json.JSONDecoder(strict=False), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            near = text[max(error.pos - 12, error.pos - error.colno + 1) : error.pos + 12]
            raise TokcoreError(
                f"The JSON of the {what} is not valid at line {error.lineno}, column "
                f"{error.colno}, near {near!r}: {error.msg.removesuffix(' at')}. "
                "Correct it there; JSON has no comments, code fences or trailing commas."
            ) from None
        except (RecursionError, ValueError):
            raise TokcoreError(
                f"The JSON of the {what} is nested too deeply or has a huge number. Simplify it."
            ) from None
        values.append(value)
    if not values:
        raise TokcoreError(f"The {what} is empty. {_SHAPE_ADVICE}")
    return values


def _unpacked(value: object, what: str) -> Any:
    """Return a field's value, parsed if it is JSON text, as it is in many data sets."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    values = _json_values(value, what)
    return json_copy(values[0] if len(values) == 1 else values)[0]


def _holds_messages(value: object) -> bool:
    if isinstance(value, dict):
        return any(key.strip().lower() in _MESSAGE_LIST_KEYS for key in value)
    return isinstance(value, list)


def _lower_keys(record: Json) -> Json:
    return {
        k.strip().lower() if k.strip().lower() in _KNOWN_KEYS else k: v for k, v in record.items()
    }


def _is_function(item: object) -> bool:
    return isinstance(item, dict) and isinstance(function_of(item).get("name"), str)


def _messages(turns: list[Any], notes: list[str]) -> list[Json]:
    """Return checked OpenAI-style messages, from turns in that style or in ShareGPT's."""
    messages = []
    calls, waiting = 0, list[str]()
    for number, turn in enumerate(turns, 1):
        place = f"Message {number}"
        if not isinstance(turn, dict):
            raise TokcoreError(f"{place} is not an object. {_SHAPE_ADVICE}")
        # transformers drops these too: many templates would write "None".
        turn = {key: value for key, value in _lower_keys(turn).items() if value is not None}
        if "role" not in turn and isinstance(turn.get("from"), str):
            speaker = turn.pop("from").strip().lower()
            turn = {"role": _SHAREGPT_ROLES.get(speaker, speaker), **turn}
            if speaker == "function_call":
                called = _unpacked(turn.pop("value", None), f"call in message {number}")
                called = called if isinstance(called, list) else [called]
                # ShareGPT has no ids, and Mistral's format needs nine letters or digits.
                waiting = [f"call{calls + n:05}" for n in range(1, len(called) + 1)]
                calls += len(called)
                turn["content"] = ""
                turn["tool_calls"] = [
                    {"id": call_id, "type": "function", "function": call}
                    for call_id, call in zip(waiting, called, strict=True)
                ]
            elif "value" in turn:
                turn["content"] = turn.pop("value")
            if turn["role"] == "tool" and waiting:
                turn.setdefault("tool_call_id", waiting.pop(0))
        messages.append(_message(turn, place, notes))
    return messages


def _message(message: Json, place: str, notes: list[str]) -> Json:
    """Check one message, and return it with its role spelled as templates expect."""
    role, content = message.get("role"), message.get("content")
    if not isinstance(role, str) or not role.strip():
        raise TokcoreError(f'{place} has no "role" (in ShareGPT, "from"). {_SHAPE_ADVICE}')
    if role not in ROLES and role.strip().lower() in ROLES:
        message["role"] = role.strip().lower()
        notes.append(f"Read the role {role!r} as {message['role']!r}. Templates would not.")
    calls = message.get("tool_calls", [])
    if not isinstance(calls, list) or not all(map(_is_function, calls)):
        raise TokcoreError(
            f"{place} has tool calls that are not a list of named functions. Write each as "
            '{"type": "function", "function": {"name": …, "arguments": …}}.'
        )
    if content is None and not (calls or message.get("function_call")):
        raise TokcoreError(f'{place} has no "content" (in ShareGPT, "value"). Add it.')
    if not isinstance(content, str | list | None) and message["role"] != "tool":
        raise TokcoreError(f"{place} has content that is not text. Put it in quotes.")
    return message


def parse_variable(setting: str) -> tuple[str, object]:
    """Return the two sides of `name=value`. The value is JSON, or else text."""
    name, equals, value = map(str.strip, setting.partition("="))
    if not equals or not name.isidentifier():
        raise TokcoreError(f"{setting[:80]} is not name=value. Write enable_thinking=false.")
    if value.lower() in _PYTHON_WORDS:
        return name, _PYTHON_WORDS[value.lower()]
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        return name, value[1:-1] if re.fullmatch("'.*'", value) else value


def parse_variables(text: str) -> Json:
    """Return the template variables in `a=1, b=2`, or in a JSON object."""
    text = text.strip().rstrip(",")
    if not text.startswith("{"):
        return dict(map(parse_variable, _BETWEEN_VARIABLES.split(text) if text else []))
    _, value = parse_variable(f"all={text}")
    if not isinstance(value, dict):
        raise TokcoreError('The variables are not valid JSON. Write {"enable_thinking": false}.')
    return value
