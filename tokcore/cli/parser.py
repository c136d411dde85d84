"""argparse, for commands whose arguments are any text, and which drop no option in silence.

`->` and `-ing` are not options. An option that takes one value refuses a second, and `refuse`
turns down the options that a command cannot apply.
"""

import os
import re
from argparse import (
    Action,
    ArgumentParser,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from tokcore.errors import TokcoreError
from tokcore.version import VERSION

# Put before a value's dash while argparse looks at it. No real argument can hold a NUL.
_SHIELD = "\0"
_LEFT_ALONE = re.compile(r"-[A-Za-z]?|--[a-z][a-z-]*|-\d*\.?\d+")
_WITH_VALUE = re.compile(r"(--[a-z][a-z-]*=)(.*)", re.DOTALL)


class CommandParser(ArgumentParser):
    """The parser of one command. It raises `TokcoreError` where argparse would exit."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            f"tokcore {command}",
            description=description,
            formatter_class=RawDescriptionHelpFormatter,
        )
        self.register("type", None, lambda value: value.removeprefix(_SHIELD))
        self.register("type", Path, lambda value: Path(value.removeprefix(_SHIELD)))
        for store in (None, "store"):
            self.register("action", store, _OneValue)
        self.register("action", BooleanOptionalAction, _OneSwitch)

    def parse(self, arguments: Sequence[str]) -> Namespace:
        """Return the arguments, among which options may come anywhere.

        The result also has `given`, the long names of the options that were typed, and `literal`,
        the arguments after `--`.
        """
        literal = arguments[arguments.index("--") + 1 :] if "--" in arguments else []
        args = Namespace(given=set(), literal=literal)
        args, extra = self.parse_known_intermixed_args(list(_shielded(arguments)), args)
        if unknown := [argument for argument in extra if argument.startswith("-")]:
            self.error(f"there is no option {unknown[0]} (if it is text, put -- before it)")
        if extra:
            is_file = os.path.isfile(extra[0]) and "file" in args
            advice = "a file goes after -f" if is_file else "put text with spaces in quotes"
            self.error(f"“{extra[0]}” is one argument too many ({advice})")
        for action in self._actions:  # switches and repeating options change what they hold
            changed = getattr(args, action.dest, action.default) != action.default
            if action.option_strings and changed:
                args.given.add(_long_name(action))
        return args

    def error(self, message: str) -> NoReturn:
        cause = message.replace(_SHIELD, "").replace(r"\x00", "")
        raise TokcoreError(f"{cause[0].upper()}{cause[1:]}. See `{self.prog} --help`.")


class _OneValue(Action):
    """Stores a value, where argparse would let a second take its place."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: object = None
    ) -> None:
        if self.option_strings:
            name = _long_name(self)
            if value == "":  # as from an unset shell variable
                parser.error(f"{name} is empty: give it a value, or leave it out")
            if name in args.given and value != getattr(args, self.dest):
                parser.error(f"{name} is given twice, but takes one value: keep one")
            args.given.add(name)
        setattr(args, self.dest, value)


class _OneSwitch(BooleanOptionalAction):
    """Stores `--name` or `--no-name`, and refuses the two together."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: object = None
    ) -> None:
        on = flag == self.option_strings[0]
        if getattr(args, self.dest) not in (None, on):
            parser.error(f"{' and '.join(self.option_strings)} contradict each other: keep one")
        setattr(args, self.dest, on)


def _long_name(action: Action) -> str:
    return next(name for name in action.option_strings if name.startswith("--"))


def refuse(args: Namespace, options: Iterable[str], when: str) -> None:
    """Raise if any of these options was typed. `when` completes "It does not apply …"."""
    for name in options:
        if name in args.given:
            raise TokcoreError(f"{name} does not apply {when}. Leave it out.")


def overview(commands: Mapping[str, str]) -> ArgumentParser:
    """Return the parser of `tokcore` itself, which lists the commands."""
    parser = ArgumentParser(
        "tokcore",
        description="A tokenizer workbench.",
        epilog="`tokcore COMMAND --help` shows a command's options, with examples.",
    )
    parser.add_argument("--version", action="version", version=f"tokcore {VERSION}")
    listed = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in commands.items():
        listed.add_parser(name, help=summary)
    return parser


def _shielded(arguments: Sequence[str]) -> Iterator[str]:
    """Yield the arguments, with a mark before each dash that does not start an option."""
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
