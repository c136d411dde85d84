"""Compare tokenizers on one text: tokens, what was lost, and where their cuts differ.

examples:
  tokcore compare "naïve 1234567"
  tokcore compare -t llama-3 -t mixtral-8x7b --differences "naïve 1234567"
  tokcore compare -t cl100k_base -t o200k_base --file prompt.txt --format json
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options, output
from tokcore.cli.parser import refuse
from tokcore.operations.compare import Comparison, compare
from tokcore.table import Row
from tokcore.text import percent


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
        columns = ("start", "end", "text", "tokenizer", "tokens", "split")
        output.print_rows(columns, _differences(comparison), args.format)
    elif args.format == "table":
        rows = list(map(_for_reading, comparison.rows()))
        output.print_rows(list(rows[0]), rows)
    else:
        output.print_result(comparison, args.format)
    for reading in comparison.readings:
        if reading.error:
            output.note(f"tokcore: {reading.error}")
            status = 2
    return status


def _for_reading(row: Row) -> Row:
    """Few enough columns for a terminal."""
    change, agreement, lost = row["change"], row["boundary_agreement"], row["lost_share"]
    return {
        "tokenizer": row["tokenizer"],
        "tokens": row["tokens"],
        "per character": row["tokens_per_character"],
        "change": f"{change:+.1%}" if isinstance(change, float) else None,
        "agreement": percent(agreement) if isinstance(agreement, float) else None,
        "vocabulary": row["vocab_size"],
        "lost": percent(lost) if isinstance(lost, float) else None,
        "lossless": row["lossless"],
    }


def _differences(comparison: Comparison) -> list[Row]:
    return [
        {
            "start": start,
            "end": end,
            "text": text,
            "tokenizer": name,
            "tokens": len(tokens),
            "split": "|".join(token.text for token in tokens),
        }
        for text, start, end, by_name in comparison.differences()
        for name, tokens in by_name.items()
    ]
