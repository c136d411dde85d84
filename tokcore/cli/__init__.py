"""The command line. Each command is a module with `configure(parser)` and `run(args)`.

A module's docstring is its help, examples included. Only the chosen one is imported, and
nothing is imported before `main` can handle a Ctrl-C.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

COMMANDS = {
    "serve": "open the dashboard",
    "list": "list the catalogue of tokenizers",
    "fetch": "download tokenizers ahead, for use with no network",
    "count": "count the tokens of a text, or of a folder by file",
    "truncate": "cut a text to a number of tokens",
    "encode": "show a text's tokens and ids",
    "decode": "turn ids back into text",
    "compare": "compare tokenizers on one text",
    "stats": "rank tokenizers on a corpus",
    "vocab": "search a vocabulary",
    "diff": "check whether two tokenizers are the same",
    "extend": "add tokens to a tokenizer: learned merges, or words",
    "train": "learn a new vocabulary on a tokenizer's pipeline",
    "chat": "show what a chat model receives",
    "audit": "find the broken rows of a training set",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `argv`, the process is the command's."""
    try:
        from tokcore.cli import process

        if argv is None:
            process.take_over()
    except KeyboardInterrupt:  # too early for `process` to handle
        return 130
    return process.exit_status(lambda: _run(sys.argv[1:] if argv is None else argv))


def _run(argv: Sequence[str]) -> int:
    from tokcore.cli import process
    from tokcore.cli.parser import CommandParser, overview

    if not argv or argv[0] not in COMMANDS:
        commands = overview(COMMANDS)
        commands.parse_args(argv)
        commands.print_help()
        return 0
    if argv[0] != "serve":
        process.collect_less()
    command = import_module(f"tokcore.cli.{argv[0]}")
    parser = CommandParser(argv[0], command.__doc__)
    command.configure(parser)
    return command.run(parser.parse(argv[1:])) or 0
