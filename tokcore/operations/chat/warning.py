"""A warning, and the words that warnings share."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from tokcore import text
from tokcore.operations.chat.tracing import TracedChat
from tokcore.text import visible

# The gravest come first.
Code = Literal[
    "unreadable",
    "no-stop-token",
    "untrained",
    "empty-answer",
    "dropped-input",
    "damaged-text",
    "cut-stop-token",
    "too-long",
    "control-token-in-message",
    "boundary-merge",
    "double-bos",
    "pad-is-eos",
    "no-generation-block",
    "inserted-system",
    "stops-at-next-role",
]
CODES: tuple[Code, ...] = get_args(Code)
# A fault is the row's, or the tokenizer's whatever the row. Advice is on how to use correct ids.
Scope = Literal["row", "tokenizer", "advice"]
# What each code says of a set's rows, and the fix.
ROW_FAULTS: dict[Code, tuple[str, str]] = {
    "unreadable": (
        "The row is no example, or the format refuses it.",
        "Correct it, or leave it out.",
    ),
    "no-stop-token": (
        "The model is not trained to stop after the last answer.",
        "Tokenize it again, with the stop token in the labels and no truncation.",
    ),
    "untrained": (
        "Nothing within the length is trained on.",
        "Add the answer, shorten the prompt, or raise the length.",
    ),
    "empty-answer": (
        "An answer is empty, which teaches the model to say nothing.",
        "Write the answer, or leave the row out.",
    ),
    "dropped-input": (
        "Some of the row never reaches the prompt.",
        "Use a template that writes it, or put it in the text of a message that is kept.",
    ),
    "damaged-text": (
        "The template or the tokenizer changes the text.",
        "Give the content as plain text that the tokenizer covers, or mend the template.",
    ),
    "cut-stop-token": (
        "The cut takes the stop token off an answer, which teaches the model not to stop.",
        "Shorten the answer, raise the length, or leave the row out.",
    ),
    "too-long": (
        "It has more tokens than the length, so its end is cut off.",
        "Shorten it, or raise the length.",
    ),
    "control-token-in-message": (
        "A message spells out a control token.",
        "Take it out of the text: the format adds its own control tokens.",
    ),
    "boundary-merge": (
        "The answer changes how the prompt's end is split, so training and generation differ.",
        "End the prompt with no space, and start the answer with no line break.",
    ),
    "double-bos": ("It starts with the BOS twice.", "Take one out."),
}
_MOST_LISTED = 5


class ChatWarning(NamedTuple):
    """A silent fault of a conversation in its format, or a piece of advice, with the fix."""

    code: Code
    message: str
    fix: str
    tokens: list[int]  # positions in the ids, from 0
    scope: Scope = "row"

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


def quoted(words: str) -> str:
    """Return the start of a text, in quotes and with invisible characters escaped."""
    return f"“{visible(words[:120])}{'…' if len(words) > 120 else ''}”"


def listed(items: Iterable[str]) -> str:
    """Return the distinct items as `a, b and c`. A long list ends with how many more there are."""
    return text.listed(list(dict.fromkeys(items)) or [""], _MOST_LISTED - 1)
