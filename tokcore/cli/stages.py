"""What `tokcore encode --explain` prints."""

import sys

from tokcore.cli.output import print_result, print_rows
from tokcore.operations.explain import Explanation
from tokcore.operations.steps import Steps
from tokcore.terminal import paint_all, wants_colour
from tokcore.text import visible


def print_stages(explanation: Explanation, steps: Steps) -> None:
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


def as_json(explanation: Explanation, steps: Steps) -> dict[str, object]:
    return {
        "normalised": explanation.normalised,
        "changes": explanation.change_rows(),
        "chunks": [{"text": chunk.text, "ids": chunk.ids} for chunk in explanation.chunks],
        "prefix": [token.id for token in explanation.prefix],
        "suffix": [token.id for token in explanation.suffix],
        "word": steps.word,
        "steps": [step._asdict() for word in steps.words for step in word.steps],
    }
