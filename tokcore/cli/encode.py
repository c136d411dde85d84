"""Show a text's tokens and ids, and what the tokenizer loses or rewrites.

examples:
  tokcore encode -t llama-3 "Hello, world"
  tokcore encode -t mixtral-8x7b --add-special --format ids "Hello, world"
  tokcore encode -t mistral-tekken --explain --word unbelievably "It is unbelievably good"
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from tokcore.cli import options
from tokcore.cli.output import note, print_json, print_result, print_rows, print_tokens_json
from tokcore.errors import TokcoreError
from tokcore.operations.explain import Explanation, Steps
from tokcore.terminal import paint_all, wants_colour
from tokcore.text import counted, visible
from tokcore.tokens import Tokenization

_FATES = {"unknown": "became the unknown token", "dropped": "dropped", "rewritten": "rewritten"}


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
        result, steps = explanation.tokenization, explanation.why(args.word)
        if args.format == "json":
            print_tokens_json(_as_json(result) | {"stages": _stages_json(explanation, steps)})
        else:
            _print_stages(explanation, steps)
    else:
        result = tokenizer.tokenize(*given)
        _print_tokens(result, args.format)
    sys.stdout.flush()  # so that notes follow the result
    _note_changes(result)


def _print_tokens(result: Tokenization, output_format: str) -> None:
    if output_format == "json":
        print_tokens_json(_as_json(result))
    elif output_format == "ids":
        print_json(result.ids)
    elif output_format == "csv":
        print_result(result, "csv")
    else:
        print_result(result, "table")
        if wants_colour(sys.stdout):  # last, so that it stays in sight after a long table
            print(f"\n{_painted(result)}")
        sys.stdout.flush()
        note(f"{counted(result.count, 'token')}, {counted(len(result.text), 'character')}")


def _as_json(result: Tokenization) -> dict[str, object]:
    return {
        "ids": result.ids,
        "count": result.count,
        "lossless": result.lossless,
        "tokens": result.rows(),
        "changes": [change._asdict() for change in result.changes],
    }


def _note_changes(result: Tokenization) -> None:
    counts = Counter(change.kind for change in result.changes)
    for kind, count in counts.items():
        first = next(change for change in result.changes if change.kind == kind)
        before = visible(result.text[first.start : first.end][:40])
        after = f" to “{visible(first.result[:40])}”" * (kind == "rewritten")
        note(
            f"Not lossless: {counted(count, 'part')} {_FATES[kind]}, "
            f"first at character {first.start:,}: “{before}”{after}."
        )


def _painted(result: Tokenization) -> str:
    """The text once, in whole characters; ×3 follows one that takes three tokens."""
    from tokcore.operations.segments import segments  # ICU, which only a terminal needs

    parts = (
        (
            part.text or "".join(token.piece for token in part.tokens),
            f"×{len(part.tokens)}" if len(part.tokens) != 1 and not part.text.isspace() else "",
        )
        for part in segments(result)
    )
    return paint_all(parts, colour=True)


def _print_stages(explanation: Explanation, steps: Steps) -> None:
    for number, stage in enumerate(explanation.stages, 1):
        print(f"{number}. {stage.name}: {visible(stage.summary)}")
        print(paint_all(((part, "") for part in stage.parts), wants_colour(sys.stdout)))
        if number == 1 and (changes := explanation.change_rows()):
            print_rows(list(changes[0]), changes)
        print()
    print(f"Ids: {explanation.tokenization.ids}")
    if steps.words:
        print(f"\nWhy “{visible(steps.word)}” is split this way. {steps.rule}")
        print_result(steps, "table")


def _stages_json(explanation: Explanation, steps: Steps) -> dict[str, object]:
    return {
        "normalised": explanation.normalised,
        "changes": explanation.change_rows(),
        "chunks": [{"text": chunk.text, "ids": chunk.ids} for chunk in explanation.chunks],
        "prefix": [token.id for token in explanation.prefix],
        "suffix": [token.id for token in explanation.suffix],
        "word": steps.word,
        "steps": [step._asdict() for word in steps.words for step in word.steps],
    }
