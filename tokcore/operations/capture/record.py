"""One call of `generate`, with all that is needed to show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from tokcore.operations.decode import id_row
from tokcore.table import Row, Table
from tokcore.text import counted
from tokcore.tokens import Token

Role = Literal["prompt", "generated", "padding"]


class Padding(NamedTuple):
    """How many of a sequence's ids are padding."""

    before_prompt: int = 0
    after_prompt: int = 0
    after_generated: int = 0


@dataclass(frozen=True)
class Sequence:
    """One row of a batch. Padding is marked, and never taken out of the ids."""

    prompt: list[int]
    generated: list[int]
    padding: Padding

    @property
    def ids(self) -> list[int]:
        return self.prompt + self.generated

    @property
    def parts(self) -> list[tuple[Role, list[int]]]:
        """The ids in order, with what each run of them is."""
        before, between, after = self.padding
        prompt_end, end = len(self.prompt) - between, len(self.generated) - after
        parts: list[tuple[Role, list[int]]] = [
            ("padding", self.prompt[:before]),
            ("prompt", self.prompt[before:prompt_end]),
            ("padding", self.prompt[prompt_end:]),
            ("generated", self.generated[:end]),
            ("padding", self.generated[end:]),
        ]
        return [(role, ids) for role, ids in parts if ids]

    def of(self, role: Role) -> list[int]:
        return [i for part, ids in self.parts if part == role for i in ids]


@dataclass(frozen=True, repr=False)
class Capture(Table):
    tokenizer: str  # only a label: the tokens below make loading it needless
    created: datetime
    sequences: list[Sequence]
    tokens: Mapping[int, Token]  # each id that occurs, unless it has no token
    complete: bool  # whether the generation's end was seen
    notes: list[str]

    columns = ("sequence", "role", "id", "text", "piece", "bytes", "kind")

    def __repr__(self) -> str:
        return (
            f"<Capture of {counted(len(self.sequences), 'sequence')}: "
            f"{self.count('prompt'):,} prompt and {self.count('generated'):,} generated tokens>"
        )

    @property
    def ids(self) -> list[list[int]]:
        """As `generate` returns them."""
        return [sequence.ids for sequence in self.sequences]

    def count(self, role: Role) -> int:
        return sum(len(sequence.of(role)) for sequence in self.sequences)

    def rows(self) -> list[Row]:
        return [
            {"sequence": number, "role": role, **id_row(i, self.tokens.get(i))}
            for number, sequence in enumerate(self.sequences, 1)
            for role, ids in sequence.parts
            for i in ids
        ]
