"""Count the tokens of a text or of files.

One text or one file gives a bare number for each tokenizer, and several files a table.

examples:
  tokcore count -t llama-3 "Hello, world"
  tokcore count -t gpt-4o --file prompt.txt
  tokcore count -t llama-3 -f prompt.txt -f answer.txt --format json
  git diff | tokcore count -t mistral-tekken
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from tokcore.backends.base import Tokenizer
from tokcore.cli import options
from tokcore.cli.output import print_grid, print_json, print_rows
from tokcore.table import Row

# From here on, counting in pieces repays its start-up; one call needs 180 times the text's size.
_LARGE = 1_000_000

# Each tokenizer's count, by file. A text that is in no file stands under None.
Counts = dict[str | None, list[int]]


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser, many_files=True)
    options.add_switches(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    # All or nothing: with one missing, a script would take a number for the wrong tokenizer.
    tokenizers = options.load_noting(*args.tokenizer)
    counts: Counts
    if args.file and args.text is None:
        files = dict.fromkeys(args.file)
        counts = {file: _count(options.read_text(file), tokenizers, args) for file in files}
    else:
        counts = {None: _count(options.text(args), tokenizers, args)}
    names = [tokenizer.name for tokenizer in tokenizers]
    totals = [sum(column) for column in zip(*counts.values(), strict=True)]
    if args.format == "json":
        records = [
            {"tokenizer": name, "total": totals[n], "files": _files(counts, n)}
            for n, name in enumerate(names)
        ]
        print_json(records if len(records) > 1 else records[0])
    elif args.format == "csv":
        rows: list[Row] = [
            {"tokenizer": name, "file": file, "tokens": counts[file][n]}
            for n, name in enumerate(names)
            for file in _largest_first(counts, n)
        ]
        print_rows(("tokenizer", "file", "tokens"), rows, "csv")
    elif len(counts) == 1:
        print(*totals, sep="\n")
    else:
        lines = [[str(file), *map(str, counts[file])] for file in _largest_first(counts, 0)]
        print_grid([["file", *names], *lines, ["total", *map(str, totals)]])


def _count(text: str, tokenizers: Sequence[Tokenizer], args: Namespace) -> list[int]:
    switches = {"add_special": args.add_special, "parse_special": args.parse_special}
    if len(text) < _LARGE:
        return [len(tokenizer.encode(text, **switches)) for tokenizer in tokenizers]
    from tokcore.counting.count import count_text

    return count_text(text, tokenizers, **switches)


def _largest_first(counts: Counts, column: int) -> list[str | None]:
    return sorted(counts, key=lambda file: -counts[file][column])


def _files(counts: Counts, column: int) -> list[Row]:
    files = filter(None, _largest_first(counts, column))
    return [{"file": file, "tokens": counts[file][column]} for file in files]
