"""How many tokens each document has, and no other figure, which saves half of the work."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.counting.cut import Cutter, Part
from tokcore.counting.encoder import Encoder, Mismatch
from tokcore.counting.passes import next_pass
from tokcore.counting.reference import Reference
from tokcore.counting.workers import cores
from tokcore.memory import evictors, keep_within, release
from tokcore.ragged import Integers
from tokcore.reading.whole import WholeFiles, WholeStrings

_BYTES_A_CALL = 20  # that a library could encode in the time that it takes to start on a text
_PART_SCALE = 3  # gigatoken gives a second core little of a part of the usual size


# The last call's encoder, and how much text it has had. A series of calls, such as one for each
# column or chunk of a table, then starts one engine between them.
_last: dict[tuple[Tokenizer, bool], tuple[Encoder, int]] = {}


def _forget_last() -> bool:
    """Let go of the last call's encoder, and return whether there was one."""
    had_one = bool(_last)
    _last.clear()
    return had_one


evictors.append(_forget_last)


def lengths(
    texts: WholeFiles | WholeStrings, tokenizer: Tokenizer, parse_special: bool
) -> Integers:
    """Return each one's tokens. They are read again if the engine is found to be wrong."""
    reference, key = Reference(tokenizer, parse_special, cores()), (tokenizer, parse_special)
    kept = _last.pop(key, None)  # taken out, so that no two threads share it
    encoder, size = kept or (Encoder(reference), 0)
    _forget_last()
    size += texts.size + _BYTES_A_CALL * len(texts)
    fast = next_pass([tokenizer], fast=True, apart=False).fast
    try:
        found = _once(texts, tokenizer, encoder, size if fast else 0)
    except Mismatch:
        return _once(texts, tokenizer, Encoder(reference), 0)
    finally:
        release()
    _last[key] = encoder, size
    return found


def _once(
    texts: WholeFiles | WholeStrings, tokenizer: Tokenizer, encoder: Encoder, size: int
) -> Integers:
    """Read the texts once, on an engine if `size` repays it. Reading and encoding overlap."""
    found = np.zeros(len(texts), np.int64)

    def add(part: Part) -> None:
        np.add.at(found, part.lines, encoder.lengths(part.texts, part.resumed))

    with ThreadPoolExecutor(1, "tokcore-count") as thread:
        working: Future[None] = thread.submit(encoder.expect, size)
        for part in filter(None, Cutter([tokenizer]).parts(texts, _PART_SCALE)):
            keep_within()
            working.result()
            working = thread.submit(add, part)
        working.result()
    return found
