"""Add tokens to a copy of a tokenizer: learned merges, suggested words or your own.

What is learned or suggested is measured on unseen text: --eval, or else a tenth of the corpus.

examples:
  tokcore extend -t llama-3 --learn 2000 tamil.txt --output llama-tamil/ --chart sizes.html
  tokcore extend -t gpt2 --suggest 200 src/ --output gpt2-code/
  tokcore extend -t gpt2 --add " tokenizer" --add señal notes.txt
  tokcore extend -t bert-base-cased --add-file terms.txt --whole-words papers.jsonl
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tokcore.charts.files import ChartFile
from tokcore.cli import inputs, options
from tokcore.cli.output import note, print_grid, print_lines, print_result, print_rows, progress
from tokcore.cli.parser import refuse
from tokcore.operations.extend import extend
from tokcore.operations.extend.learning import COLUMNS, Learning
from tokcore.operations.extend.result import NEW_TOKENS_FILE, Extension, destination
from tokcore.operations.extend.words import parse_tokens
from tokcore.reading import Corpus, Paths

_LISTED = 20  # tokens


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    parser.add_argument(
        "--learn", type=int, metavar="N", help="continue a BPE's training, for N more tokens"
    )
    parser.add_argument(
        "--add",
        action="append",
        default=[],
        metavar="TEXT",
        help="a token, spaces and all; repeats",
    )
    parser.add_argument("--add-file", metavar="PATH", help="a UTF-8 file with one token a line")
    parser.add_argument(
        "--suggest",
        type=int,
        default=0,
        metavar="N",
        help="also add the N words that save most, and neither lengthen nor break a document",
    )
    parser.add_argument("--whole-words", action="store_true", help="never match inside a word")
    add_shared_options(parser)


def add_shared_options(parser: ArgumentParser) -> None:
    """Add the options that `train` has too."""
    parser.add_argument(
        "--eval",
        action="append",
        default=[],
        metavar="PATH",
        help="measure on this text, and learn from the whole corpus; repeats",
    )
    parser.add_argument("--group-by", metavar="C|file", help="a column, or file (the default)")
    parser.add_argument("-o", "--output", metavar="PATH", help="save it to a new folder or .zip")
    parser.add_argument(
        "--chart",
        type=Path,
        metavar="FILE",
        help="chart merges, added words and a new vocabulary: .html, .json, .svg, .png or .pdf",
    )
    inputs.add_corpus(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    if args.learn is None:
        refuse(args, ["--chart", "--group-by"], "without --learn")
    else:
        refuse(args, ["--add", "--add-file", "--suggest", "--whole-words"], "with --learn")
    tokens = args.add + (parse_tokens(options.read_text(args.add_file)) if args.add_file else [])
    asked = {"learn": args.learn, "suggest": args.suggest, "whole_words": args.whole_words}
    carry_out(args, extend, add=tokens, **asked)


def carry_out(
    args: Namespace, operation: Callable[..., Extension | Learning], **asked: object
) -> None:
    """Run `extend` or `train` on the inputs that the options name, then save and print."""
    tokenizer, corpus = options.one_tokenizer(args), inputs.corpus(args)
    unseen = Corpus(Paths(tuple(args.eval)), corpus.options) if args.eval else None
    read = options.paths_read(args, [tokenizer], corpus)
    read += options.paths_read(args, [], unseen) if unseen else []
    if args.output:  # refused before the work, not after it
        destination(args.output, tokenizer, read)
    chart = args.chart and ChartFile(args.chart, read)
    with progress() as show:
        result = operation(
            tokenizer,
            corpus=corpus,
            eval=unseen,
            compare=bool(chart),
            progress=lambda stage, share: show(f"{stage}: {share:.0%}"),
            **asked,
        )
    if args.output:
        result.save(args.output)
    if chart and isinstance(result, Learning):
        chart.save(result.chart())
    inputs.note_sample(args)
    print_result(result, args.format, partial(_show, result, args.output))
    if args.format == "csv":
        note(result.summary)
    if args.output:
        note(f"Saved the tokenizer to {args.output}.")


def _show(result: Extension | Learning, output: str | None) -> None:
    print_lines(result.summary)
    if isinstance(result, Learning):
        _show_sizes(result)
    else:
        _show_harm(result)
    if rows := result.rows():
        print()
        print_rows(result.columns, rows[:_LISTED])
    if len(rows) > _LISTED:
        place = f"{NEW_TOKENS_FILE} in {output}" if output else "--output or --format csv"
        print_lines(f"… and {len(rows) - _LISTED:,} more: {place} lists them all.")


def _show_sizes(result: Learning) -> None:
    if result.side_effects:
        print_lines(result.side_effects)
    for rows in [result.curve, result.groups] if len(result.groups) > 1 else [result.curve]:
        columns = [COLUMNS[name] for name in rows[0]]
        cells = ([column.written(row[column.name]) for column in columns] for row in rows)
        print()
        print_grid([[column.title for column in columns], *cells])


def _show_harm(result: Extension) -> None:
    for example in result.examples:
        lines = ["", f"{example.text!r} ({example.kind}; from {example.found_in})"]
        lines += [f"  before:  {example.before}", f"  after:   {example.after}"]
        if example.kind == "broken":
            lines.append(f"  decoded: {example.decoded!r}")
        print_lines(*lines)
