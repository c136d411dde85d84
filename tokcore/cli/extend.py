"""Try adding tokens to a copy of a Hugging Face tokenizer, and count what it saves and breaks.

examples:
  tokcore extend -t gpt2 --add " tokenizer" --add señal notes.txt
  tokcore extend -t gpt2 --suggest 200 src/ --output gpt2-code/
  tokcore extend -t bert-base-cased --add-file terms.txt --whole-words papers.jsonl
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from tokcore.cli import inputs, options
from tokcore.cli.output import note, print_result, print_rows, progress
from tokcore.errors import TokcoreError
from tokcore.operations.extend import extend, parse_tokens
from tokcore.operations.extend.result import Extension, destination
from tokcore.text import visible


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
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
    parser.add_argument("-o", "--output", metavar="PATH", help="save it to a new folder or .zip")
    inputs.add_corpus(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    tokens = args.add + (parse_tokens(options.read_text(args.add_file)) if args.add_file else [])
    if not tokens and args.suggest <= 0:
        raise TokcoreError("There is nothing to add. Give --add TEXT, --add-file or --suggest N.")
    tokenizer, corpus = options.one_tokenizer(args), inputs.corpus(args)
    if args.output:  # refused before the work, not after it
        destination(args.output, tokenizer, options.paths_read(args, [tokenizer], corpus))
    with progress() as show:
        result = extend(
            tokenizer,
            tokens,
            corpus,
            suggest=args.suggest,
            whole_words=args.whole_words,
            progress=lambda stage, share: show(f"{stage}: {share:.0%}"),
        )
    if args.output:
        result.save(args.output)
    inputs.note_sample(args)
    print_result(result, args.format, partial(_show, result))
    if args.format == "csv":
        note(result.summary)
    if args.output:
        note(f"Saved the extended tokenizer to {args.output}.")


def _show(result: Extension) -> None:
    print_rows(result.columns, result.rows())
    lines = []
    for example in result.examples:
        lines += ["", f"{example.text!r} ({example.kind}; from {example.found_in})"]
        lines += [f"  before:  {example.before}", f"  after:   {example.after}"]
        if example.kind == "broken":
            lines.append(f"  decoded: {example.decoded!r}")
    print("\n".join(map(visible, [*lines, "", result.summary])))
