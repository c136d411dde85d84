"""The options of every command that says what tokens cost."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from tokcore.backends.base import Tokenizer
from tokcore.cli.options import by_name
from tokcore.counting.prices import GivenPrice, parse_price


def add_prices(parser: ArgumentParser) -> None:
    cost = parser.add_argument_group("cost")
    cost.add_argument(
        "--price",
        action="append",
        default=[],
        metavar="[NAME=]PRICE",
        help="US dollars for a million tokens, for one tokenizer or for all; repeats "
        "(default: a known model's list price)",
    )
    cost.add_argument("--volume", type=int, metavar="N", help="scale the cost to N rows a month")


def given(args: Namespace, tokenizers: Sequence[Tokenizer]) -> dict[str, GivenPrice]:
    """Return the prices by tokenizer. One with no name is for all that have none of their own."""
    entries = (entry.rpartition("=") for entry in args.price)
    prices = by_name(((name, parse_price(price)) for name, _, price in entries), "--price")
    names = [tokenizer.name for tokenizer in tokenizers]
    for name in set(args.tokenizer or ()) - set(names):  # it did not load, as has been said
        prices.pop(name, None)
    return dict.fromkeys(names, prices.pop("")) | prices if "" in prices else prices
