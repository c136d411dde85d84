"""Search vocabularies by what tokens stand for, however each vocabulary spells it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.vocabulary.index import KINDS, Index, fold, index
from tokcore.operations.vocabulary.pattern import match_texts
from tokcore.operations.vocabulary.scripts import LABELS
from tokcore.result import Table, as_json
from tokcore.table import Row, to_csv
from tokcore.text import clean, counted, readable

MODES = ("contains", "exact", "prefix", "suffix", "regex", "hex", "id", "piece")
SORTS = ("id", "text", "length", "kind", "script")

_ROWS_AT_ONCE = 10_000
_ID_RANGE = re.compile(r"(\d{1,18})(?:(-)(\d{1,18})?)?")
_RANGE_SIGN = re.compile(r"\s*(?:-|–|\.\.|:)\s*")

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Table):
    """One row for each id. Rows are made on demand, so a page costs the same however many match."""

    source: pa.Table
    order: NDArray[np.intp]

    columns = ("tokenizer", "id", "text", "piece", "bytes", "kind", "script", "length", "boundary")

    def __len__(self) -> int:
        return len(self.order)

    @overload
    def __getitem__(self, part: int) -> Row: ...
    @overload
    def __getitem__(self, part: slice) -> "Matches": ...
    def __getitem__(self, part: int | slice) -> "Row | Matches":
        """Return one row, or a slice of the matches."""
        if isinstance(part, slice):
            return replace(self, order=self.order[part])
        return replace(self, order=self.order[[part]]).rows()[0]

    def __iter__(self) -> Iterator[Row]:
        for part in self.parts():
            yield from part.rows()

    def parts(self) -> Iterator["Matches"]:
        """Yield a few at a time. A whole vocabulary's rows at once would take over 100 MB."""
        for start in range(0, len(self), _ROWS_AT_ONCE):
            yield self[start : start + _ROWS_AT_ONCE]

    def __repr__(self) -> str:
        return f"<Matches: {counted(len(self), 'token')} of {len(self.source):,}>"

    @property
    def ids(self) -> list[int]:
        ids: list[int] = self.source["id"].take(self.order).to_pylist()
        return ids

    def cells(self) -> dict[str, list[Any]]:
        """Return each column but the text, with the tokens' bytes as they are."""
        found = self.source.take(self.order)
        stored = (name for name in self.columns if name in found.column_names and name != "text")
        cells = {name: _decoded_column(found[name]).to_pylist() for name in stored}
        cells["boundary"] = list(map(_boundary, cells["bytes"], found["marked"].to_pylist()))
        return cells

    def rows(self) -> list[Row]:
        cells = self.cells()
        cells["text"] = list(map(readable, cells["bytes"]))
        cells["bytes"] = list(map(bytes.hex, cells["bytes"]))
        columns = (cells[name] for name in self.columns)
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*columns, strict=True)]

    def to_csv(self) -> str:
        return to_csv(self.columns, self)

    def to_json(self) -> str:
        return f"[{','.join(map(as_json, self))}]"

    def sorted(self, by: str, descending: bool = False) -> "Matches":
        _choice(by, SORTS, "a sort order")
        keys = _decoded_column(self.source["bytes" if by == "text" else by].take(self.order))
        places = pc.array_sort_indices(keys, "descending" if descending else "ascending")
        return replace(self, order=self.order[np.asarray(places)])


def vocab(
    tokenizers: Tokenizers,
    query: str | int = "",
    mode: str = "contains",
    *,
    ignore_case: bool = False,
    kinds: Collection[str] = (),
    scripts: Collection[str] = (),
    min_length: int | None = None,
    max_length: int | None = None,
    not_in: Tokenizers = (),
) -> Matches:
    """Return the tokens that match, by tokenizer and id. With no query, all match.

    Lengths count characters. `not_in` leaves out tokens whose bytes those tokenizers have too.
    """
    mode = _choice(mode, MODES, "a search mode")
    wanted = {
        "kind": [_choice(kind, KINDS, "a kind of token") for kind in _as_collection(kinds)],
        "script": [_choice(script, LABELS, "a script") for script in _as_collection(scripts)],
    }
    query = clean(str(query))[0]
    chosen = as_tokenizers(tokenizers)
    indexes = list(map(index, chosen))
    others = [index(other) for other in as_tokenizers(not_in)] if not_in else []
    masks = []
    for tokenizer, tokens in zip(chosen, indexes, strict=True):
        conditions = [np.ones(len(tokens.table), np.bool_)]
        if query and mode != "regex":
            conditions.append(_find(tokenizer, tokens, query, mode, ignore_case))
        for column, values in wanted.items():
            if values:
                conditions.append(np.asarray(pc.is_in(tokens[column], pa.array(values))))
        if min_length is not None:
            conditions.append(np.asarray(tokens["length"]) >= min_length)
        if max_length is not None:
            conditions.append(np.asarray(tokens["length"]) <= max_length)
        conditions += [~np.asarray(pc.is_in(tokens["bytes"], other["bytes"])) for other in others]
        masks.append(np.logical_and.reduce(conditions))
    source = pa.concat_tables(tokens.table for tokens in indexes)
    found = np.concatenate(masks)
    if query and mode == "regex":  # all at once, under one limit
        found &= np.frombuffer(match_texts(indexes, query, ignore_case), np.bool_)
    return Matches(source, np.flatnonzero(found))


def _find(tokenizer: Tokenizer, tokens: Index, query: str, mode: str, ignore_case: bool) -> Mask:
    """Return whether each token matches the query, in any mode but `regex`."""
    if mode == "id":
        return _with_ids(np.asarray(tokens["id"]), query)
    if mode == "hex":
        return np.asarray(pc.match_substring(tokens["bytes"], _from_hex(query)))
    if mode == "piece":
        return np.asarray(pc.match_substring(tokens["piece"], query, ignore_case=ignore_case))
    data = tokens.folded if ignore_case else tokens["bytes"]
    needle = fold(query.encode()) if ignore_case else query.encode()
    if mode == "contains":
        return np.asarray(pc.match_substring(data, needle))
    # Where a space is only the mark of a word's edge, nobody should have to type it.
    starts = [b"", b" "] if tokenizer.marks_word_start and not needle.startswith(b" ") else [b""]
    ends = [b"", b" "] if tokenizer.marks_word_end and not needle.endswith(b" ") else [b""]
    if mode == "prefix":
        found = [pc.starts_with(data, start + needle) for start in starts]
    elif mode == "suffix":
        found = [pc.ends_with(data, needle + end) for end in ends]
    else:
        found = [pc.equal(data, start + needle + end) for start in starts for end in ends]
    mask: Mask = np.logical_or.reduce(list(map(np.asarray, found)))
    return mask


def _with_ids(ids: NDArray[np.int64], query: str) -> Mask:
    """Return whether each of the sorted `ids` is among the query's ids and ranges."""
    mask = np.zeros(len(ids), np.bool_)
    for item in re.findall(r"[^\s,;\[\]()]+", _RANGE_SIGN.sub("-", " ".join(query.split()))):
        match = _ID_RANGE.fullmatch(item)
        if not match or int(match[3] or match[1]) < int(match[1]):
            raise TokcoreError(
                f"{item[:40]!r} is not an id or a rising range of ids. "
                "Type them like 42, 100-200 or 50000- (to the end)."
            )
        last = int(match[3] or (ids[-1] if match[2] else match[1]))
        mask[np.searchsorted(ids, int(match[1])) : np.searchsorted(ids, last, "right")] = True
    return mask


def _from_hex(query: str) -> bytes:
    digits = re.sub(r"0x|\\x|[\s,:<>]", "", query.lower())
    if not re.fullmatch(r"(?:[0-9a-f]{2})+", digits):
        raise TokcoreError(
            f"{query[:40]!r} is not hex bytes. Type two digits for each byte, like e2 89."
        )
    return bytes.fromhex(digits)


def _as_collection(values: Collection[str]) -> Collection[str]:
    return [values] if isinstance(values, str) else values


def _choice(value: str, choices: Sequence[str], what: str) -> str:
    """Return the choice that `value` spells in any case, or raise with the choices."""
    for choice in choices:
        if choice.lower() == value.lower():
            return choice
    raise TokcoreError(f"{value!r} is not {what}. Choose from: {', '.join(choices)}.")


def _decoded_column(column: pa.ChunkedArray) -> pa.Array:
    """Return a column as one array of its values, even if it is dictionary-encoded."""
    plain = column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column
    return plain.combine_chunks()


def _boundary(data: bytes, marked: bool) -> str | None:
    if not marked:
        return None
    return "word start" if data.startswith(b" ") else "continuation"
