"""A conversation as a format is given it, and the checks on its messages, tools and variables."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tokcore.errors import TokcoreError
from tokcore.text import clean, surrogate_note

Json = dict[str, Any]
# Text that gets no chat format. "text" gets a BOS and an EOS; "decoded" ids have theirs already.
Plain = Literal["text", "decoded"]

ROLES = ("system", "user", "assistant", "tool")
SHAPE_ADVICE = (
    'Give a list such as [{"role": "user", "content": "Hi"}], '
    'or an object that holds one under "messages" or "conversations".'
)
_SHAREGPT_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "model", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "function"), "tool"),
}
_MESSAGE_KEYS = frozenset({"role", "content", "from", "value", "tool_calls", "weight"})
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
    continues: bool = False  # the last message is left open, for the model to go on with
    plain: Plain | None = None

    @property
    def roles(self) -> list[str]:
        return [message["role"] for message in self.messages]

    @property
    def is_answered(self) -> bool:
        """Whether it ends with a whole answer, and so is no prompt."""
        is_open = self.generation_prompt or self.continues
        return self.messages[-1]["role"] == "assistant" and not is_open

    def is_trained(self, index: int) -> bool:
        """Return whether a message is an answer that `"weight": 0` does not leave out."""
        message = self.messages[index]
        return bool(message["role"] == "assistant" and message.get("weight") != 0)

    def first(self, count: int, generation_prompt: bool = False) -> "Conversation":
        """Return this conversation, cut to its first `count` messages."""
        messages = self.messages[:count]
        return replace(
            self, messages=messages, generation_prompt=generation_prompt, continues=False
        )

    def to_json(self) -> str:
        extras = {
            "tools": self.tools,
            "chat_template_kwargs": self.variables,
            "continue_final_message": self.continues,
            "plain": self.plain,
        }
        value = {"messages": self.messages, **{k: v for k, v in extras.items() if v}}
        return json.dumps(value, ensure_ascii=False, indent=2)


def parse_tools(value: object) -> list[Json] | None:
    """Return a checked list of tools, from a list or from JSON text."""
    tools = unpacked(value, "tools")
    if tools is None:
        return None
    if isinstance(tools, list):
        tools = [unpacked(tool, "tools") for tool in tools]  # as `datasets` stores mixed types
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


def has_calls(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def with_parsed_arguments(conversation: Conversation) -> Conversation:
    """Return it with calls' arguments as objects where they are JSON text, as OpenAI's are."""

    def parsed(call: Json) -> Json:
        function = function_of(call)
        if isinstance(text := function.get("arguments"), str):
            with suppress(ValueError, RecursionError, TokcoreError):
                if isinstance(arguments := json_copy(json.loads(text or "{}"))[0], dict):
                    changed = {**function, "arguments": arguments}
                    return changed if function is call else {**call, "function": changed}
        return call

    if not any("tool_calls" in message for message in conversation.messages):
        return conversation
    messages = [
        {**m, "tool_calls": list(map(parsed, m["tool_calls"]))} if "tool_calls" in m else m
        for m in conversation.messages
    ]
    return replace(conversation, messages=messages)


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
            return str.__str__(text)  # not a subclass, such as NumPy's
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, int | float):
            return int(item) if isinstance(item, int) else float(item)
        if isinstance(item, Mapping):
            return {copy(str(key), depth): copy(inner, depth + 1) for key, inner in item.items()}
        if isinstance(item, Sequence) and not isinstance(item, bytes):
            return [copy(inner, depth + 1) for inner in item]
        raise TokcoreError(
            f"The conversation holds a {type(item).__name__}. Use lists, dicts, text and numbers."
        )

    return copy(value, 0), [surrogate_note(replaced)] if replaced else []


def json_values(text: str, what: str = "conversation") -> list[Any]:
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
        raise TokcoreError(f"The {what} is empty. {SHAPE_ADVICE}")
    return values


def unpacked(value: object, what: str) -> Any:
    """Return a field's value, parsed if it is JSON text, as it is in many data sets."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        return None
    values = json_values(value, what)
    return json_copy(values[0] if len(values) == 1 else values)[0]


def lower_keys(record: Json, known: frozenset[str]) -> Json:
    """Return a copy without nulls, in which the known keys are spelled in lower case."""
    return {
        key if key in known or key.strip().lower() not in known else key.strip().lower(): value
        for key, value in record.items()
        if value is not None
    }


def _is_function(item: object) -> bool:
    return isinstance(item, dict) and isinstance(function_of(item).get("name"), str)


def parse_messages(turns: list[Any], notes: list[str]) -> list[Json]:
    """Return checked OpenAI-style messages, from turns in that style or in ShareGPT's."""
    messages = []
    calls, waiting = 0, list[str]()
    for number, turn in enumerate(turns, 1):
        is_usual = type(turn) is dict and len(turn) == 2 and type(turn.get("content")) is str
        if is_usual and turn.get("role") in ROLES:  # as nearly all of a large set's are
            messages.append(turn)
            continue
        place = f"Message {number}"
        if isinstance(turn, str) and turn.startswith("{"):  # as `datasets` stores mixed types
            turn = unpacked(turn, place.lower())
        if not isinstance(turn, dict):
            raise TokcoreError(f"{place} is not an object. {SHAPE_ADVICE}")
        # transformers drops nulls too: many templates would write "None".
        turn = lower_keys(turn, _MESSAGE_KEYS)
        if "role" not in turn and isinstance(turn.get("from"), str):
            speaker = turn.pop("from").strip().lower()
            turn = {"role": _SHAREGPT_ROLES.get(speaker, speaker), **turn}
            if speaker == "function_call":
                called = unpacked(turn.pop("value", None), f"call in message {number}")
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
        raise TokcoreError(f'{place} has no "role" (in ShareGPT, "from"). {SHAPE_ADVICE}')
    if role not in ROLES and role.strip().lower() in ROLES:
        message["role"] = role.strip().lower()
        notes.append(f"Read the role {role!r} as {message['role']!r}. Templates would not.")
    calls = message.get("tool_calls", [])
    if not isinstance(calls, list) or not all(map(_is_function, calls)):
        raise TokcoreError(
            f"{place} has tool calls that are not a list of named functions. Write each as "
            '{"type": "function", "function": {"name": …, "arguments": …}}.'
        )
    if content is None and not has_calls(message):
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
