"""Search what tokenizers know, by decoded text: é and " the" are found however they are spelled.

examples:
  tokcore vocab -t llama-3 é
  tokcore vocab -t llama-3 -t mixtral-8x7b light --mode exact
  tokcore vocab -t llama-3 128000-128010 --mode id
  tokcore vocab -t llama-3 --script Han --sort length --descending --limit 10
  tokcore vocab -t llama-3 --not-in mistral-tekken --format csv
  tokcore vocab -t llama-3 delve --variants
  tokcore vocab -t llama-3 hello --logit-bias -100
  tokcore vocab -t mixtral-8x7b --card
  tokcore vocab -t llama-3 -t mistral-tekken --overlap
  tokcore vocab -t llama-3 -- "->"
"""

from argparse import ArgumentParser, Namespace

from tokcore.backends.base import Tokenizer
from tokcore.cli import options
from tokcore.cli.output import note, print_json, print_result, print_rows
from tokcore.cli.parser import refuse
from tokcore.errors import TokcoreError
from tokcore.operations import vocabulary
from tokcore.operations.vocabulary.index import KINDS
from tokcore.text import counted

_MATCHING = ("--mode", "--ignore-case")
_SEARCHING = (
    *_MATCHING,
    *("--kind", "--script", "--min-length", "--max-length", "--not-in"),
    *("--sort", "--descending", "--limit"),
)
_INSTEAD = {"--variants", "--logit-bias", "--card", "--makeup", "--overlap"}


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser, many=True)
    parser.add_argument("query", nargs="?", default="", metavar="QUERY", help="default: all tokens")
    options.add_format(parser)
    search = parser.add_argument_group("searching")
    search.add_argument("--mode", choices=vocabulary.MODES, default="contains")
    search.add_argument("-i", "--ignore-case", action="store_true")
    search.add_argument("--kind", action="append", choices=KINDS, default=[], help="repeats")
    search.add_argument("--script", action="append", default=[], help="such as Han; repeats")
    search.add_argument("--min-length", type=int, metavar="N", help="in characters")
    search.add_argument("--max-length", type=int, metavar="N")
    search.add_argument(
        "--not-in", action="append", default=[], metavar="NAME", help="only tokens that NAME lacks"
    )
    search.add_argument("--sort", choices=vocabulary.SORTS)
    search.add_argument("--descending", action="store_true")
    search.add_argument("--limit", type=int, metavar="N", help="default: every match")
    other = parser.add_argument_group("instead of searching").add_mutually_exclusive_group()
    other.add_argument("--variants", action="store_true", help="QUERY's space and case variants")
    other.add_argument(
        "--logit-bias", type=float, metavar="BIAS", help="those that are one token, as JSON"
    )
    other.add_argument("--card", action="store_true", help="sizes, special tokens and pipeline")
    other.add_argument("--makeup", choices=["script", "kind", "length"], help="count tokens by it")
    other.add_argument("--overlap", action="store_true", help="tokens that each pair shares")


def _check_options(args: Namespace) -> None:
    if args.limit is not None and args.limit < 0:
        raise TokcoreError("--limit is below 0. Give a number of rows, or leave it out for all.")
    if args.query and (args.card or args.makeup or args.overlap):
        raise TokcoreError("--card, --makeup and --overlap cover all tokens. Leave out the query.")
    for instead in _INSTEAD & args.given:
        refuse(args, _SEARCHING, f"with {instead}, which is no search")
    if not args.query:
        refuse(args, _MATCHING, "without a query")
    if args.mode in ("id", "hex"):
        refuse(args, ["--ignore-case"], f"with --mode {args.mode}")
    if args.logit_bias is not None and args.format != "json":
        refuse(args, ["--format"], "with --logit-bias, which is always JSON")


def run(args: Namespace) -> int:
    _check_options(args)
    tokenizers, status = options.tokenizers(args)
    if args.variants:
        print_result(vocabulary.variants(tokenizers, args.query), args.format)
    elif args.logit_bias is not None:
        _logit_bias(tokenizers, args)
    elif args.card:
        _card(tokenizers, args.format)
    elif args.makeup:
        print_result(vocabulary.makeup(tokenizers, args.makeup), args.format)
    elif args.overlap:
        print_result(vocabulary.overlap(tokenizers), args.format)
    else:
        _search(tokenizers, args)
    return status


def _search(tokenizers: list[Tokenizer], args: Namespace) -> None:
    matches = vocabulary.vocab(
        tokenizers,
        args.query,
        args.mode,
        ignore_case=args.ignore_case,
        kinds=args.kind,
        scripts=args.script,
        min_length=args.min_length,
        max_length=args.max_length,
        not_in=options.load_all(*args.not_in),
    )
    if args.sort or args.descending:
        matches = matches.sorted(args.sort or "id", args.descending)
    shown = matches[: args.limit]
    useful = {
        "tokenizer": len(tokenizers) > 1,
        "boundary": any(tokenizer.marks_word_start for tokenizer in tokenizers),
    }
    columns = [column for column in shown.columns if useful.get(column, True)]
    print_result(shown, args.format, lambda: print_rows(columns, shown.rows()))
    if len(shown) < len(matches):
        note(f"Showing {len(shown):,} of {counted(len(matches), 'matching token')}.")
    elif not matches:
        note("No token matches.")


def _logit_bias(tokenizers: list[Tokenizer], args: Namespace) -> None:
    found = vocabulary.variants(tokenizers, args.query)
    print_json(found.logit_bias(args.logit_bias))
    if split := [repr(variant.text) for variant in found.variants if not variant.one_token]:
        note(f"Left out, as they are not one token: {', '.join(split)}.")


def _card(tokenizers: list[Tokenizer], output_format: str) -> None:
    if len(tokenizers) > 1:
        raise TokcoreError("--card takes one -t. To set two side by side, use `tokcore diff`.")
    card = vocabulary.card(tokenizers[0])
    print_result(card, output_format, lambda: _show_card(card))


def _show_card(card: vocabulary.Card) -> None:
    # Reserved tokens with no role can run to thousands.
    rows = [{**row, "value": str(row["value"] or "-")} for row in card.rows() if row["property"]]
    print_rows(card.columns, rows)
    if others := sum(not special.roles for special in card.special):
        note(f"{counted(others, 'more special token')}: list them with --kind special.")
