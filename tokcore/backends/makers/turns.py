"""What the makers' chat encoders have in common.

Each runs on a stand-in tokenizer that hands text back instead of encoding it. So no second copy
of a vocabulary is loaded, and the caller learns which text became which tokens.

They are given only text: a message's `content` is a list of strings, and each of its `tool_calls`
has a `name`, `arguments` and perhaps an `id`. An image would make them fetch a URL or open a file.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tokcore.backends.base import Tokenizer

Part = int | str  # a control token's id, or text to encode on its own with no control tokens


class Turn(NamedTuple):
    message: int | None  # its index, or None for what belongs to no message
    parts: list[Part]


Records = Sequence[Mapping[str, Any]]
Variables = Mapping[str, Any]
# Takes a tokenizer, messages, tools' functions, whether to end with a prompt, and variables.
Encoder = Callable[[Tokenizer, Records, Records, bool, Variables], list[Turn]]
