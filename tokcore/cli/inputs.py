"""The options of every command that reads a corpus."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable

from tokcore.cli.options import FINDING, add_finding
from tokcore.cli.output import note
from tokcore.cli.parser import refuse
from tokcore.counting.results import Progress
from tokcore.operations.corpus.run import progress_line
from tokcore.reading import UNITS, Corpus, Options, Paths


def add_corpus(parser: ArgumentParser, examples: bool = False) -> None:
    """Add the options. A set of `examples` has no texts to choose, and no sample."""
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, folders, globs or hf://datasets/OWNER/NAME"
        + (
            "; - is JSON on standard input"
            if examples
            else "; - is standard input (default: the sample corpus)"
        ),
    )
    parser.add_argument(
        "-f", "--file", action="append", default=[], metavar="PATH", help="the same as PATH"
    )
    parser.set_defaults(group_by=None, conversation_column=None)
    reading = parser.add_argument_group("reading")
    if examples:
        parser.set_defaults(unit=None, text_column=[], as_text=False)
    else:
        _add_texts(reading.add_argument)
    reading.add_argument("--encoding", metavar="NAME", help="default: UTF-8, or else detected")
    reading.add_argument(
        "--header", action=BooleanOptionalAction, help="whether tables name their columns"
    )
    reading.add_argument(
        "--skip-malformed",
        action="store_true",
        help="report malformed records and files, and go on",
    )
    reading.add_argument("--max-rows", type=int, metavar="N", help="read only the first N rows")
    add_finding(parser)


def _add_texts(add: Callable[..., object]) -> None:
    add("--unit", choices=UNITS, help="a text file's documents (default: file)")
    add(
        "--text-column",
        action="append",
        default=[],
        metavar="C",
        help="a table's column of text, by name or number; repeats, and each is then a group",
    )
    add("--as-text", action="store_true", help="read CSV and JSON files as text, not as tables")


def corpus(args: Namespace) -> Corpus:
    """Return the corpus that these options name. Its files are found, but not yet read."""
    options = Options(
        unit=args.unit,
        text_columns=tuple(args.text_column),
        conversation_column=args.conversation_column,
        group_by=args.group_by,
        encoding=args.encoding,
        header=args.header,
        as_text=args.as_text,
        skip_malformed=args.skip_malformed,
        max_rows=args.max_rows,
    )
    paths = (*args.file, *args.paths)
    if not paths:
        refuse(args, FINDING, "to the sample corpus")
        return Corpus(None, options)
    return Corpus(Paths(paths, exclude=tuple(args.exclude), ignore=args.ignore), options)


def show_progress(show: Callable[[str], None], corpus: Corpus, done: Progress) -> None:
    if done.bytes:
        show(progress_line(done, corpus.share_done(done.bytes)))


def note_sample(args: Namespace) -> None:
    """Say if the corpus is the sample, which someone who piped text in would not expect."""
    if not (args.file or args.paths):
        note("With no PATH, this is the sample corpus. For standard input, give - as the PATH.")
