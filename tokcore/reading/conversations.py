"""A row of a table as one conversation: its messages, and the columns that go with them."""

import json
from contextlib import suppress
from typing import Any

from tokcore.reading.columns import plain_name
from tokcore.reading.rows import cell_text

# The columns beside a conversation's messages that also reach the prompt.
_CONTEXT = ("tools", "functions", "system", "documents", "add_generation_prompt")
_VARIABLES = "chat_template_kwargs"


def context_keys(column: str, messages_column: str) -> list[str]:
    """Return the keys under which a column goes with the messages, or none if it does not."""
    above = messages_column[: messages_column.rfind(".") + 1]
    key, *inner = column.removeprefix(above).split(".")
    key = plain_name(key)
    reaches_prompt = key == _VARIABLES or (key in _CONTEXT and not inner)
    return [key, *inner] if reaches_prompt and column.startswith(above) else []


def conversation_json(messages: str | None, record: dict[str, Any], column: str) -> str | None:
    """Return a row's conversation as JSON: its messages, with its tools and system prompt."""
    whole: dict[str, Any] = {}
    for name, value in record.items():
        if value not in (None, "") and name != column and (keys := context_keys(name, column)):
            if isinstance(value, str) and keys != ["system"]:
                with suppress(ValueError):  # a CSV file holds these as JSON text
                    value = json.loads(value)
            holder = whole
            for key in keys[:-1]:
                holder = holder.setdefault(key, {})
            holder[keys[-1]] = value
    if not (whole and messages and messages.lstrip().startswith("[")):
        return messages
    return cell_text({**whole, "messages": messages})
