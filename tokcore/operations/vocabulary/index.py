"""A tokenizer's whole vocabulary as one Arrow table, built once."""

import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import get_args
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.backends.engines import memory
from tokcore.operations.vocabulary.scripts import LABELS, PARTIAL, SPECIAL, scripts
from tokcore.text import SURROGATE
from tokcore.tokenizer import Tokenizer
from tokcore.tokens import Kind, Token

KINDS: tuple[Kind, ...] = get_args(Kind)
CONTROL_KINDS = ("special", "unknown")

# So few Python objects live at once, and the process does not stay grown by them.
_TOKENS_AT_ONCE = 10_000


class Index:
    """Holds no reference to its tokenizer, so that it goes when the tokenizer does."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokens = tokenizer.vocabulary()
        parts = iter(lambda: list(islice(tokens, _TOKENS_AT_ONCE)), [])
        self.table: pa.Table = pa.concat_tables(
            _describe(part, tokenizer) for part in parts
        ).combine_chunks()

    def __getitem__(self, column: str) -> pa.Array:
        return self.table[column].chunk(0)

    @cached_property
    def folded(self) -> pa.Array:
        """The bytes without case."""
        batches = self.table.select(["bytes"]).to_batches(_TOKENS_AT_ONCE)
        return pa.concat_arrays(
            [pa.array(map(fold, batch[0].to_pylist()), pa.binary()) for batch in batches]
        )

    def of_kind(self, *kinds: str) -> pa.Array:
        return pc.is_in(self["kind"], pa.array(kinds, pa.string()))


_indexes: WeakKeyDictionary[Tokenizer, Index] = WeakKeyDictionary()
_building: WeakKeyDictionary[Tokenizer, threading.Lock] = WeakKeyDictionary()


def index(tokenizer: Tokenizer) -> Index:
    with _building.setdefault(tokenizer, threading.Lock()):
        if tokenizer not in _indexes:
            _indexes[tokenizer] = Index(tokenizer)
            memory.release()
        return _indexes[tokenizer]


def fold(data: bytes) -> bytes:
    return data.decode(errors="surrogateescape").casefold().encode(errors="surrogateescape")


def _describe(tokens: list[Token], tokenizer: Tokenizer) -> pa.Table:
    ids, pieces, data, kinds, *_ = zip(*tokens, strict=True)
    texts = list(map(_characters, data))
    written = [
        SPECIAL if kind in CONTROL_KINDS else script
        for kind, script in zip(kinds, scripts(texts), strict=True)
    ]
    return pa.table(
        {
            "tokenizer": pa.DictionaryArray.from_arrays(
                np.zeros(len(ids), np.int8), [tokenizer.name]
            ),
            "id": pa.array(ids, pa.int64()),
            "text": pa.array(texts, pa.string()),
            "piece": pa.array(pieces, pa.string()),
            "bytes": pa.array(data, pa.binary()),
            "kind": _coded(kinds, KINDS),
            "script": _coded(written, LABELS),
            "length": pa.array(map(len, texts), pa.int32()),
            "marked": np.array([kind == "normal" for kind in kinds]) & tokenizer.marks_word_start,
        }
    )


def _characters(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return SURROGATE.sub(PARTIAL, data.decode(errors="surrogateescape"))


def _coded(values: Sequence[str], labels: Sequence[str]) -> pa.DictionaryArray:
    known = pa.array(labels)
    return pa.DictionaryArray.from_arrays(
        pc.index_in(pa.array(values), known).cast(pa.int8()), known
    )
