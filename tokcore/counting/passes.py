"""Which tokenizers to count together, where, and on what, so that a run fits its memory."""

from collections.abc import Sequence
from typing import NamedTuple

from tokcore import limits, memory
from tokcore.backends.base import Tokenizer

# Bytes at their peaks, measured on source code and on FLORES-200.
_READING = 60 * limits.MB  # the parts under way, and their measurement
_LIBRARY = 12 * limits.MB  # a tokenizer's slices on its own library
_ENGINE = 100 * limits.MB  # an engine's cache of words, and the ids of its parts
_ENGINE_PER_TOKEN = 800  # and what building it takes
_CHILD = 150 * limits.MB  # Python, its libraries, and its own copy of the parts


class Pass(NamedTuple):
    """One reading of the corpus."""

    tokenizers: list[Tokenizer]
    fast: bool  # whether engines may start
    apart: bool  # whether a child process does the encoding


def next_pass(waiting: Sequence[Tokenizer], fast: bool, apart: bool) -> Pass:
    """Return as many of the tokenizers as fit with their engines, or else all with none."""
    # One that cannot be cut at a space gets its own pass, or it would stop the others' cuts.
    together = [t for t in waiting if "space" in t.cuts.known] or list(waiting[:1])
    if _need(Pass(together, fast, apart)) > memory.room():
        memory.release()
    room = memory.room()
    for in_child in dict.fromkeys([apart, False]):
        for count in range(len(together), 0, -1):
            if fast and _need(planned := Pass(together[:count], True, in_child)) <= room:
                return planned
    if _need(planned := Pass(together, False, apart)) <= room:
        return planned
    if memory.make_room(_need(planned := Pass(together, False, False))):
        return planned
    least = Pass(together[:1], False, False)
    with memory.reserving(_need(least), "Counting", "Remove a tokenizer, or try again later."):
        return least


def _need(planned: Pass) -> int:
    need = _READING + (_CHILD if planned.apart else 0)
    for tokenizer in planned.tokenizers:
        need += _LIBRARY
        if planned.fast and tokenizer.traits.shortcut:
            need += _ENGINE + _ENGINE_PER_TOKEN * tokenizer.vocab_size
        if planned.apart:
            need += tokenizer.resident_bytes_per_token * tokenizer.vocab_size
    return need
