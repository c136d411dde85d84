"""Byte-level vocabularies: the alphabet of their tokens, and the patterns of well-known ones."""

import codecs

from tokcore.text import is_whole
from tokcore.tokens import Kind

# Printable bytes stand for themselves, and the rest are spelled from U+0100 up.
_PLAIN = [b for b in range(256) if chr(b).isprintable() and b != ord(" ")]
_MOVED = [b for b in range(256) if b not in _PLAIN]
BYTE_OF_CHARACTER = {b: b for b in _PLAIN} | {0x100 + n: b for n, b in enumerate(_MOVED)}
_ALPHABET = "".join(map(chr, sorted(BYTE_OF_CHARACTER, key=BYTE_OF_CHARACTER.__getitem__)))
_ENCODING = codecs.charmap_build(_ALPHABET)


def from_byte_level(piece: str) -> bytes:
    try:
        return codecs.charmap_encode(piece, "strict", _ENCODING)[0]
    except UnicodeEncodeError:  # outside the alphabet, the library takes a piece as it is
        return piece.encode()


def to_byte_level(data: bytes) -> str:
    return codecs.charmap_decode(data, "strict", _ALPHABET)[0]


def kind_of_bytes(data: bytes) -> Kind:
    """Return the kind of an ordinary token that stands for these bytes."""
    return "normal" if data.isascii() or is_whole(data) else "byte"


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_OTHER = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _by_letters(digits: str, marks: str = "") -> str:
    word = rf"[\p{{L}}{marks}]" if marks else r"\p{L}"
    signs = rf" ?[^\s\p{{L}}{marks}\p{{N}}]+[\r\n]*"
    return f"{_CONTRACTION}|{_OTHER}{word}+|{digits}|{signs}|{_SPACES}"


def _by_case(ending: str, digits: str) -> str:
    words = f"{_OTHER}{_UPPER}*{_LOWER}+{ending}|{_OTHER}{_UPPER}+{_LOWER}*{ending}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"


R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
O200K = _by_case(f"{_CONTRACTION}?", r"\p{N}{1,3}")

_DEEPSEEK = (
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    rf"|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?[\p{{L}}\p{{M}}]+| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}",
)

# The patterns that split a text one after another, under gigatoken's names for them. The tests
# of the engines cover each.
SCHEMES: dict[tuple[str, ...], str] = {
    (R50K,): "gpt2",
    (CL100K,): "gpt4",
    (_by_letters(r"\p{N}{1,3}"),): "olmo3",
    (_by_letters(r"\p{N}"),): "qwen2",
    (_by_letters(r"\p{N}", marks=r"\p{M}"),): "qwen35",
    (O200K,): "o200k",
    (_by_case("", r"\p{N}"),): "nemotron",
    _DEEPSEEK: "deepseek_v3",
}


def scheme_of(*patterns: str) -> str | None:
    """Return the name of these patterns, whether they hold their line ends or escape them."""
    return SCHEMES.get(tuple(p.replace("\r", r"\r").replace("\n", r"\n") for p in patterns))
