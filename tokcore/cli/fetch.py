"""Download tokenizers into the caches, so that they load later with no network.

With no name, it fetches the whole catalogue. The caches are the folders that HF_HOME and
TIKTOKEN_CACHE_DIR name: set both, and copy them to the other machine.

examples:
  tokcore fetch o200k_base openai-community/gpt2
  HF_HOME=cache/hub TIKTOKEN_CACHE_DIR=cache/tiktoken tokcore fetch
"""

import os
from argparse import ArgumentParser, Namespace

from tokcore import settings
from tokcore.cli import options
from tokcore.cli.output import print_result, problem
from tokcore.errors import TokcoreError
from tokcore.loading import load
from tokcore.loading.catalogue import catalogue
from tokcore.result import PlainTable
from tokcore.table import Row


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: the whole catalogue")
    parser.add_argument(
        "-t", "--tokenizer", action="append", default=[], metavar="NAME", help="the same as NAME"
    )
    options.add_format(parser)


def run(args: Namespace) -> int:
    os.environ.pop(settings.HUB, None)  # the switch is for the server that this prepares
    rows: list[Row] = []
    for name in [*args.tokenizer, *args.names] or catalogue().entries:
        try:
            revision = load(name).info.revision
        except TokcoreError as error:
            problem(str(error))
            revision = None
        rows.append({"tokenizer": name, "fetched": revision is not None, "revision": revision})
    print_result(PlainTable(("tokenizer", "fetched", "revision"), rows), args.format)
    return 0 if all(row["fetched"] for row in rows) else 2
