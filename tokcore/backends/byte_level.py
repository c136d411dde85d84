"""The alphabet in which byte-level vocabularies spell their tokens."""

import codecs

# Printable bytes stand for themselves, and the rest are spelled from U+0100 up.
_PLAIN = [b for b in range(256) if chr(b).isprintable() and b != ord(" ")]
_MOVED = [b for b in range(256) if b not in _PLAIN]
BYTE_OF_CHARACTER = {b: b for b in _PLAIN} | {0x100 + n: b for n, b in enumerate(_MOVED)}
_ENCODING = codecs.charmap_build(
    "".join(map(chr, sorted(BYTE_OF_CHARACTER, key=BYTE_OF_CHARACTER.__getitem__)))
)


def from_byte_level(piece: str) -> bytes:
    try:
        return codecs.charmap_encode(piece, "strict", _ENCODING)[0]
    except UnicodeEncodeError:  # outside the alphabet, the library takes a piece as it is
        return piece.encode()
