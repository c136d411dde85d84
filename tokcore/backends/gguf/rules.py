"""What llama.cpp knows that a GGUF file does not say, from data/llama_cpp.toml."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

_RULES = tomllib.loads((Path(__file__).parents[2] / "data/llama_cpp.toml").read_text("utf-8"))

ENDS_GENERATION: list[str] = _RULES["tokens"]["end_generation"]
ALWAYS_READ: list[str] = _RULES["tokens"]["always_read"]
INFILL: dict[str, list[str]] = _RULES["tokens"]["infill"]
GPT2_PATTERN: str = _RULES["patterns"]["gpt2"]
DIGIT_PATTERN: str = _RULES["patterns"]["digit"]

_NEWER_RANGES: list[list[int]] = [
    [int(point, 16) for point in span.split("-")] for span in _RULES["newer_unicode"].split()
]
# The inside of a character class.
_NEWER = "".join(f"{chr(span[0])}-{chr(span[-1])}" for span in _NEWER_RANGES)
_IS_NEWER = re.compile(f"[{_NEWER}]")


@dataclass(frozen=True)
class Pre:
    """What some values of `tokenizer.ggml.pre` stand for."""

    names: list[str]
    patterns: list[str]  # each splits what the one before it left
    whole_words: bool = False  # a chunk that is a token is taken without merging
    adds_bos: bool = False  # unless the file says otherwise


PRES = [
    Pre(**entry | {"patterns": [_RULES["patterns"][name] for name in entry["patterns"]]})
    for entry in _RULES["pre"]
]


def find_pre(name: str | None) -> Pre | None:
    """Return what a name stands for. A file with none gets llama.cpp's default."""
    return next((pre for pre in PRES if (name or "default") in pre.names), None)


def exactly(pattern: str) -> str:
    """Return the pattern with llama.cpp's Unicode tables and its reading of case."""

    def either_case(group: re.Match[str]) -> str:
        letters = (f"[{c}{c.upper()}]" if c.isalpha() else c for c in group[1])
        return f"(?:{''.join(letters)})"

    pattern = re.sub(r"\(\?i:(.*?)\)", either_case, pattern)
    return re.sub(r"\\p\{\w\}", lambda category: f"[{category[0]}&&[^{_NEWER}]]", pattern)


def is_newer(character: str) -> bool:
    """Whether Unicode gained this character after llama.cpp's tables were made."""
    return bool(_IS_NEWER.match(character))


def is_read_alike(character: str) -> bool:
    """Whether `exactly` changes nothing for this character. `(?i:s)` matches the long s."""
    return character != "ſ" and not is_newer(character)
