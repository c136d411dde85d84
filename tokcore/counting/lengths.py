"""How many tokens each document has, and no other figure, which saves half of the work."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.counting.cut import Cutter, Part
from tokcore.counting.encoder import Encoder, Mismatch
from tokcore.counting.passes import next_pass
from tokcore.counting.reference import Reference
from tokcore.counting.workers import cores
from tokcore.memory import keep_within, release
from tokcore.ragged import Integers
from tokcore.reading.whole import WholeFiles, WholeStrings

_BYTES_A_CALL = 20  # that a library could encode in the time that it takes to start on a text


def lengths(
    texts: WholeFiles | WholeStrings, tokenizer: Tokenizer, parse_special: bool
) -> Integers:
    """Return each one's tokens. They are read again if the engine is found to be wrong."""
    reference = Reference(tokenizer, parse_special, cores())
    fast = next_pass([tokenizer], fast=True, apart=False).fast
    try:
        return _once(texts, reference, texts.size + _BYTES_A_CALL * len(texts) if fast else 0)
    except Mismatch:
        return _once(texts, reference, 0)
    finally:
        release()


def _once(texts: WholeFiles | WholeStrings, reference: Reference, size: int) -> Integers:
    """Read the texts once, on an engine if `size` repays it. Reading and encoding overlap."""
    encoder, found = Encoder(reference), np.zeros(len(texts), np.int64)

    def add(part: Part) -> None:
        np.add.at(found, part.lines, encoder.lengths(part.texts, part.resumed))

    with ThreadPoolExecutor(1, "tokcore-count") as thread:
        working: Future[None] = thread.submit(encoder.expect, size)
        for part in filter(None, Cutter([reference.tokenizer]).parts(texts)):
            keep_within()
            working.result()
            working = thread.submit(add, part)
        working.result()
    return found
