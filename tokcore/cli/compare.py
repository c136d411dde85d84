"""Compare tokenizers on one text: tokens, what was lost, and where their cuts differ.

examples:
  tokcore compare "naïve 1234567"
  tokcore compare -t llama-3 -t mixtral-8x7b --differences "naïve 1234567"
  tokcore compare -t cl100k_base -t o200k_base --file prompt.txt --format json
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from tokcore.cli import options, output
from tokcore.cli.parser import refuse
from tokcore.operations.compare import COMPARISON_COLUMNS, Comparison, compare

# Few enough columns for a terminal, with short headings.
_SHOWN = {
    "tokenizer": "tokenizer",
    "tokens": "tokens",
    "tokens_per_character": "per character",
    "change": "change",
    "boundary_agreement": "agreement",
    "vocab_size": "vocabulary",
    "lost_share": "lost",
    "lossless": "lossless",
}


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser, many=True)
    options.add_text(parser)
    options.add_switches(parser)
    parser.add_argument("--baseline", metavar="NAME", help="default: the first tokenizer")
    parser.add_argument(
        "--differences", action="store_true", help="list the stretches that are cut differently"
    )
    options.add_format(parser)


def run(args: Namespace) -> int:
    if args.differences:
        refuse(args, ["--baseline"], "with --differences, which treats all tokenizers alike")
    tokenizers, status = options.tokenizers(args)
    comparison = compare(
        tokenizers,
        options.text(args),
        baseline=args.baseline,
        add_special=args.add_special,
        parse_special=args.parse_special,
    )
    if args.differences:
        output.print_result(comparison.difference_table(), args.format)
        output.print_notes(comparison)
    else:
        output.print_result(comparison, args.format, partial(_show, comparison))
    return 2 if any(attempt.error for attempt in comparison.attempts) else status


def _show(comparison: Comparison) -> None:
    lines = (
        [COMPARISON_COLUMNS[name].written(row[name]) for name in _SHOWN]
        for row in comparison.rows()
    )
    output.print_grid([list(_SHOWN.values()), *lines])
