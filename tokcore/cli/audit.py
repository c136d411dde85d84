"""Find the broken rows of a training set: too long, untrained, empty, damaged or unreadable.

It reads OpenAI messages, ShareGPT, Alpaca, prompts with completions, preference pairs, and
input_ids with labels. The exit status is 1 if a --fail-on code occurs.

examples:
  tokcore audit -t ./my-model train.jsonl --max-length 4096
  tokcore audit -t llama-3 data/ --rows rows.csv --keep clean.parquet
  tokcore audit -t llama-3 train.jsonl --fail-on untrained --fail-on no-stop-token
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from tokcore.cli import chat, inputs, options, output
from tokcore.errors import TokcoreError
from tokcore.operations.audit import Audit, audit
from tokcore.operations.audit.result import LENGTH_COLUMNS
from tokcore.operations.chat import CODES
from tokcore.reading.options import WHOLE_ROW
from tokcore.saving import OutputFile
from tokcore.text import counted, percent


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    inputs.add_corpus(parser, examples=True)
    add = parser.add_argument
    add("--conversation-column", metavar="C", default=WHOLE_ROW, help="default: by the shape")
    add("--max-length", type=int, metavar="N", help="the training length (default: the model's)")
    chat.add_template(parser)
    add("--rows", type=Path, metavar="FILE", help="save each example: .csv, .jsonl or .parquet")
    add("--keep", type=Path, metavar="FILE", help="save the rows with no finding, as they came")
    add(
        "--fail-on",
        action="append",
        default=[],
        choices=[*CODES, "any"],
        metavar="CODE",
        help="exit 1 if it occurs; repeats: %(choices)s (which leaves out advice)",
    )
    options.add_format(parser)
    add("--ray", metavar="ADDRESS", help="count on a Ray cluster, or on `local`")


def run(args: Namespace) -> int:
    if not (args.paths or args.file):
        raise TokcoreError("There is no PATH. Name a training set's file, folder or glob.")
    corpus, tokenizer = inputs.corpus(args), options.one_tokenizer(args)
    for path in filter(None, (args.rows, args.keep)):  # the core does not know the template's file
        OutputFile(path, options.paths_read(args, [tokenizer], corpus))
    with output.progress() as show:
        result = audit(
            tokenizer,
            corpus,
            max_length=args.max_length,
            template=chat.given_template(args, tokenizer),
            variables=chat.given_variables(args),
            rows=args.rows,
            keep=args.keep,
            ray=args.ray,
            progress=partial(inputs.show_progress, show, corpus),
        )
    output.print_result(result, args.format, partial(_show, result))
    if args.keep:
        output.note(f"Kept {counted(int(result.clean.sum()), 'row')} in {args.keep}.")
    failing = {*args.fail_on, *(f.code for f in result.findings if "any" in args.fail_on)}
    if failed := [finding.code for finding in result.counts.findings if finding.code in failing]:
        output.note(f"Failed on: {', '.join(dict.fromkeys(failed))}.")
    return 1 if failed else 0


def _show(result: Audit) -> None:
    within = f" within {result.max_length:,}" if result.max_length else ""
    share = percent(result.trained / (result.tokens or 1))
    output.print_lines(
        result.verdict,
        f"{counted(result.examples, 'example')}, {counted(result.tokens, 'token')}, "
        f"{result.trained:,} trained on{within} ({share}).",
    )
    for finding in result.counts.findings:
        output.print_lines("", f"{finding.heading}: {finding.message}", f"Fix: {finding.fix}")
    print()
    rows = (
        [column.written(row[column.name]) for column in LENGTH_COLUMNS]
        for row in result.by_length()
    )
    output.print_grid([[column.title for column in LENGTH_COLUMNS], *rows], [True] * 4)
