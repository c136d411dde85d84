"""Count the tokens of a text, or of each file in some folders. Exits with 1 past --max.

One text or one file gives a bare number for each tokenizer, and several files a table.

examples:
  tokcore count "Hello, world"
  tokcore count -t gpt-4o --file prompt.txt
  tokcore count -t gpt-4o -f . --exclude tests --exclude '*.lock' --max 128000
  tokcore count -t llama-3 -f 'docs/**/*.md' --format json
  git diff | tokcore count -t mistral-tekken
"""

import os
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tokcore.backends.base import Tokenizer
from tokcore.backends.cuts import WHOLE
from tokcore.cli import options
from tokcore.cli.output import print_grid, print_result
from tokcore.cli.parser import refuse
from tokcore.errors import TokcoreError
from tokcore.operations.count import TokenCounts, count, count_files
from tokcore.text import is_whole

_READING = (*options.FINDING, "--encoding", "--skip-malformed")


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser, optional=True)
    options.add_text(parser, many_files=True)
    parser.add_argument("--max", type=int, metavar="N", help="exit with 1 if the total is past N")
    options.add_switches(parser)
    options.add_format(parser)
    options.add_finding(parser)
    parser.add_argument("--encoding", metavar="NAME", help="of the files")
    parser.add_argument("--skip-malformed", action="store_true", help="skip unreadable files")


def run(args: Namespace) -> int:
    if args.max is not None and args.max < 0:
        raise TokcoreError(f"--max is {args.max}. Give 0 or more.")
    if not args.file:
        refuse(args, _READING, "without -f")
    # All or nothing: with one missing, a script would take a number for the wrong tokenizer.
    tokenizers = options.load_all(*options.names(args))
    if args.text is not None or not args.file:
        result = _count_text(tokenizers, None, options.text(args), args)
    elif _is_one_text(args):  # which then needs neither NumPy nor Arrow
        result = _count_text(tokenizers, args.file[0], options.read_text(args.file[0]), args)
    else:
        result = count_files(
            tokenizers,
            args.file,
            exclude=args.exclude,
            ignore=args.ignore,
            max_tokens=args.max,
            encoding=args.encoding,
            skip_malformed=args.skip_malformed,
            add_special=args.add_special,
            parse_special=args.parse_special,
        )
    print_result(result, args.format, partial(_show, result, args))
    return 0 if result.fits else 1


def _is_one_text(args: Namespace) -> bool:
    """Return whether the input is one small UTF-8 file, or standard input."""
    path, *others = args.file
    small = os.path.isfile(path) and Path(path).stat().st_size <= WHOLE
    plain = path == "-" or (small and is_whole(options.read_bytes(path)))
    return plain and not (others or args.given.intersection(_READING))


def _count_text(
    tokenizers: list[Tokenizer], file: str | None, text: str, args: Namespace
) -> TokenCounts:
    switches = {"add_special": args.add_special, "parse_special": args.parse_special}
    counts = [count(tokenizer, text, **switches) for tokenizer in tokenizers]
    return TokenCounts(tokenizers, {file: counts}, args.add_special, args.max)


def _show(result: TokenCounts, args: Namespace) -> None:
    """Print bare numbers only for what was named as one, so that a folder always has its table."""
    if len(result.by_file) == 1 and next(iter(result.by_file)) in (None, *(args.file or ())):
        print(*result.totals, sep="\n")
    else:
        lines = [[str(file), *map(str, result.by_file[file])] for file in result.largest_first()]
        print_grid([["file", *result.names], *lines, ["total", *map(str, result.totals)]])
