"""A tokenizer's whole vocabulary as one Arrow table, built once."""

from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore import memory
from tokcore.backends.base import Tokenizer
from tokcore.operations.vocabulary.scripts import LABELS, PARTIAL, SPECIAL, scripts
from tokcore.text import SURROGATE
from tokcore.tokens import Entries, Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
CONTROL_KINDS: tuple[Kind, ...] = ("special", "unknown")
_CODES = {kind: code for code, kind in enumerate(KINDS)}

_FOLDED_AT_ONCE = 10_000
_BUILDING_BYTES_PER_TOKEN = 250


class Index:
    """A vocabulary as a table, with a row for each id. `index[column]` is one Arrow array."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.table: pa.Table = pa.concat_tables(
            _describe(some, tokenizer) for some in tokenizer.entries()
        ).combine_chunks()
        self._distinct: dict[str, pa.Array] = {}

    def __getitem__(self, column: str) -> pa.Array:
        return self.table[column].chunk(0)

    @cached_property
    def folded(self) -> pa.Array:
        """Each token's bytes, with their case folded."""
        batches = self.table.select(["bytes"]).to_batches(_FOLDED_AT_ONCE)
        return pa.concat_arrays(
            [pa.array(map(fold, batch[0].to_pylist()), pa.binary()) for batch in batches]
        )

    def distinct(self, column: str) -> pa.Array:
        """Return a column's distinct values, which are worked out once."""
        if column not in self._distinct:
            found = self[column].unique()
            self._distinct[column] = self[column] if len(found) == len(self.table) else found
        return self._distinct[column]

    def of_kind(self, *kinds: str) -> pa.Array:
        """Return whether each token is of one of these kinds."""
        return pc.is_in(self["kind"], pa.array(kinds, pa.string()))


def index(tokenizer: Tokenizer) -> Index:
    """Return a tokenizer's table, which is built on first use and goes with the tokenizer."""
    return tokenizer.derived(_built)


def _built(tokenizer: Tokenizer) -> Index:
    size = _BUILDING_BYTES_PER_TOKEN * tokenizer.vocab_size
    with memory.reserving(size, f"Listing the tokens of {tokenizer.name}", "Try again later."):
        return Index(tokenizer)


def fold(data: bytes) -> bytes:
    """Return UTF-8 with its case folded. Part of a character stays as it is."""
    return data.decode(errors="surrogateescape").casefold().encode(errors="surrogateescape")


def _describe(entries: Entries, tokenizer: Tokenizer) -> pa.Table:
    """Return the table's rows for these entries. In `text`, a stray byte is `PARTIAL`."""
    ids, pieces, data, names = entries
    kinds = np.fromiter(map(_CODES.__getitem__, names), np.int8, len(ids))
    characters = data.copy()
    for n in np.flatnonzero(kinds == _CODES["byte"]).tolist():
        characters[n] = SURROGATE.sub(PARTIAL, data[n].decode(errors="surrogateescape")).encode()
    texts = pa.array(characters, pa.string())
    written = scripts(texts)
    written[np.isin(kinds, [_CODES[kind] for kind in CONTROL_KINDS])] = LABELS.index(SPECIAL)
    coded = pa.DictionaryArray.from_arrays
    return pa.table(
        {
            "tokenizer": coded(np.zeros(len(ids), np.int8), [tokenizer.name]),
            "id": np.fromiter(ids, np.int64, len(ids)),
            "text": texts,
            "piece": pa.array(pieces, pa.string()),
            "bytes": pa.array(data, pa.binary()),
            "kind": coded(kinds, KINDS),
            "script": coded(written, LABELS),
            "length": pc.utf8_length(texts),
            "marked": (kinds == _CODES["normal"]) & tokenizer.marks_word_start,
        }
    )
