"""Refuses tokenizers whose few bytes would blow up a text, or the process.

No real tokenizer comes near these bounds. Running one past them can abort Python outright.
"""

from base64 import b64decode
from math import prod

from tokcore.backends.config import Json

MAX_STEPS = 64
MAX_GROWTH = 256  # NFKC alone can make one character 18
MAX_WORD = 1_024  # WordPiece's time is cubic in this
MAX_WRAPPING = 64
_SPARE_IDS = 1_000_000
# The most characters that one can become.
_GROWTH = {"NFKC": 18, "NFKD": 18, "ByteLevel": 2}


def check_pipeline(pipeline: list[Json]) -> None:
    if len(pipeline) > MAX_STEPS:
        raise ValueError(f"its pipeline has more than {MAX_STEPS} steps")
    check_growth(prod(map(_growth, pipeline)))


def check_growth(growth: float) -> None:
    if growth > MAX_GROWTH:
        raise ValueError(f"its pipeline can make a text over {MAX_GROWTH} times longer")


def charsmap_growth(charsmap: bytes) -> int:
    """A SentencePiece character map is a trie's size, the trie, and NUL-ended replacements."""
    replacements = charsmap[4 + int.from_bytes(charsmap[:4], "little") :]
    return max(map(len, replacements.decode(errors="replace").split("\0"))) or 1


def check_ids(highest_id: int, size: int) -> None:
    if highest_id > size + _SPARE_IDS:
        raise ValueError(f"it has the id {highest_id:,} but only {size:,} tokens")


def _growth(step: Json) -> float:
    match step["type"]:
        case "Replace":
            pattern = step["pattern"].get("String")
            if pattern:
                return max(1, len(step["content"]) / len(pattern))
            return 1 + len(step["content"])  # a regex can match between any two characters
        case "Prepend":
            return 1 + len(step["prepend"])
        case "Precompiled":
            return charsmap_growth(b64decode(step["precompiled_charsmap"] or ""))
    return _GROWTH.get(step["type"], 1)
