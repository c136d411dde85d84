"""A visitor's regular expression, run in a child process within limits of time and memory.

The child keeps the vocabularies' texts, so only the first search of them waits for it. It runs
this file by path, which therefore imports neither Arrow nor NumPy.
"""

import weakref
from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import regex

from tokcore import limits
from tokcore.child import Child, ChildEndedError, Reply
from tokcore.child.pool import Pool
from tokcore.errors import LimitError, TokcoreError

if TYPE_CHECKING:
    from tokcore.operations.vocabulary.index import Index

_MEMORY_BYTES = 256 * limits.MB  # beyond what the texts take
_BYTES_PER_TEXT = 100  # for a string in a list, apart from its characters

_pool = Pool[Child]("regular expressions", at_once=2, kept=2)


def match_texts(indexes: Sequence["Index"], pattern: str, ignore_case: bool) -> bytes:
    """Return a byte for each token of each vocabulary: 1 if its text matches, and otherwise 0."""
    seconds = limits.REGEX_SECONDS.value
    key = list(map(weakref.ref, indexes))  # an idle child must not keep a vocabulary loaded
    try:
        with _pool.borrow(key, lambda: _holding(indexes), 2 * seconds) as child:
            # A little early, so that the message itself arrives within the limit.
            found = child.ask((pattern, regex.IGNORECASE if ignore_case else 0), 0.9 * seconds)
    except TimeoutError:
        raise limits.REGEX_SECONDS.error(
            "This regular expression", "Simplify it: nested or large repeats are the usual cause."
        ) from None
    except ChildEndedError:
        raise LimitError(
            "This regular expression needs too much memory. Make its repeats smaller."
        ) from None
    if "mistake" in found:
        raise TokcoreError(
            f"This is not a valid regular expression: {found['mistake']}. "
            "Put a backslash before a literal ( [ * + or ?, or search with the mode contains."
        )
    return bytes.fromhex(found["matched"])


def _holding(indexes: Sequence["Index"]) -> Child:
    """Start a child, and wait until it has these vocabularies' texts."""
    columns = [tokens["text"] for tokens in indexes]
    room = sum(_BYTES_PER_TEXT * len(column) + 4 * column.nbytes for column in columns)
    child = Child(Path(__file__), memory_bytes=_MEMORY_BYTES + room)
    try:
        for column in columns:
            child.ask(column.to_pylist())
    except BaseException:
        child.stop()
        raise
    return child


def serve(requests: Iterator[Any], reply: Reply) -> None:
    """In the child, keep each list of texts, and search them all with each pattern."""
    texts: list[str] = []
    for request in requests:
        if isinstance(request, list):
            texts += request
            reply(None)
        else:
            reply(_search(texts, *request))


def _search(texts: list[str], pattern: str, flags: int) -> dict[str, str]:
    try:
        # Cached patterns would take the memory that later ones are allowed.
        search = regex.compile(pattern, flags, cache_pattern=False).search
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as mistake:
        return {"mistake": str(mistake)}
    # The arguments are pos, endpos and concurrent: releasing the GIL takes a third of the time.
    matches = map(search, texts, repeat(None), repeat(None), repeat(False))
    return {"matched": bytes(map(bool, matches)).hex()}
