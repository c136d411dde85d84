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
import re
import sys
from argparse import ArgumentParser, Namespace

from tokcore.cli import options
from tokcore.cli.output import note, print_result, print_tokens_json
from tokcore.operations.decode import decode
from tokcore.text import visible


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser, "IDS")
    parser.add_argument("more", nargs="*", metavar="...", help="further ids")
    options.add_format(parser)


def run(args: Namespace) -> None:
    tokenizer = options.one_tokenizer(args)
    result = decode(tokenizer, _given(args))
    if args.format == "json":
        print_tokens_json(
            {
                "text": result.text,
                "invalid_ids": result.invalid_ids,
                "round_trips": result.round_trips,
                "texts": [sequence.text for sequence in result.sequences],
                "labels": [
                    {"trained": labels.trained, "texts": labels.texts, "summary": labels.summary}
                    for labels in result.labels
                ],
                "tokens": result.rows(),
                "notes": result.notes,
            }
        )
    elif args.format == "csv":
        print_result(result, "csv")
    elif sys.stdout.isatty():  # decoded text could hold commands for the terminal
        print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: visible(m[0]), result.text))
    else:
        print(result.text)
    for message in result.notes if args.format == "json" else [*result.training, *result.notes]:
        note(message)


def _given(args: Namespace) -> str:
    if args.text is not None:
        return " ".join([options.text(args), *args.more])
    # Only the digits matter, and llama.cpp prints part of a character as its raw bytes.
    data = options.read_bytes("-" if args.file is None else args.file)
    return data.decode(json.detect_encoding(data), errors="replace")
