"""What the labels of a training row train on."""

from dataclasses import dataclass, field
from itertools import groupby

from tokcore.backends.base import Tokenizer
from tokcore.text import counted, readable

IGNORE_INDEX = -100  # what PyTorch's losses skip, and so what masks a label


@dataclass(frozen=True, eq=False)
class Labels:
    """One sequence's labels. A chat's repeat its ids; a translation's are a text of their own."""

    tokenizer: Tokenizer = field(repr=False)
    ids: list[int]
    inputs: list[int] = field(repr=False)

    @property
    def aligned(self) -> bool:
        """Whether there is a label for each of the input's ids."""
        return len(self.ids) == len(self.inputs)

    @property
    def trained(self) -> int:
        """How many labels are not masked."""
        return len(self.ids) - self.ids.count(IGNORE_INDEX)

    @property
    def texts(self) -> list[str]:
        """The text of each run of labels that have a token, with the space that starts it."""
        return [
            readable(b"".join(self.tokenizer.token(i).bytes for i in run))
            for has_token, run in groupby(self.ids, self.tokenizer.__contains__)
            if has_token
        ]

    @property
    def summary(self) -> str:
        if not self.trained:
            return f"The labels train on nothing: every one is {IGNORE_INDEX}."
        share = f"{self.trained:,} of {counted(len(self.inputs), 'token')}"
        if self._repeat(self.inputs):
            return f"The labels train on {share}."
        if len(self.ids) > 1 and self._repeat([*self.inputs[1:], self.ids[-1]]):
            return f"The labels train on {share}, and are already shifted by one place."
        return (
            "The labels differ from the input's ids. Read as ids, they train on "
            f"{counted(self.trained, 'token')}."
        )

    def _repeat(self, ids: list[int]) -> bool:
        return len(ids) == len(self.ids) and all(
            label in (IGNORE_INDEX, i) for label, i in zip(self.ids, ids, strict=True)
        )
