"""From the rows that people hold to conversations: training sets, request logs and batch files."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from tokcore import row_keys as keys
from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import (
    SHAPE_ADVICE,
    Conversation,
    Json,
    Plain,
    json_copy,
    json_values,
    lower_keys,
    parse_messages,
    parse_tools,
    unpacked,
)
from tokcore.operations.chat.spans import Flags, Indices, shared_start
from tokcore.text import counted

# Messages in a cell of text, as a CSV file holds them.
_PACKED = re.compile(r"""\s*(\[\s*)?\{\s*["'](role|from|content|value|choices)["']\s*:""")
_IGNORED = -100  # a label on which no loss is computed
_JOINED = "An instruction and its input are one user's message, with a line break between them."


class Tokenized(NamedTuple):
    """A row that holds ids already."""

    ids: Indices
    trained: Flags


Example = Conversation | Tokenized


def as_example(given: object) -> Example:
    """Return the example in a value, or in the file that a `Path` names.

    A string is always JSON and never a path, since it may be a visitor's.
    """
    return parse(read_file(Path(given)) if isinstance(given, os.PathLike) else given)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise TokcoreError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def decode_file(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise TokcoreError(
            f"The file is not UTF-8 text (at byte {error.start:,}). Save it as UTF-8."
        ) from None


def split_conversations(data: str | bytes) -> list[object]:
    """Return the conversations in a text or file, not yet checked. A preference pair is two.

    It may hold one, a list of them, or one on each line.
    """
    values = json_values(decode_file(data) if isinstance(data, bytes) else data)
    if len(values) == 1 and isinstance(values[0], list) and values[0]:
        values = values[0]
    if not any(map(_is_row, values)):
        return [values]
    return [side if name else row for row in values for name, side in split_sides(row)]


def parse(value: object) -> Example:
    """Return one checked example, from JSON text or from lists and dicts."""
    if isinstance(value, Example):
        return value
    found = split_conversations(value) if isinstance(value, str | bytes) else [value]
    row, notes = json_copy(found[0])
    sides = split_sides(row)
    if (count := max(len(found), len(sides))) > 1:
        raise TokcoreError(f"This is {counted(count, 'conversation')}. Give one of them.")
    return read_example(sides[0][1], notes)


def split_sides(row: object) -> list[tuple[str | None, Json]]:
    """Return a row's examples, not yet checked: itself, or each named side of a pair."""
    record: Json = lower_keys(row, keys.ALL) if isinstance(row, dict) else {"messages": row}
    if "preferred_output" in record and isinstance(record.get("input"), dict):  # OpenAI's pairs
        chosen, rejected = record["preferred_output"], record.get("non_preferred_output")
        record = {**record["input"], "chosen": chosen, "rejected": rejected}
    if "input_ids" in record or not isinstance(_first(record, keys.SIDES), str | list | dict):
        return [(None, record)]
    rest = {key: value for key, value in record.items() if key not in (*keys.SIDES, *keys.ANSWERS)}
    pair = [record.get(side) for side in keys.SIDES]
    return [
        (side, {**rest, "completion": own, "other_side": other})
        for side, own, other in zip(keys.SIDES, pair, reversed(pair), strict=True)
        if record.get(keys.ONLY_SIDE, side) == side
    ]


def read_example(record: Json, notes: Iterable[str] = ()) -> Example:
    """Return the checked example of a record that `split_sides` gave."""
    if keys.MALFORMED in record:
        raise TokcoreError(str(record[keys.MALFORMED]))
    if "input_ids" in record:
        return _tokenized(record)
    notes = list(notes)
    turns = record.get("messages")
    if turns and type(turns) is list and len(keys.ALL.intersection(record)) == 1:  # the usual row
        return Conversation(parse_messages(turns, notes), notes=tuple(dict.fromkeys(notes)))
    request = _request(record)
    record = request or record
    turns, plain = _turns(record, notes)
    messages = parse_messages(turns, notes)
    if record.get("system") and not plain:
        given = parse_messages([{"role": "system", "content": record["system"]}], notes)
        messages = messages if messages[:1] == given else [*given, *messages]
    continues = _is_on(record.get("continue_final_message"))
    # A server opens an answer to every request, unless it is told not to.
    is_request = request or ("model" in record and messages[-1]["role"] != "assistant")
    is_waiting = bool(is_request) and not continues and _first(record, keys.ANSWERS) is None
    return Conversation(
        messages,
        parse_tools(record.get("tools", record.get("functions"))),
        _variables(record),
        _is_on(record.get("add_generation_prompt", is_waiting)),
        tuple(dict.fromkeys(notes)),
        continues,
        plain,
    )


def _is_row(value: object) -> bool:
    """Return whether a value is a whole example, as against one message."""
    if isinstance(value, dict):
        names = {key.strip().lower() for key in value}
        return names.isdisjoint({"role", "from"}) and not names.isdisjoint(keys.SHAPES)
    return isinstance(value, list)


def _first(record: Json, names: Iterable[str]) -> Any:
    for name in names:
        if record.get(name) is not None:
            return record[name]
    return None


def _is_on(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.lower() == "true")


def _request(record: Json) -> Json | None:
    """Return the request that a line of a log or of a batch file wraps, with any response."""
    request = _first(record, keys.ENVELOPES)
    if isinstance(request, str) and request.startswith("{"):
        request = unpacked(request, "request")
    if not isinstance(request, dict) or _first(record, keys.MESSAGES) is not None:
        return None
    request = lower_keys(request, keys.ALL)
    if "input" in request and "embeddings" not in str(record.get("url")):  # the Responses API
        request["messages"] = _as_turns(request.pop("input"), "user")
        request["system"] = request.get("instructions")
    return {"response": _first(record, keys.ANSWERS), **request}


def _variables(record: Json) -> Json:
    """Return the template's variables, with each key of a request that bears on the prompt."""
    variables = unpacked(record.get("chat_template_kwargs"), "template variables") or {}
    if not isinstance(variables, dict):
        raise TokcoreError('The template variables are not an object. Write {"name": value}.')
    for name in filter(record.__contains__, keys.SETTINGS):
        value = unpacked(record[name], name) if name == "documents" else record[name]
        is_column = name in ("reasoning", "thinking") and not isinstance(value, dict)
        if value not in (None, "", [], "auto") and not is_column:
            variables = {name: value, **variables}
    return variables


def _turns(record: Json, notes: list[str]) -> tuple[list[Any], Plain | None]:
    """Return an example's messages, not yet checked, and whether they get no chat format."""
    listed = unpacked(_first(record, keys.MESSAGES), "messages")
    answer = _cell(_first(record, keys.ANSWERS))
    if not isinstance(listed, list | None):
        raise TokcoreError(f"There is no list of messages here. {SHAPE_ADVICE}")
    if listed == []:
        raise TokcoreError("The conversation has no messages. Add one.")
    asked = listed or _cell(_first(record, keys.QUESTIONS))
    if "other_side" in record:
        asked, answer = _own_part(asked, answer, _cell(record["other_side"]))
    elif isinstance(asked, list) and (not answer or (listed and _is_answer(listed[-1]))):
        return asked, record["plain"] if record.get("plain") in get_args(Plain) else None
    if asked is None:
        raise TokcoreError(f"There is no list of messages here, and no prompt. {SHAPE_ADVICE}")
    if answer is None:
        raise TokcoreError('There is a prompt, but no answer. Add a "completion" or an "output".')
    is_text = isinstance(asked, str) and isinstance(answer, str) and "completion" in record
    is_plain = is_text and record.keys().isdisjoint(keys.QUESTIONS[1:])
    if isinstance(asked, str) and "instruction" in record:
        asked = _instruction(record, notes)
    if isinstance(asked, str) and not (is_plain or asked.strip()):
        raise TokcoreError('The prompt is empty. Add an "instruction".')
    # Only the answer is trained on, and not the prompt's own.
    prompt = [{**t, "weight": 0} if _is_answer(t) else t for t in _as_turns(asked, "user")]
    answers = _as_turns(answer or "", "assistant")
    return [*_history(record), *prompt, *answers], "text" if is_plain else None


def _cell(value: object) -> Any:
    """Return a prompt or an answer as text or as a list of messages, out of any API's response."""
    if isinstance(value, str):
        return _cell(unpacked(value, "messages")) if _PACKED.match(value) else value
    if isinstance(value, dict) and "body" in value:
        return _cell(value["body"])
    if isinstance(value, dict) and isinstance(value.get("choices"), list):
        return [_first(c, ["message"]) if isinstance(c, dict) else c for c in value["choices"][:1]]
    if isinstance(value, int | float):
        return json.dumps(value)
    return [value] if isinstance(value, dict) else value


def _as_turns(value: Any, role: str) -> list[Any]:
    return value if isinstance(value, list) else [{"role": role, "content": value}]


def _is_answer(turn: object) -> bool:
    speaker = _first(turn, ("role", "from")) if isinstance(turn, dict) else None
    return str(speaker).lower() in ("assistant", "gpt", "function_call")


def _own_part(asked: Any, own: Any, other: Any) -> tuple[Any, Any]:
    """Return one side's prompt and answer. Some sets repeat the prompt in both sides."""
    if isinstance(own, list) and own and not (asked is not None and _is_answer(own[0])):
        pairs = zip(own[:-1], other if isinstance(other, list) else own, strict=False)
        shared = next((n for n, (a, b) in enumerate(pairs) if a != b), len(own) - 1)
        return own[:shared], own[shared:]
    if asked is None and isinstance(own, str) and isinstance(other, str):
        shared = max(own.rfind(" ", 0, shared_start(own, other)), 0)
        return own[:shared], own[shared:]
    return asked, own


def _instruction(record: Json, notes: list[str]) -> str:
    """Return what an Alpaca row asks."""
    context = _first(record, ("input", "context"))
    if context in (None, ""):
        return str(record["instruction"])
    notes.append(_JOINED)
    return f"{record['instruction']}\n{context}"


def _history(record: Json) -> list[Json]:
    """Return the earlier turns of an Alpaca row, which are trained on too."""
    pairs = unpacked(record.get("history"), "history") or []
    if not isinstance(pairs, list) or any(type(p) is not list or len(p) != 2 for p in pairs):
        raise TokcoreError('The history is not a list of pairs. Write [["Hi", "Hello"]].')
    roles = ("user", "assistant")
    return [{"role": r, "content": c} for pair in pairs for r, c in zip(roles, pair, strict=True)]


def _tokenized(record: Json) -> Tokenized:
    """Return a row's ids without padding, and its mask as TRL builds it."""
    ids = _numbers(record, "input_ids")
    given = {name: _numbers(record, name) for name in keys.MASKS if name in record}
    for name, values in given.items():
        if len(values) != len(ids):
            raise TokcoreError(
                f"There are {len(ids):,} input_ids but {len(values):,} in {name}. Make them equal."
            )
    real = given.pop("attention_mask", np.ones_like(ids)) != 0
    if "labels" not in given:
        return Tokenized(ids[real], np.all([real, *given.values()], axis=0)[real])
    trained = given["labels"] != _IGNORED
    if len(wrong := np.flatnonzero(trained & (given["labels"] != ids))):
        raise TokcoreError(
            f"The label at position {wrong[0]:,} is neither the id there nor -100. "
            "Do not shift the labels: the model does that."
        )
    return Tokenized(ids[real], trained[real])


def _numbers(record: Json, name: str) -> Indices:
    values = unpacked(record[name], name)
    if not isinstance(values, list) or not set(map(type, values)) <= {int, bool}:
        raise TokcoreError(f"{name} is not a list of whole numbers. Give one flat list.")
    try:
        return np.array(values, np.int64)
    except OverflowError:
        raise TokcoreError(f"{name} holds a huge number. Give tokens' ids.") from None
