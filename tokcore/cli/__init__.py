"""The command line. Each command is a module with `configure(parser)` and `run(args)`.

A module's docstring is its help, examples included. Only the chosen one is imported.
"""

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import tokcore
from tokcore.cli import process
from tokcore.cli.output import note
from tokcore.cli.parser import Parser
from tokcore.errors import TokcoreError

COMMANDS = {
    "serve": "open the dashboard",
    "list": "list the catalogue of tokenizers",
    "fetch": "download tokenizers ahead, for use with no network",
    "count": "count the tokens of a text",
    "encode": "show a text's tokens and ids",
    "decode": "turn ids back into text",
    "compare": "compare tokenizers on one text",
    "stats": "rank tokenizers on a corpus",
    "vocab": "search a vocabulary",
    "diff": "check whether two tokenizers are the same",
    "extend": "try adding tokens to a tokenizer",
    "chat": "show what a chat model receives",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if sys.stdin is None:  # closed, as by some schedulers
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if not argv or argv[0] not in COMMANDS:
        parser = _overview()
        parser.parse_args(argv)
        parser.print_help()
        return 0
    if argv[0] != "serve":
        process.collect_less()
    command = import_module(f"tokcore.cli.{argv[0]}")
    parser = Parser(argv[0], command.__doc__)
    command.configure(parser)
    try:
        status: int | None = command.run(parser.parse(argv[1:]))
        sys.stdout.flush()
    except TokcoreError as error:
        note(f"tokcore: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`
        _discard_output()
        return 141
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        _discard_output()
        note("tokcore: The disk is full, so the output is incomplete. Free some space.")
        return 2
    return status or 0


def _discard_output() -> None:
    """Python would try to write the rest while exiting, and complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "tokcore",
        description="A tokenizer workbench.",
        epilog="`tokcore COMMAND --help` shows a command's options, with examples.",
    )
    parser.add_argument("--version", action="version", version=f"tokcore {tokcore.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
