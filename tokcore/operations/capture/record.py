"""One call of `generate`, with all that is needed to show it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Literal, NamedTuple

from tokcore.backends.info import Info
from tokcore.operations.decode import id_row
from tokcore.result import JsonObject, Result
from tokcore.table import Row
from tokcore.text import counted
from tokcore.tokens import Token

Role = Literal["prompt", "generated", "padding"]


class Padding(NamedTuple):
    """How many of a sequence's ids are padding."""

    before_prompt: int = 0
    after_prompt: int = 0
    after_generated: int = 0


@dataclass(frozen=True)
class CapturedSequence:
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
        """Return the ids that have this role."""
        return [i for part, ids in self.parts if part == role for i in ids]


@dataclass(frozen=True, repr=False)
class Capture(Result):
    """What one `generate` received and produced. Its table has a row for each id."""

    tokenizer: str  # only a label: the tokens below make loading it needless
    created: datetime
    sequences: list[CapturedSequence]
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
        """The ids of each sequence, with their padding, as `generate` returns them."""
        return [sequence.ids for sequence in self.sequences]

    def count(self, role: Role) -> int:
        return sum(len(sequence.of(role)) for sequence in self.sequences)

    def to_dict(self) -> JsonObject:
        """Return the capture for a script. Its file is laid out otherwise."""
        return {
            "tokenizer": self.tokenizer,
            "created": self.created.isoformat(),
            "complete": self.complete,
            "ids": self.ids,
            "tokens": self.rows(),
            "notes": self.saved_notes(),
        }

    def rows(self) -> list[Row]:
        return [
            {"sequence": number, "role": role, **id_row(i, self.tokens.get(i))}
            for number, sequence in enumerate(self.sequences, 1)
            for role, ids in sequence.parts
            for i in ids
        ]


def find_padding(prompts: list[list[int]], generated: list[list[int]], info: Info) -> list[Padding]:
    """Return each row's padding. Neither hook gets the attention mask, so the ids must tell."""
    roles = info.roles
    stops = {*info.stop_ids, *(roles[role] for role in ("eos",) if role in roles)}
    # transformers pads with EOS where there is no padding token, and many people choose to.
    fillers = stops | {roles[role] for role in ("pad",) if role in roles}
    meaningful = stops | {roles.get("bos")}

    def padded(rows: Iterable[list[int]]) -> list[int]:
        """Return how many fillers each row starts with, less those that belong to the text."""
        runs = [(_leading_fillers(row, fillers), row) for row in rows]
        # The longest prompt needs no padding, so what every row has is a real BOS or EOS.
        shared = min(run for run, _ in runs)
        return [
            run - shared if run and (row[0] in meaningful or run == len(row)) else run
            for run, row in runs
        ]

    def after_end(row: list[int]) -> int:
        """Return how many fillers end a row that stopped early. A first EOS is no filler."""
        run = _leading_fillers(row[::-1], fillers) if len(generated) > 1 else 0
        stopped_before = run < len(row) and row[-run - 1] in stops
        return run - 1 if run and row[-1] in stops and not stopped_before else run

    before = padded(prompts)
    between = padded(prompt[skip:][::-1] for prompt, skip in zip(prompts, before, strict=True))
    return list(map(Padding, before, between, map(after_end, generated)))


def _leading_fillers(row: list[int], fillers: set[int]) -> int:
    """Return how many times a row starts with one and the same filler."""
    return sum(1 for _ in takewhile(lambda i: i == row[0] and i in fillers, row))
