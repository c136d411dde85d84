"""The start of a text that fits in a number of tokens."""

from dataclasses import dataclass

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, load_once
from tokcore.operations.fit import room
from tokcore.operations.segments import segments
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import clean, counted, surrogate_note

_MARGIN = 100  # tokens past the cut that are encoded too, so that those before it are the text's


@dataclass(frozen=True)
class Truncation(Result):
    """A text's start, and how many tokens it has when it is encoded afresh."""

    tokenizer: str
    text: str
    tokens: int  # with added special tokens, if they were asked for
    truncated: bool
    notes: list[str]

    columns = ("tokenizer", "text", "tokens", "truncated")

    def rows(self) -> list[Row]:
        return [self.to_dict()]

    def to_dict(self) -> JsonObject:
        return {column: getattr(self, column) for column in self.columns}


def truncate(
    tokenizer: TokenizerLike,
    text: str,
    max_tokens: int,
    *,
    add_special: bool = False,
    parse_special: bool = True,
) -> Truncation:
    """Return the start of a text that has at most `max_tokens`, cut between tokens and graphemes.

    It is a slice of the text itself, never decoded ids. `add_special` leaves room for the BOS, EOS
    or CLS that the model adds.
    """
    if not (isinstance(text, str) and hasattr(max_tokens, "__index__")):
        raise TokcoreError("Pass one text, and after it a whole number of tokens.")
    loaded, (text, replaced) = load_once(tokenizer), clean(text)
    if max_tokens < 0:
        raise TokcoreError(f"The number of tokens is {max_tokens}. Give 0 or more.")
    if (left := room(loaded, max_tokens, add_special)) < 0:
        raise TokcoreError(
            f"{loaded.name} adds {counted(loaded.adds, 'special token')} to any text. "
            "Give at least that many."
        )
    start, tokens = _start(loaded, text, left, parse_special)
    notes = [surrogate_note(replaced)] if replaced else []
    if start != text and left < max_tokens and not add_special:
        notes.append(
            f"Room is left in {loaded.name}'s window for the "
            f"{counted(loaded.adds, 'special token')} that it adds."
        )
    tokens += loaded.adds if add_special else 0
    return Truncation(loaded.name, start, tokens, start != text, notes)


def _start(tokenizer: Tokenizer, text: str, most: int, parse_special: bool) -> tuple[str, int]:
    """Return the start of the text that fits, and its tokens. Little more than that is encoded."""
    size = 4 * (most + _MARGIN)
    while len(ids := tokenizer.encode(text[:size], False, parse_special)) <= most + _MARGIN:
        if size >= len(text):
            break
        size *= 2
    if len(ids) <= most:
        return text, len(ids)
    cuts = segments(tokenizer.aligned(text[:size], ids, False, parse_special))
    # Of the cuts after the same token, the first leaves out the spaces that are in no token.
    ends = dict(zip(cuts.firsts[::-1].tolist(), cuts.bounds[::-1].tolist(), strict=True))
    for end in (end for tokens, end in ends.items() if tokens <= most):
        # A start can have more tokens on its own than it had in the whole.
        if (tokens := len(tokenizer.encode(text[:end], False, parse_special))) <= most:
            return text[:end], tokens
    return "", 0
