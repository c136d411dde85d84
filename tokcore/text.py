"""Text as it comes in, and bytes as they are shown."""

import re
from collections.abc import Sequence

SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> tuple[str, int]:
    """Replace each lone surrogate, which no backend accepts, with U+FFFD; also say how many."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return SURROGATE.subn("\ufffd", text)
    return text, 0


def surrogate_note(count: int) -> str:
    return f"Replaced {counted(count, 'lone surrogate')} (not valid Unicode) with U+FFFD."


def readable(data: bytes) -> str:
    """Return bytes as text, with part of a character as hex (`\\xe2\\x89`), not as U+FFFD."""
    return data.decode(errors="backslashreplace")


def is_whole(data: bytes) -> bool:
    """Return whether these bytes are whole UTF-8 characters."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def visible(text: str) -> str:
    """Return text for one cell or line, with control and invisible characters escaped."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    # `\xa0` would read as a stray byte, which `readable` writes that way.
    if 0x80 <= ord(character) <= 0xFF:
        return f"\\u{ord(character):04x}"
    return character.encode("unicode_escape").decode()


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as `1 token` or `1,200 tokens`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Return names as `a, b and c`, or past `most` of them as `a, b and 7 more`."""
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def percent(share: float) -> str:
    """Return a share as a percentage. A real loss is never rounded down to 0%."""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
