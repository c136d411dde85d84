"""Ids as people paste them: lists, print-outs of tensors and arrays, dicts and tables."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from tokcore.errors import TokcoreError, library_errors
from tokcore.text import visible

# Where a text has several of these names, the earliest here wins.
_KEYS = ("input_ids", "ids", "token_ids", "id", "sequences", "tokens", "labels")
_ADVICE = "Give whole numbers, such as [15496, 995], a printed tensor or a dict with input_ids."

# Strings are matched whole, so that a name inside one is not taken for a key.
_NAME = re.compile(r"""("(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|\w++)(\s*+[:=])?""")
_VALUE_START = re.compile(r"\s*+(?:<tf\.Tensor:[^\[]{0,200}|[\w.]++\(\s*+)?(?=[\[(])")
_BRACKET = re.compile(r"[\[\](){}]")
_CLOSER = {"[": "]", "(": ")", "{": "}"}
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


def parse_ids(text: str) -> list[list[int]]:
    """One list for each sequence: a batch has several, and blank text has none."""
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):  # the usual paste needs none of what follows
            if set(map(type, ids := json.loads(text))) == {int} and max(map(abs, ids)) < 10**18:
                return [ids]
    text = _FENCE.sub("", text.removeprefix("\ufeff")).replace("\N{MINUS SIGN}", "-")
    text = "\n".join(text.splitlines()).strip()
    text = _NOTEBOOK_PROMPT.sub("", text)
    if table := _table_rows(text):
        return table
    return [row for value in _named_values(text) or [text] for row in _rows(value)]


def _table_rows(text: str) -> list[list[int]]:
    """The ids of a table with a heading, such as the one that tokcore writes."""
    header = re.search(
        r"""^(?:[\w "]*+[,;\t])*?[ "]*+(?:token[_ ]?)?id[ "]*+(?=[,;\t]|$)""",
        text[:2000],
        re.IGNORECASE | re.MULTILINE,
    )
    if header is None:
        return []
    table = text[header.start() :]
    separator = max(",;\t", key=table.partition("\n")[0].count)
    if separator not in table.partition("\n")[0]:
        return []
    with library_errors("The table cannot be read", _ADVICE):
        heading, *rows = csv.reader(io.StringIO(table), delimiter=separator)
    names = [name.strip().lower() for name in heading]
    place = header[0].count(separator)
    batch: dict[str | None, list[int]] = {}
    for row in rows:
        if len(row) > place and (cell := row[place].strip()):
            sequence = dict(zip(names, row, strict=False)).get("sequence")
            batch.setdefault(sequence, []).append(_number(cell))
    return list(batch.values())


def _named_values(text: str) -> list[str]:
    """The lists that a dict, or each of several, holds under the best-known name."""
    if ":" not in text and "=" not in text:
        return []
    starts: dict[str, list[int]] = {}
    for name in _NAME.finditer(text):
        if name[2] and (value := _VALUE_START.match(text, name.end())):
            starts.setdefault(name[1].strip("'\"").lower(), []).append(value.end())
    values, end = [], 0
    for start in next((starts[key] for key in _KEYS if key in starts), []):
        if start >= end:
            end = next(_group_ends(text, start))
            values.append(text[start:end])
    return values


def _group_ends(text: str, start: int = 0) -> Iterator[int]:
    """Where each outermost pair of brackets closes."""
    expected = []
    for bracket in _BRACKET.finditer(text, start):
        if bracket[0] in _CLOSER:
            expected.append(_CLOSER[bracket[0]])
        elif not expected or expected.pop() != bracket[0]:
            break
        elif not expected:
            yield bracket.end()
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
    """`15,496 995` is two ids to a spreadsheet and three to a program."""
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
    shown = visible(word[:30]) + "…" * (len(word) > 30)
    raise TokcoreError(f"“{shown}” is not an id. {_ADVICE}")
