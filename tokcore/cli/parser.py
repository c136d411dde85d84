"""argparse, for commands whose arguments are any text: `->` and `-ing` are not options."""

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from tokcore.errors import TokcoreError

# Put before a value's dash while argparse looks at it. No real argument can hold a NUL.
_SHIELD = "\0"
_LEFT_ALONE = re.compile(r"-[A-Za-z]?|--[a-z][a-z-]*|-\d*\.?\d+")
_WITH_VALUE = re.compile(r"(--[a-z][a-z-]*=)(.*)", re.DOTALL)


class Parser(ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            f"tokcore {command}",
            description=description,
            formatter_class=RawDescriptionHelpFormatter,
        )
        self.register("type", None, lambda value: value.removeprefix(_SHIELD))
        self.register("type", Path, lambda value: Path(value.removeprefix(_SHIELD)))

    def parse(self, arguments: Sequence[str]) -> Namespace:
        """Options may come before, between or after the other arguments."""
        args, extra = self.parse_known_intermixed_args(list(_shielded(arguments)))
        if unknown := [argument for argument in extra if argument.startswith("-")]:
            self.error(f"there is no option {unknown[0]} (if it is text, put -- before it)")
        if extra:
            self.error(f"“{extra[0]}” is one argument too many (put text with spaces in quotes)")
        return args

    def error(self, message: str) -> NoReturn:
        cause = message.replace(_SHIELD, "").replace(r"\x00", "")
        raise TokcoreError(f"{cause[0].upper()}{cause[1:]}. See `{self.prog} --help`.")


def _shielded(arguments: Sequence[str]) -> Iterator[str]:
    named = "-t" in takewhile(lambda argument: argument != "--", arguments)
    rest = iter(arguments)
    for argument in rest:
        attached = re.fullmatch(r"-t\S+", argument) and not named  # as in -tgpt2
        if argument == "--":
            yield from map(_shield, rest)
        elif match := _WITH_VALUE.fullmatch(argument):
            yield match[1] + (_shield(match[2]) if match[2] == "--" else match[2])
        else:
            yield argument if attached or _LEFT_ALONE.fullmatch(argument) else _shield(argument)


def _shield(value: str) -> str:
    return _SHIELD + value if value.startswith("-") else value
