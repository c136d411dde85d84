"""A warning, and the words that warnings share."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from tokcore.operations.chat.tracing import TracedChat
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
_MOST_LISTED = 5


class ChatWarning(NamedTuple):
    """A silent fault of a conversation in its format, with the fix."""

    code: Code
    message: str
    fix: str
    tokens: list[int]  # positions in the ids, from 0

    @property
    def runs(self) -> list[range]:
        """The tokens' positions, with neighbours joined into ranges."""
        groups = groupby(enumerate(self.tokens), lambda item: item[1] - item[0])
        return [range(run[0][1], run[-1][1] + 1) for run in (list(g) for _, g in groups)]

    @property
    def where(self) -> str:
        """The tokens' positions in words, such as `tokens 3–5 and 9`."""
        places = (str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in self.runs)
        return f"{'tokens' if len(self.tokens) > 1 else 'token'} {listed(places)}"


def name_tokens(traced: TracedChat, ids: Iterable[int]) -> str:
    """Return a list in words of these tokens, each with its id."""
    return listed(f"{visible(traced.tokenizer.token(i).piece)} (id {i})" for i in ids)


def quoted(text: str) -> str:
    """Return the start of a text, in quotes and with invisible characters escaped."""
    return f"“{visible(text[:120])}{'…' if len(text) > 120 else ''}”"


def listed(items: Iterable[str]) -> str:
    """Return the distinct items as `a, b and c`. A long list ends with how many more there are."""
    names = list(dict.fromkeys(items))
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED - 1 :] = [f"{len(names) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
