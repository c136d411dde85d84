"""Count the tokens of a text or of files.

One text or one file gives a bare number for each tokenizer, and several files a table.

examples:
  tokcore count -t llama-3 "Hello, world"
  tokcore count -t gpt-4o --file prompt.txt
  tokcore count -t llama-3 -f prompt.txt -f answer.txt --format json
  git diff | tokcore count -t mistral-tekken
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import partial

from tokcore.cli import options
from tokcore.cli.output import print_grid, print_result
from tokcore.operations.count import TokenCounts, count_texts


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser, many_files=True)
    options.add_switches(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    # All or nothing: with one missing, a script would take a number for the wrong tokenizer.
    tokenizers = options.load_all(*args.tokenizer)
    result = count_texts(tokenizers, _texts(args), args.add_special, args.parse_special)
    print_result(result, args.format, partial(_show, result))


def _texts(args: Namespace) -> Iterable[tuple[str | None, str]]:
    if args.file and args.text is None:
        return ((file, options.read_text(file)) for file in dict.fromkeys(args.file))
    return [(None, options.text(args))]


def _show(result: TokenCounts) -> None:
    if len(result.by_file) == 1:
        print(*result.totals, sep="\n")
    else:
        lines = [[str(file), *map(str, result.by_file[file])] for file in result.largest_first()]
        print_grid([["file", *result.names], *lines, ["total", *map(str, result.totals)]])
