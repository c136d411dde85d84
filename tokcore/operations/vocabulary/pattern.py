"""A visitor's regular expression, within limits of time and memory.

The syntax is that of Python's `regex` package. Most patterns mean the same to Arrow's RE2, which
is many times faster and cannot blow up. The rest run in a child process that can be killed.
"""

import math
import pickle
import re
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokcore import limits
from tokcore.child import start
from tokcore.errors import LimitError, TokcoreError

# RE2's own \w, \d and \s know only ASCII.
_CLASSES = {
    "w": r"\pL\pM\p{Nd}\p{Nl}\p{Pc}\x{200c}\x{200d}Ⓐ-ⓩ🄰-🅉🅐-🅩🅰-🆉",
    "d": r"\p{Nd}",
    "s": r"\t-\r\x{85}\pZ",
}
_PART = re.compile(r"\\[pP]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\\\]])*\]|\$", re.DOTALL)
# What RE2 accepts but reads in its own way.
_NOT_FOR_RE2 = re.compile(r"\\[bBCQ]|\[:|\{,|\{[^}]*<|\(\?[a-zA-Z]*[mU]|\$[^)|]")
_NEGATED_CLASS = re.compile(r"\\[WDS]")
# RE2 cannot be stopped within a slice, so both a slice and a pattern's unrolled size are bounded.
_ROWS_AT_ONCE = 32_768
_LARGEST_FOR_RE2 = 600
_children = threading.BoundedSemaphore(2)  # however many visitors type at once


def matching(texts: pa.Array, pattern: str, ignore_case: bool) -> NDArray[np.bool_]:
    # A little early, so that the message itself arrives within the limit.
    until = time.monotonic() + 0.9 * limits.REGEX_SECONDS.value
    if (translated := _for_re2(pattern)) is not None:
        try:
            return _with_re2(texts, translated, ignore_case, until)
        except pa.ArrowInvalid:
            pass  # lookaround, a backreference or a mistake: the child knows which
    if not _children.acquire(timeout=max(until - time.monotonic(), 0) / 2):
        raise LimitError("The server is busy with other regular expressions. Search again.")
    try:
        return _in_child(texts, pattern, ignore_case, until)
    finally:
        _children.release()


def _for_re2(pattern: str) -> str | None:
    if len(pattern) > _LARGEST_FOR_RE2 or _NOT_FOR_RE2.search(pattern):
        return None
    repeats = math.prod(int(count) or 1 for count in re.findall(r"(\d+),?\}", pattern))
    in_sets = (part for part in _PART.findall(pattern) if part.startswith("["))
    if len(pattern) * repeats > _LARGEST_FOR_RE2 or any(map(_NEGATED_CLASS.search, in_sets)):
        return None
    return _PART.sub(_translate, pattern)


def _translate(match: re.Match[str]) -> str:
    part = match[0]
    if part == "$":
        return r"(?:\n?$)"
    if part.startswith("["):
        return re.sub(r"\\(.)", lambda escape: _CLASSES.get(escape[1], escape[0]), part)
    if members := _CLASSES.get(part[1:].lower()):
        return f"[{'^' * part.isupper()}{members}]"
    return part


def _with_re2(texts: pa.Array, pattern: str, ignore_case: bool, until: float) -> NDArray[np.bool_]:
    found = []
    for first in range(0, len(texts), _ROWS_AT_ONCE):
        if time.monotonic() > until:
            raise _too_slow()
        part = texts.slice(first, _ROWS_AT_ONCE)
        found.append(np.asarray(pc.match_substring_regex(part, pattern, ignore_case=ignore_case)))
    return np.concatenate(found)


def _in_child(texts: pa.Array, pattern: str, ignore_case: bool, until: float) -> NDArray[np.bool_]:
    job = pickle.dumps((pattern, ignore_case, texts.to_pylist(), limits.REGEX_SECONDS.value))
    with start(Path(__file__).with_name("pattern_child.py")) as child:
        try:
            output = child.communicate(job, until - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            raise _too_slow() from None
        finally:
            child.kill()
    if child.returncode == 0:
        return np.frombuffer(output, np.bool_)
    if mistake := output.decode():
        raise TokcoreError(
            f"This is not a valid regular expression: {mistake}. "
            "Put a backslash before a literal ( [ * + or ?, or search with the mode contains."
        )
    raise LimitError("This regular expression needs too much memory. Make its repeats smaller.")


def _too_slow() -> LimitError:
    return limits.REGEX_SECONDS.error(
        "This regular expression", "Simplify it: nested or large repeats are the usual cause."
    )
