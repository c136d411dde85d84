"""Why one word is split as it is: BPE's merges, Unigram's scores or WordPiece's matches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.backends.stages import Chunk, Step
from tokcore.errors import TokcoreError
from tokcore.table import Row, Table
from tokcore.text import counted

_RULES = {
    "BPE": "BPE merges the best neighbouring pair (lowest rank, or highest score) until no pair "
    "is left to merge.",
    "Unigram": "Unigram adds up the pieces' scores (log probabilities) for every possible split. "
    "These are the best, with the highest last.",
    "WordPiece": "WordPiece takes the longest piece that starts the word, then does the same with "
    "the rest.",
}


class Word(NamedTuple):
    chunk: Chunk
    steps: list[Step]


@dataclass(frozen=True, repr=False)
class Steps(Table):
    """The last step of each word is its real tokens."""

    algorithm: str
    words: list[Word]  # several where the pre-tokenizer cuts what was asked for

    columns = ("step", "action", "rank_or_score", "pieces", "ids")

    def __repr__(self) -> str:
        return f"<Steps of {self.algorithm} for {self.word[:40]!r}: {len(self.rows())}>"

    @property
    def word(self) -> str:
        return "".join(word.chunk.text for word in self.words)

    @property
    def rule(self) -> str:
        return _RULES.get(self.algorithm, "This model looks each unit up in its vocabulary.")

    def rows(self) -> list[Row]:
        return [
            {
                "step": number,
                "action": step.action,
                "rank_or_score": step.value,
                "pieces": " ".join(f"[{piece}]" for piece in step.pieces),
                "ids": " ".join("?" if i is None else str(i) for i in step.ids),
            }
            for word in self.words
            for number, step in enumerate(word.steps, 1)
        ]


def replay(tokenizer: Tokenizer, chunks: Sequence[Chunk]) -> Steps:
    length = sum(len(chunk.text) for chunk in chunks)
    limits.WORD_CHARACTERS.check(
        length, f"A word of {counted(length, 'character')}", "Choose a shorter one."
    )
    return Steps(tokenizer.algorithm, [Word(c, _steps(tokenizer, c)) for c in chunks])


def _steps(tokenizer: Tokenizer, chunk: Chunk) -> list[Step]:
    if chunk.whole:
        action = "A special or added token: matched whole, before the model runs"
        return [Step(action, None, (chunk.text,), chunk.ids)]
    steps = tokenizer.stages.steps(chunk)
    if steps[-1].ids != chunk.ids:
        raise TokcoreError(
            f"{tokenizer.name} splits this word by a rule that tokcore cannot replay, so the "
            "steps would be wrong. Its tokens are right; choose another word."
        )
    return steps
