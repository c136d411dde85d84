"""Learn a new vocabulary on a BPE tokenizer's pipeline, as the alternative to extending it.

It is measured on unseen text: --eval, or else a tenth of the corpus.

examples:
  tokcore train -t llama-3 --size 16000 tamil.txt --output tamil-16k/
  tokcore train -t mixtral-8x7b --size 32000 train.jsonl --eval test.jsonl --group-by language
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options
from tokcore.cli.extend import add_shared_options, carry_out
from tokcore.operations.extend import train


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    parser.add_argument(
        "--size", type=int, required=True, metavar="N", help="its tokens, the special ones included"
    )
    add_shared_options(parser)


def run(args: Namespace) -> None:
    carry_out(args, train, size=args.size)
