"""From outlines and tokens to the figures and findings of each example, many at once."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain

import numpy as np

from tokcore import row_keys
from tokcore.operations.chat.bulk import TokenRow
from tokcore.operations.chat.outline import Outline, Region
from tokcore.operations.chat.spans import Flags, Indices, stop_is_cut
from tokcore.operations.chat.warning import CODES, ChatWarning, Code, Scope
from tokcore.ragged import offsets_of, sums

SIDES = (None, *row_keys.SIDES)
BITS = {code: 1 << n for n, code in enumerate(CODES)}
COMMON_LENGTHS = tuple(2**n for n in range(7, 18))
EXAMPLE = np.dtype(
    [
        *((name, np.int32) for name in ("file", "group", "line", "row")),  # where it is
        *((name, np.int32) for name in ("tokens", "trained", "content", "input", "output")),
        ("side", np.int8),
        ("codes", np.uint16),  # the sum of its findings' BITS
        ("detail", np.int16),
    ]
)
_UNLIMITED = 2**40


class Regions:
    """The outlines of some examples, over their tokens."""

    def __init__(self, row: TokenRow, outlines: list[Outline], edges: list[list[int]]) -> None:
        self.row, self.outlines = row, outlines
        self._regions = np.fromiter(chain.from_iterable(o.regions for o in outlines), np.int8)
        self._owners = np.arange(len(outlines)).repeat([len(o.regions) for o in outlines])
        self._spans = np.fromiter(chain.from_iterable(edges), np.int64).reshape(-1, 2)
        self._spans += row.starts[self._owners, None]
        self.typed = self.covered(Region.TYPED)

    def of(self, region: Region) -> tuple[Indices, Indices]:
        """Return the spans of one kind, and the example that each is in."""
        chosen = self._regions == region
        return self._spans[chosen], self._owners[chosen]

    def covered(self, region: Region) -> Flags:
        return self.row.spans.covered(self.of(region)[0])

    def merged(self, text: str, encode: Callable[[list[str]], list[list[int]]]) -> Flags:
        """Return which examples have an answer that changes how its prompt is split."""
        (spans, owners), bounds = self.of(Region.BOUNDARY), self.row.bounds
        within = bounds[owners], bounds[owners + 1]
        return self.any(owners[self.row.spans.merged(text, spans[:, 0], within, encode)])

    def any(self, owners: Indices) -> Flags:
        return np.bincount(owners, minlength=len(self.outlines)) > 0


class Figures:
    """What was found in one lot. `table` has an `EXAMPLE` for each, with its index as `row`."""

    def __init__(self, examples: Sequence[tuple[int, str | None]], window: int | None) -> None:
        self.table = np.zeros(len(examples), EXAMPLE)
        self.table["row"] = [row for row, _ in examples]
        self.table["side"] = [SIDES.index(side) for _, side in examples]
        self.details: dict[int, tuple[Code, str]] = {}  # what an example's gravest warning says
        # The warnings that are no row's, each as the earliest example gave it, with its number.
        self.general: dict[tuple[Code, Scope], tuple[int, ChatWarning]] = {}
        self.raised = Counter[Code]()  # how many examples showed each fault of the tokenizer
        self.notes: set[str] = set()
        self.lengths = (*COMMON_LENGTHS, _UNLIMITED, min(window or _UNLIMITED, _UNLIMITED))
        # For each of those: the trained tokens within it, and the examples that have none.
        self.kept = np.zeros((len(self.lengths), 2), np.int64)

    def flag(self, numbers: Indices | int, code: Code) -> None:
        self.table["codes"][numbers] |= BITS[code]

    def refuse(self, number: int, cause: str) -> None:
        self.flag(number, "unreadable")
        self.details[number] = "unreadable", cause

    def add(
        self, numbers: Indices, regions: Regions, stops: Collection[int], only: Flags | None = None
    ) -> None:
        """Record the examples with these numbers, or `only` some of them."""
        row, window = regions.row, self.lengths[-1]
        only = np.ones(len(numbers), np.bool_) if only is None else only
        starts, ends = row.bounds[:-1], row.bounds[1:]
        found = self.table[numbers]
        found["tokens"] = ends - starts
        content = regions.typed | (regions.covered(Region.DATA) & ~row.special)
        found["content"] = sums(content, row.bounds)
        before = offsets_of(regions.covered(Region.TRAINED).view(np.int8))
        within = before[np.minimum(np.add.outer(self.lengths, starts), ends)] - before[starts]
        found["trained"] = within[-1]
        self.kept += np.c_[within[:, only].sum(1), (within[:, only] == 0).sum(1)]

        stop_places = np.flatnonzero(np.isin(row.ids, list(stops)))
        spans, owners = regions.of(Region.TRAINED)
        is_cut = stop_is_cut(*row.spans.over(spans), stop_places, starts[owners] + window)
        found["codes"] = (
            BITS["untrained"] * (within[-1] == 0)
            + BITS["too-long"] * (ends - starts > window)
            + BITS["cut-stop-token"] * regions.any(owners[is_cut])
        )

        # The output is the last answer up to its stop token, and the input all before that.
        found["input"] = ends - starts + [outline.prompt_tokens for outline in regions.outlines]
        spans, owners = regions.of(Region.REPLY)
        first, last = row.spans.over(spans)
        last_stop = np.append(-1, stop_places)[stop_places.searchsorted(last)]
        found["input"][owners] = first - starts[owners]
        found["output"][owners] = np.where(last_stop >= first, last_stop + 1, last) - first
        self.table[numbers[only]] = found[only]

        alike: dict[int, tuple[Outline, list[int]]] = {}
        for number, outline, wanted in zip(numbers.tolist(), regions.outlines, only, strict=True):
            if wanted:
                alike.setdefault(id(outline), (outline, []))[1].append(number)
        for outline, own in alike.values():
            self._add_warnings(own, outline)

    def _add_warnings(self, numbers: list[int], outline: Outline) -> None:
        self.notes.update(outline.notes)
        for warning in reversed(outline.warnings):
            if warning.scope == "row":
                self.flag(np.array(numbers), warning.code)
                if warning.code != "boundary-merge":  # which has nothing more to say
                    self.details |= dict.fromkeys(numbers, (warning.code, warning.message))
            else:
                kind, own = (warning.code, warning.scope), (numbers[0], warning)
                self.general[kind] = min(own, self.general.get(kind, own))
                self.raised[warning.code] += len(numbers) if warning.scope == "tokenizer" else 0
