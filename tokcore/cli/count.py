"""Print the number of tokens in a text: one bare number for each tokenizer.

examples:
  tokcore count -t llama-3 "Hello, world"
  tokcore count -t gpt-4o --file prompt.txt
  git diff | tokcore count -t mistral-tekken
"""

from argparse import ArgumentParser, Namespace

from tokcore.cli import options

# From here on, counting in pieces repays its start-up; one call needs 180 times the text's size.
_LARGE = 1_000_000


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser)
    options.add_switches(parser)
    options.add_format(parser)


def run(args: Namespace) -> None:
    # All or nothing: with one missing, a script would take a number for the wrong tokenizer.
    tokenizers = options.load_noting(*args.tokenizer)
    text = options.text(args)
    switches = {"add_special": args.add_special, "parse_special": args.parse_special}
    if len(text) < _LARGE:
        counts = [len(tokenizer.encode(text, **switches)) for tokenizer in tokenizers]
    else:
        from tokcore.operations.corpus.count import count_text

        counts = count_text(text, tokenizers, **switches)
    print(*counts, sep="\n")
