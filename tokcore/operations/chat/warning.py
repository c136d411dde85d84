"""A warning, and the words that warnings share."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from tokcore.operations.chat.tracing import ChatReading
from tokcore.text import visible

# The gravest come first.
Code = Literal[
    "no-stop-token",
    "dropped-input",
    "too-long",
    "control-token-in-message",
    "pad-is-eos",
    "boundary-merge",
    "double-bos",
    "no-generation-block",
    "inserted-system",
]
CODES: tuple[Code, ...] = get_args(Code)
_LISTED = 5


class ChatWarning(NamedTuple):
    code: Code
    message: str
    fix: str
    tokens: list[int]  # positions in the ids, from 0

    @property
    def runs(self) -> list[range]:
        """The tokens, with neighbours joined."""
        groups = groupby(enumerate(self.tokens), lambda item: item[1] - item[0])
        return [range(run[0][1], run[-1][1] + 1) for run in (list(g) for _, g in groups)]

    @property
    def where(self) -> str:
        places = (str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in self.runs)
        return f"token{'s' * (len(self.tokens) > 1)} {listed(places)}"


def named(reading: ChatReading, ids: Iterable[int]) -> str:
    return listed(f"{visible(reading.tokenizer.token(i).piece)} (id {i})" for i in ids)


def quoted(text: str) -> str:
    return f"“{visible(text[:120])}{'…' * (len(text) > 120)}”"


def listed(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    if len(names) > _LISTED:
        names[_LISTED - 1 :] = [f"{len(names) - _LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
