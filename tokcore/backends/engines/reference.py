"""Many texts on the tokenizer's own library."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from tokcore.backends.base import Backend
from tokcore.backends.engines.flat import Lists, Texts
from tokcore.backends.huggingface import HuggingFace

# The libraries need up to 180 times a text's size, so they get this many bytes at a time.
SLICE = 128_000


def encode(tokenizer: Backend, texts: Texts, parse_special: bool, threads: int = 1) -> Lists:
    def encode_slice(rows: tuple[int, int]) -> Lists:
        some = texts.array[slice(*rows)].to_pylist()
        if isinstance(tokenizer, HuggingFace):
            reader = tokenizer._reader("\n".join(some), parse_special)
            found = reader.encode_batch_fast(some, add_special_tokens=False)
            return Lists.of([encoding.ids for encoding in found])
        return Lists.of([tokenizer._encode(text, parse_special) for text in some])

    starts = texts.holding(np.arange(SLICE, len(texts.data), SLICE))
    slices = list(pairwise(sorted({0, *starts.tolist(), len(texts)})))
    with tokenizer.encoding_errors():
        if threads == 1 or len(slices) < 2:
            return Lists.join(list(map(encode_slice, slices)))
        with ThreadPoolExecutor(threads) as pool:
            return Lists.join(list(pool.map(encode_slice, slices)))
