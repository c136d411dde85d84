"""Ids as llama.cpp's programs print them, with or without the log around them."""

import json
import re

from tokcore.errors import TokcoreError
from tokcore.text import counted

_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
# The piece after an id is not escaped: it can hold quotes, brackets and line ends.
_ENTRY = re.compile(r"(?<!\d)(\d{1,18}) -> '")
# A line of the log starts with its time and level.
_ENTRY_LINE = re.compile(r"^(?:[\d.]++ )?(?:[DI] )?[ \t]*+\d++ -> '", re.MULTILINE)
_PROMPT_SIZE = re.compile(r"number of tokens in prompt = (\d{1,18})$", re.MULTILINE)
_TOTAL = re.compile(r"^Total number of tokens: (\d{1,18})$", re.MULTILINE)
_LIST_LINE = re.compile(r"^\[(?:(?:0|[1-9][0-9]{0,17})(?:, (?=\d)|(?=\])))++\]$", re.MULTILINE)


def listed_ids(text: str) -> list[list[int]]:
    """Return the ids of each listing in the text; none if it is not llama.cpp's."""
    text = _COLOUR.sub("", text)
    if not _ENTRY_LINE.search(text):
        is_log = "llama_model_loader: " in text or _TOTAL.search(text)
        return list(map(json.loads, _LIST_LINE.findall(text))) if is_log else []
    # A verbose prompt's size comes first. Other listings, such as a reverse prompt's, may follow.
    _, *prompts = _PROMPT_SIZE.split(text)
    if prompts:
        sized = zip(map(int, prompts[::2]), prompts[1::2], strict=True)
        return [_complete(_entries(listing)[:size], size) for size, listing in sized]
    *totalled, rest = _TOTAL.split(text)
    sized = zip(map(int, totalled[1::2]), totalled[::2], strict=True)
    rows = [_complete(_entries(listing), size) for size, listing in sized]
    return [row for row in (*rows, _entries(rest)) if row]


def _entries(listing: str) -> list[int]:
    return list(map(int, _ENTRY.findall(listing)))


def _complete(ids: list[int], size: int) -> list[int]:
    if len(ids) != size:
        raise TokcoreError(
            f"This listing says that it has {counted(size, 'token')}, but shows {len(ids):,}. "
            "Give all of it, or leave out the line with that number."
        )
    return ids
