"""Ids as people paste them: lists, print-outs of tensors and arrays, dicts, tables and logs."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tokcore.errors import TokcoreError, library_errors
from tokcore.text import counted, visible

# Where a text has several of these names, the earliest here wins.
_KEYS = ("input_ids", "ids", "token_ids", "id", "sequences", "tokens", "labels")
_ADVICE = "Give whole numbers, such as [15496, 995], a printed tensor or a dict with input_ids."

# Strings are matched whole, so that a name or a bracket inside one does not count.
_STRING = r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_NAME = re.compile(rf"({_STRING}|\w++)(\s*+[:=])?")
_SCALAR_VALUE = re.compile(r"\s*+([^\s,}]*+)")
_VALUE_START = re.compile(r"\s*+(?:<tf\.Tensor:[^\[]{0,200}|[\w.]++\(\s*+)?(?=[\[(])")
_BRACKET = re.compile(r"[\[\](){}]")
_BRACKET_OR_STRING = re.compile(f"{_BRACKET.pattern}|{_STRING}")
_CLOSER = {"[": "]", "(": ")", "{": "}"}
_HEADER = re.compile(
    r"""^(?:[\w "]*+[,;\t])*?[ "]*+(?:(?:token[_ ]?)?id|input[_ ]ids)[ "]*+(?=[,;\t]|$)""",
    re.IGNORECASE | re.MULTILINE,
)
_NOTEBOOK_PROMPT = re.compile(r"\AOut ?\[\d+\]:")
_FENCE = re.compile(r"```[a-z]*|`")
# What PyTorch, NumPy, JAX and TensorFlow print around the numbers.
_TYPE = r"(?<![\w.])(?:[a-z]++\.)?(?:[a-z]{0,6}tensor|array|list|u?int\d*+)"
_DETAIL = re.compile(
    r"\b(?:dtype|device|shape|size|requires_grad)=(?:\([\d, ]*+\)|[\w.:'\"]++)"
    rf"|<?tf\.Tensor:?|numpy=|(?<=\))>|{_TYPE}(?=\()",
    re.IGNORECASE,
)
_SCALAR = re.compile(rf"{_TYPE}\((-?\d++)(?:,[^()\[\]]*+)?\)", re.IGNORECASE)
# Lines of words, or a label such as `Token ids:`, before the first number.
_TITLE = re.compile(r"(?:(?:[^\w\[({\n]|[^\W\d]\w*+)*+\n)*+(?:\s*+[^\W\d][\w .]*+[:=])?")
_WORD = re.compile(r"""[^\s,;|'"]+""")
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,17}))(?:\.0{0,2})?")
_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})?[,;]?")

_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
# The piece after an id is not escaped: it can hold quotes, brackets and line ends.
_ENTRY = re.compile(r"(?<!\d)(\d{1,18}) -> '")
# A line of the log starts with its time and level.
_ENTRY_LINE = re.compile(r"^(?:[\d.]++ )?(?:[DI] )?[ \t]*+\d++ -> '", re.MULTILINE)
_PROMPT_SIZE = re.compile(r"number of tokens in prompt = (\d{1,18})$", re.MULTILINE)
_TOTAL = re.compile(r"^Total number of tokens: (\d{1,18})$", re.MULTILINE)
_LIST_LINE = re.compile(r"^\[(?:(?:0|[1-9][0-9]{0,17})(?:, (?=\d)|(?=\])))++\]$", re.MULTILINE)


def parse_ids(text: str) -> list[list[int]]:
    """Return a list of ids for each sequence. A batch has several, and blank text none."""
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # the usual paste needs none of what follows
            if set(map(type, ids := json.loads(text))) == {int} and max(map(abs, ids)) < 10**18:
                return [ids]
    text = _tidy(text)
    if rows := _llama_cpp_ids(text) or _table_rows(text):
        return rows
    keys = _keys(text)
    name = _name_of_ids(keys)
    return _named_rows(text, keys[name]) if name else _rows(text)


def parse_labels(text: str) -> list[list[int]] | None:
    """Return the labels beside the ids: None without any, and no rows if they are not ids."""
    if "label" not in text.lower():
        return None
    text = _tidy(text)
    try:
        if _llama_cpp_ids(text):  # a log repeats the prompt, which may hold anything
            return None
        if rows := _table_rows(text, ("labels", "label")):
            return rows
        keys = _keys(text)
        if "labels" not in keys or _name_of_ids(keys) in (None, "labels"):
            return None
        return _named_rows(text, keys["labels"])
    except TokcoreError:
        return []


def _tidy(text: str) -> str:
    text = _FENCE.sub("", text.removeprefix("\ufeff")).replace("\N{MINUS SIGN}", "-")
    return _NOTEBOOK_PROMPT.sub("", re.sub(r"\r\n?", "\n", text).strip())


def _table_rows(text: str, columns: Sequence[str] = ()) -> list[list[int]]:
    """Return the ids of a table with a heading, or what the first of `columns` holds beside them.

    A row is a token, as in the table that tokcore writes, or a whole sequence, as in a data set.
    """
    header = _HEADER.search(text[:2000])
    if header is None:
        return []
    table = text[header.start() :]
    separator = max(",;\t", key=table.partition("\n")[0].count)
    if separator not in table.partition("\n")[0]:
        return []
    with library_errors("The table cannot be read", _ADVICE):
        heading, *rows = csv.reader(io.StringIO(table), delimiter=separator)
    names = [name.strip().lower().replace(" ", "_") for name in heading]
    places = [names.index(name) for name in columns or ["input_ids"] if name in names]
    if columns and not places:
        return []
    place = places[0] if places else header[0].count(separator)
    lists: list[list[int]] = []
    tokens: dict[str | None, list[int]] = {}
    for row in rows:
        cell = row[place].strip() if len(row) > place else ""
        if "[" in cell:
            lists += _rows(cell)
        elif cell:
            sequence = dict(zip(names, row, strict=False)).get("sequence")
            tokens.setdefault(sequence, []).append(_number(cell))
    return [*lists, *tokens.values()]


def _keys(text: str) -> dict[str, list[int]]:
    """Return each key of a dict, or of several, with the places where a list under it starts."""
    starts: dict[str, list[int]] = {}
    for key, end in _entries(text):
        places = starts.setdefault(key, [])
        if value := _VALUE_START.match(text, end):
            places.append(value.end())
    return starts


def _entries(text: str) -> Iterator[tuple[str, int]]:
    """Yield each name that is given a value, and where that value begins."""
    for name in _NAME.finditer(text) if ":" in text or "=" in text else ():
        if name[2]:
            yield name[1].strip("'\"").lower(), name.end()


def _name_of_ids(keys: dict[str, list[int]]) -> str | None:
    return next((key for key in _KEYS if keys.get(key)), None)


def _named_rows(text: str, starts: list[int]) -> list[list[int]]:
    """Return the ids of the lists that start at these places."""
    rows, end = [], 0
    for start in starts:
        if start >= end:
            end = next(_group_ends(text, start, _BRACKET_OR_STRING))
            value = text[start:end]
            rows += _object_ids(value) or _rows(value)
    return rows


def _object_ids(text: str) -> list[list[int]]:
    """Return the ids of a list with a dict for each token, as llama.cpp's server sends."""
    batch: dict[str, list[int]] = {}
    sequence = ""
    for key, start in _entries(text):
        if key in ("sequence", "id") and (value := _SCALAR_VALUE.match(text, start)):
            if key == "sequence":
                sequence = value[1]
            else:
                batch.setdefault(sequence, []).append(_number(value[1]))
    return list(batch.values())


def _group_ends(text: str, start: int = 0, marks: re.Pattern[str] = _BRACKET) -> Iterator[int]:
    """Yield where each outermost pair of brackets closes."""
    expected = []
    for mark in marks.finditer(text, start):
        if mark[0] in _CLOSER:
            expected.append(_CLOSER[mark[0]])
        elif mark[0] not in _CLOSER.values():
            continue
        elif not expected or expected.pop() != mark[0]:
            break
        elif not expected:
            yield mark.end()
    else:
        if not expected:
            return
    raise TokcoreError(
        "The brackets do not match, so the list may be cut short. "
        "Give all of it, or the numbers without brackets."
    )


def _rows(text: str) -> list[list[int]]:
    if re.search(r"(?<![^\W\d])(?:\.\.\.|…)", text):
        raise TokcoreError(
            "This print-out has “...” in place of some ids, so its text cannot be rebuilt. "
            "Print all of them, with print(ids.tolist())."
        )
    text = _DETAIL.sub("", _SCALAR.sub(r"\1", text))
    title = _TITLE.match(text)
    if title and re.search(r"[\d\[]", text[title.end() :]):
        text = text[title.end() :]
    if not list(_group_ends(text)):
        _refuse_thousands(text.split())
    rows = ([_number(word) for word in _WORD.findall(part)] for part in _BRACKET.split(text))
    return [row for row in rows if row]


def _refuse_thousands(words: list[str]) -> None:
    """Raise for such as `15,496 995`, which is two ids to a spreadsheet and three to code."""
    if len(words) > 1 and all(map(_THOUSANDS.fullmatch, words)):
        for word in words:
            if "," in word[:-1]:
                raise TokcoreError(
                    f"“{word}” could be one id or two. Take out thousands separators, "
                    "or put the list in [brackets]."
                )


def _number(word: str) -> int:
    if whole := _WHOLE.fullmatch(word):
        return int(whole[1])
    shown = visible(word[:30]) + ("…" if len(word) > 30 else "")
    raise TokcoreError(f"“{shown}” is not an id. {_ADVICE}")


def _llama_cpp_ids(text: str) -> list[list[int]]:
    """Return the ids of each listing in the text; none if it is not llama.cpp's."""
    text = _COLOUR.sub("", text)
    if not _ENTRY_LINE.search(text):
        is_log = "llama_model_loader: " in text or _TOTAL.search(text)
        return list(map(json.loads, _LIST_LINE.findall(text))) if is_log else []
    # A verbose prompt's size comes first. Other listings, such as a reverse prompt's, may follow.
    _, *prompts = _PROMPT_SIZE.split(text)
    if prompts:
        sized = zip(map(int, prompts[::2]), prompts[1::2], strict=True)
        return [_complete(_listed(listing)[:size], size) for size, listing in sized]
    *totalled, rest = _TOTAL.split(text)
    sized = zip(map(int, totalled[1::2]), totalled[::2], strict=True)
    rows = [_complete(_listed(listing), size) for size, listing in sized]
    return [row for row in (*rows, _listed(rest)) if row]


def _listed(listing: str) -> list[int]:
    return list(map(int, _ENTRY.findall(listing)))


def _complete(ids: list[int], size: int) -> list[int]:
    if len(ids) != size:
        raise TokcoreError(
            f"This listing says that it has {counted(size, 'token')}, but shows {len(ids):,}. "
            "Give all of it, or leave out the line with that number."
        )
    return ids
