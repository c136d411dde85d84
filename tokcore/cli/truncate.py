"""Cut a text to at most N tokens, and print what is left, with no line end added.

examples:
  tokcore truncate -t llama-3 5 "The quick brown fox jumps over the lazy dog"
  git diff | tokcore truncate -t gpt-4o 8000
  tokcore truncate -t google-bert/bert-base-cased 128 --add-special -f review.txt --format json
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options
from tokcore.cli.output import print_result, print_text
from tokcore.operations.truncate import truncate


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser, optional=True)
    parser.add_argument("max_tokens", type=int, metavar="N", help="the most tokens to keep")
    options.add_text(parser)
    options.add_switches(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    text = options.text(args)
    switches = {"add_special": args.add_special, "parse_special": args.parse_special}
    result = truncate(options.one_tokenizer(args), text, args.max_tokens, **switches)
    print_result(result, args.format, lambda: print_text(result.text, end=""))
