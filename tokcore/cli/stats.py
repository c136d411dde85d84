"""Rank tokenizers on a corpus: text and source files, CSV, TSV, xlsx, JSON, JSON Lines or Parquet.

With no path, it counts the sample corpus. Ctrl-C cancels.

examples:
  tokcore stats -t llama-3 -t o200k_base src/
  tokcore stats reviews.csv --text-column review --group-by language --format markdown
  tokcore stats strings.xlsx --text-column English --text-column Thai --parallel English
  tokcore stats -t llama-3 'shards/*.jsonl.zst' --context-window 8192 --price llama-3=0.20
  tokcore stats -t gpt-4o -t gpt-4o-mini prompts.jsonl --volume 2000000
  tokcore stats -t llama-3 hf://datasets/OWNER/NAME --max-rows 10000 --rows counts.parquet
  tokcore stats -t llama-3 train.jsonl --conversation-column messages
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from tokcore.charts.files import ChartFile
from tokcore.cli import inputs, options, prices
from tokcore.cli.output import print_grid, print_result, print_rows, progress
from tokcore.cli.parser import refuse
from tokcore.counting.count import EngineChoice
from tokcore.counting.metrics import DEFAULT_METRIC, NUMERIC_METRICS
from tokcore.errors import TokcoreError
from tokcore.operations.corpus import Stats, stats
from tokcore.operations.corpus.ranking import LISTED
from tokcore.rows_file import RowsFile
from tokcore.text import visible

if TYPE_CHECKING:
    from tokcore.operations.corpus.conversations import ConversationStats

_DETAIL_ROWS = 10


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser, many=True)
    inputs.add_corpus(parser)
    results = parser.add_argument_group("results")
    results.add_argument("--group-by", metavar="C|file", help="a column, or file (the default)")
    results.add_argument(
        "--parallel", metavar="REFERENCE_GROUP", help="the groups are translations of this one"
    )
    results.add_argument(
        "--only-group", action="append", default=[], metavar="GROUP", help="show it alone; repeats"
    )
    results.add_argument(
        "--context-window", type=int, metavar="N", help="what must fit (default: the model's)"
    )
    results.add_argument(
        "--metric",
        choices=NUMERIC_METRICS,
        default=DEFAULT_METRIC,
        metavar="M",
        help="what the table and chart by group show (default: %(default)s): %(choices)s",
    )
    results.add_argument(
        "--details",
        action="store_true",
        help="add the worst and longest documents, lost characters and most frequent tokens",
    )
    results.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=f"of each list of --details; 0 is all (default: {_DETAIL_ROWS}, or {LISTED} in JSON)",
    )
    results.add_argument(
        "--rows", metavar="FILE", help="save each document's counts: .csv, .jsonl or .parquet"
    )
    results.add_argument(
        "--chart", type=Path, metavar="FILE", help="save a chart: .html, .json, .svg, .png or .pdf"
    )
    prices.add_prices(parser)
    chats = parser.add_argument_group("conversations")
    chats.add_argument(
        "--conversation-column",
        metavar="C",
        help="count this column through each chat format; '*' finds it by the rows' shape",
    )
    chats.add_argument("--template", metavar="FILE", help="a Jinja chat template to use instead")
    options.add_format(parser, ["markdown", "latex"])
    options.add_switches(parser)
    parser.add_argument("--engine", choices=get_args(EngineChoice), default="auto")
    parser.add_argument("--ray", metavar="ADDRESS", help="count on a Ray cluster, or on `local`")


def run(args: Namespace) -> int:
    _check_outputs(args)
    corpus = inputs.corpus(args)
    tokenizers, status = options.tokenizers(args)
    read = options.paths_read(args, tokenizers, corpus)
    chart = args.chart and ChartFile(args.chart, read)
    with progress() as show:
        result: Stats | ConversationStats = stats(
            tokenizers,
            corpus,
            parallel=args.parallel,
            context_window=args.context_window,
            prices=prices.given(args, tokenizers),
            volume=args.volume,
            rows=args.rows and RowsFile(args.rows, read),
            only_group=args.only_group,
            template=args.template and options.read_template(args.template),
            add_special=args.add_special,
            parse_special=args.parse_special,
            engine=args.engine,
            ray=args.ray,
            progress=partial(inputs.show_progress, show, corpus),
        )
    if chart and isinstance(result, Stats):
        kind = "groups" if result.shows_groups(args.metric) else "totals"
        chart.save(result.chart(kind, args.metric))
    inputs.note_sample(args)
    if isinstance(result, Stats):
        lists = {"details": args.details, "limit": _limit(args, LISTED)}
        print_result(result, args.format, partial(_show, result, args), **lists)
    else:
        print_result(result, args.format, partial(_show_conversations, result))
    return 2 if result.failures else status


def _check_outputs(args: Namespace) -> None:
    """Refuse the outputs that do not go together, before any counting."""
    if args.conversation_column:
        refuse(args, ["--details", "--chart", "--metric"], "to conversations")
        if args.format in ("markdown", "latex"):
            raise TokcoreError(
                "Conversations have no Markdown or LaTeX. Use --format table, json or csv."
            )
    if args.format in ("json", "csv") and not args.chart:
        refuse(args, ["--metric"], f"with --format {args.format}, which has every metric")
    if args.metric == "premium" and not args.parallel and (args.paths or args.file):
        raise TokcoreError("A premium is over one group. Name it with --parallel.")
    if args.details and args.format not in ("table", "json"):
        raise TokcoreError("--details needs --format table or json. Use one of them.")
    if not args.details:
        refuse(args, ["--limit"], "without --details")
    if (args.limit or 0) < 0:
        raise TokcoreError(f"--limit is {args.limit}. Give 1 or more, or 0 for all.")


def _limit(args: Namespace, default: int) -> int | None:
    return default if args.limit is None else args.limit or None


def _show(result: Stats, args: Namespace) -> None:
    if args.format == "table":
        _show_tables(result, args)
    else:
        write = result.to_markdown if args.format == "markdown" else result.to_latex
        print(write(args.metric), end="")


def _show_conversations(result: "ConversationStats") -> None:
    """Print a line for each column, since there are too many to go across, and then the groups."""
    from tokcore.operations.corpus.conversations import COLUMNS

    rows, groups = result.rows(), result.group_rows()
    known = [name for name in result.columns if any(row[name] is not None for row in rows)]
    print_grid([[name, *(COLUMNS[name].written(row[name]) for row in rows)] for name in known])
    if groups:
        names = ["group", *(name for name in result.by_group if name in known)]
        print()
        print_grid(
            [names, *([COLUMNS[name].written(row[name]) for name in names] for row in groups)]
        )
    print(f"\n{visible(result.verdict)}")


def _show_tables(result: Stats, args: Namespace) -> None:
    print(visible(result.verdict))
    for caption, grid in result.tables(args.metric):
        print(f"\n{visible(caption)}")
        print_grid(grid)
    engines = ", ".join(f"{count.name} on {count.engine}" for count in result.counts)
    print(f"\nEngines: {visible(engines)}.")
    for count in result.counts if args.details else ():
        sizes = result.list_sizes(count.name)
        for title, rows in result.details(count.name, _limit(args, _DETAIL_ROWS)).items():
            if rows:
                rest = "--rows FILE saves all" if "documents" in title else "--limit 0 lists all"
                cut = f" ({len(rows):,} of {sizes[title]:,}; {rest})"
                heading = f"{title.replace('_', ' ').capitalize()}: {visible(count.name)}"
                print(f"\n{heading}{cut if len(rows) < sizes[title] else ''}")
                shown = [{**row, "text": str(row.get("text"))[:60]} for row in rows]
                print_rows([column for column in rows[0] if column != "whole"], shown)
