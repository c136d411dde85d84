"""Print the number of tokens in a text: one bare number for each tokenizer.

examples:
  tokcore count -t llama-3 "Hello, world"
  tokcore count -t gpt-4o --file prompt.txt
  git diff | tokcore count -t mistral-tekken
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser)
    options.add_switches(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    # All or nothing: with one missing, a script would take a number for the wrong tokenizer.
    tokenizers = [options.load_noting(name) for name in args.tokenizer]
    text = options.text(args)
    counts = [len(t.encode(text, args.add_special, args.parse_special)) for t in tokenizers]
    print(*counts, sep="\n")
