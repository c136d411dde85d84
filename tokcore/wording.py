"""Errors and notes that point at an option or a function, which each front spells for itself.

`"Name the encoding" + option("encoding") + "."` reads "Name the encoding (encoding=)." in Python,
and "Name the encoding (--encoding)." on the command line. A page names its widget, or says nothing.

Join such a message to other text with `+`. An f-string or `join` keeps only Python's spelling.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, Self


class Pointer(NamedTuple):
    """A public function of tokcore, or a keyword of one, by its name in Python."""

    kind: Literal["option", "function"]
    name: str
    value: str | bool | None = None  # what to set an option to, if the message knows


Speller = Callable[[Pointer], str | None]


class Message(str):
    """A string in Python's spelling, which remembers its pointers for the other fronts."""

    parts: tuple[str | Pointer, ...]

    def __new__(cls, *parts: str | Pointer) -> Self:
        message = super().__new__(cls, _joined(parts, _in_python))
        message.parts = parts
        return message

    def __add__(self, other: str) -> "Message":
        return Message(*self.parts, *_parts(other))

    def __radd__(self, other: str) -> "Message":
        return Message(other, *self.parts)

    def __str__(self) -> str:
        return self  # so that `str(error)` keeps the pointers too


def option(name: str, value: str | bool | None = None) -> Message:
    """Return a pointer to an option, with the space and brackets around it."""
    return Message(Pointer("option", name, value))


def function(name: str) -> Message:
    """Return a pointer to a public function, with the space and brackets around it."""
    return Message(Pointer("function", name))


def spelled(message: str, speller: Speller) -> str:
    """Return a message as one front says it. A pointer that it has no words for is left out."""
    return _joined(_parts(message), speller)


def without_pointers(message: str) -> str:
    """Return a message for a saved report, which belongs to no front."""
    return spelled(message, lambda pointer: None)


def about(name: str, message: str) -> str:
    """Return a message that says whom it is about, with the name before it if it lacks that."""
    return message if name in message else f"{name}: " + message


def _parts(message: str) -> tuple[str | Pointer, ...]:
    return message.parts if isinstance(message, Message) else (message,)


def _joined(parts: tuple[str | Pointer, ...], speller: Speller) -> str:
    def bracketed(pointer: Pointer) -> str:
        words = speller(pointer)
        return f" ({words})" if words else ""

    return "".join(part if isinstance(part, str) else bracketed(part) for part in parts)


def _in_python(pointer: Pointer) -> str:
    if pointer.kind == "function":
        return f"tokcore.{pointer.name}"
    return f"{pointer.name}={'' if pointer.value is None else repr(pointer.value)}"
