"""List the catalogue. Any other hub repo, path, GGUF file or ollama:NAME works too.

So do the names of OpenAI's and Gemini's models, such as gpt-4o and gemini-2.5-pro.

examples:
  tokcore list
  tokcore list --format json
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options
from tokcore.cli.output import print_result
from tokcore.loading.catalogue import catalogue


def configure(parser: ArgumentParser) -> None:
    options.add_format(parser)


def run(args: Namespace) -> None:
    print_result(catalogue(), args.format)
