"""Show a text's tokens and ids, and what the tokenizer loses or rewrites.

examples:
  tokcore encode -t llama-3 "Hello, world"
  tokcore encode -t mixtral-8x7b --add-special --format ids "Hello, world"
  tokcore encode -t mistral-tekken --explain --word unbelievably "It is unbelievably good"
"""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from tokcore.cli import options
from tokcore.cli.output import note, print_json, print_result, print_rows
from tokcore.errors import TokcoreError
from tokcore.terminal import paint_all, wants_colour
from tokcore.text import counted, visible
from tokcore.tokens import Tokenization

if TYPE_CHECKING:
    from tokcore.operations.explain import Explanation


def configure(parser: ArgumentParser) -> None:
    options.add_tokenizer(parser)
    options.add_text(parser)
    options.add_switches(parser)
    options.add_format(parser, ["ids"])
    parser.add_argument("--explain", action="store_true", help="print the stages of the split")
    parser.add_argument(
        "--word", help="explain this word's merges, scores or matches (default: one that is split)"
    )


def run(args: Namespace) -> None:
    explaining = args.explain or args.word is not None
    if explaining and args.format not in ("table", "json"):
        raise TokcoreError(f"The stages do not fit --format {args.format}. Use table or json.")
    tokenizer = options.one_tokenizer(args)
    given = (options.text(args), args.add_special, args.parse_special)
    if explaining:
        from tokcore.operations.explain import explain

        explanation = explain(tokenizer, *given)
        show = partial(_show_stages, explanation, args.word)
        print_result(explanation, args.format, show, word=args.word)
    else:
        result = tokenizer.tokenize(*given)
        print_result(result, args.format, partial(_show_tokens, result, args.format))


def _show_tokens(result: Tokenization, output_format: str) -> None:
    if output_format == "ids":
        print_json(result.ids)
        return
    print_rows(result.columns, result.rows())
    if wants_colour(sys.stdout):  # last, so that it stays in sight after a long table
        print(f"\n{_painted(result)}")
    sys.stdout.flush()
    note(f"{counted(result.count, 'token')}, {counted(len(result.text), 'character')}")


def _painted(result: Tokenization) -> str:
    """Return the text in colour, in whole characters. ×3 follows one that takes three tokens."""
    from tokcore.operations.segments import segments  # ICU, which only a terminal needs

    parts = (
        (
            part.text or "".join(token.piece for token in part.tokens),
            f"×{len(part.tokens)}" if len(part.tokens) != 1 and not part.text.isspace() else "",
        )
        for part in segments(result)
    )
    return paint_all(parts, colour=True)


def _show_stages(explanation: "Explanation", word: str | None) -> None:
    steps = explanation.why(word)  # first, so that a wrong word prints nothing
    for number, stage in enumerate(explanation.stages, 1):
        print(f"{number}. {stage.name}: {visible(stage.summary)}")
        print(paint_all(((part, "") for part in stage.parts), wants_colour(sys.stdout)))
        if number == 1 and (changes := explanation.change_rows()):
            print_rows(list(changes[0]), changes)
        print()
    print(f"Ids: {explanation.tokenization.ids}")
    if steps.words:
        print(f"\nWhy “{visible(steps.word)}” is split this way. {steps.rule}")
        print_rows(steps.columns, steps.rows())
