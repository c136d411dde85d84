"""The patterns by which well-known BPE tokenizers split a text."""

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_OTHER = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _by_letters(digits: str) -> str:
    return rf"{_CONTRACTION}|{_OTHER}\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"


def _by_case(ending: str, digits: str) -> str:
    words = f"{_OTHER}{_UPPER}*{_LOWER}+{ending}|{_OTHER}{_UPPER}+{_LOWER}*{ending}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"


R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = _by_case(f"{_CONTRACTION}?", r"\p{N}{1,3}")

# Those that the tests of the engines cover, under gigatoken's names for them.
SCHEMES = {
    R50K: "gpt2",
    CL100K: "gpt4",
    _by_letters(r"\p{N}{1,3}"): "olmo3",
    _by_letters(r"\p{N}"): "qwen2",
    O200K: "o200k",
    _by_case("", r"\p{N}"): "nemotron",
}
