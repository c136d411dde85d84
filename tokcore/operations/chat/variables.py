"""Template variables as people type them."""

import json
import re

from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import Json

_NEXT = re.compile(r"(?<![,\s])[,\s]+(?=[^\W\d]\w*\s*=)")
# As text, Python's False would count as true.
_PYTHON = {"true": True, "false": False, "none": None}


def variable(setting: str) -> tuple[str, object]:
    """`name=value`, where the value is JSON or else text."""
    name, equals, value = map(str.strip, setting.partition("="))
    if not equals or not name.isidentifier():
        raise TokcoreError(f"{setting[:80]} is not name=value. Write enable_thinking=false.")
    if value.lower() in _PYTHON:
        return name, _PYTHON[value.lower()]
    try:
        return name, json.loads(value)
    except (ValueError, RecursionError):
        return name, value[1:-1] if re.fullmatch("'.*'", value) else value


def variables(text: str) -> Json:
    """Several, as `a=1, b=2` or as a JSON object."""
    text = text.strip().rstrip(",")
    if not text.startswith("{"):
        return dict(map(variable, _NEXT.split(text) if text else []))
    _, value = variable(f"all={text}")
    if not isinstance(value, dict):
        raise TokcoreError('The variables are not valid JSON. Write {"enable_thinking": false}.')
    return value
