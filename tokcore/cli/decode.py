"""Turn ids back into text. Masks (-100) and ids with no token are named, and the rest decoded.

Ids can be JSON, separated by commas, spaces or lines, a printed tensor or NumPy array, a listing
from llama.cpp, or a dict with input_ids. If that has labels, what they train on is shown too.
A batch gives one text after another.

examples:
  tokcore decode -t llama-3 9906 11 1917
  tokcore decode -t llama-3 "tensor([[128000, 9906, -100]])" --format json
  tokcore encode -t llama-3 "Hello" --format ids | tokcore decode -t llama-3
  llama-tokenize -m model.gguf -p "Hello" | tokcore decode -t mixtral-8x7b
"""

import json
from argparse import ArgumentParser, Namespace

from tokcore.cli import options
from tokcore.cli.output import note, print_result, print_text
from tokcore.operations.decode import decode


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser, "IDS")
    parser.add_argument("more", nargs="*", metavar="...", help="further ids")
    options.add_format(parser)


def run(args: Namespace) -> None:
    tokenizer = options.one_tokenizer(args)
    result = decode(tokenizer, _given(args))
    print_result(result, args.format, lambda: print_text(result.text))
    if args.format != "json":
        for message in result.training:
            note(message)


def _given(args: Namespace) -> str:
    """Return the ids as they were typed, piped or saved."""
    if args.text is not None:
        return " ".join([options.text(args), *args.more])
    # Only the digits matter, and llama.cpp prints part of a character as its raw bytes.
    data = options.read_bytes("-" if args.file is None else args.file)
    return data.decode(json.detect_encoding(data), errors="replace")
