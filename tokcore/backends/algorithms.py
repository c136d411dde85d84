"""BPE, Unigram and WordPiece, written slowly so that each step can be shown."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from tokcore.backends.stages import Step

UNKNOWN_PENALTY = 10  # both libraries score an unknown character this far below the rarest piece
RIVALS = 4
NEAR_TIE = 0.25


class Merge(NamedTuple):
    order: float  # the lowest goes first
    result: str
    value: int | float  # the rank or score to show


@dataclass(frozen=True)
class Vocabulary:
    find: Callable[[str], int | None]
    label: Callable[[str], str] = str  # a piece as people read it
    unknown: tuple[str, int] | None = None
    fuses_unknown: bool = True
    fallback_byte: Callable[[str], int | None] = lambda piece: None

    def step(self, action: str, value: float | None, pieces: Sequence[str]) -> Step:
        return Step(action, value, tuple(map(self.label, pieces)), tuple(map(self.find, pieces)))

    def settle(self, pieces: Iterable[str]) -> list[tuple[str, int]]:
        """The tokens for these pieces: a missing one becomes bytes or unknown, or is dropped."""
        tokens: list[tuple[str, int]] = []
        for piece in pieces:
            if (found := self.find(piece)) is not None:
                tokens.append((piece, found))
                continue
            names = [f"<0x{byte:02X}>" for byte in piece.encode()]
            spelled = [(name, i) for name in names if (i := self.fallback_byte(name)) is not None]
            if len(spelled) == len(names):
                tokens += spelled
            elif self.unknown and not (self.fuses_unknown and tokens[-1:] == [self.unknown]):
                tokens.append(self.unknown)
        return tokens

    def settled(self, action: str, value: float | None, pieces: Iterable[str]) -> Step:
        tokens = self.settle(pieces)
        labels = tuple(self.label(piece) for piece, _ in tokens)
        return Step(action, value, labels, tuple(i for _, i in tokens))

    def replace_missing(self, pieces: Sequence[str]) -> list[Step]:
        """The step that deals with pieces outside the vocabulary, if there are any."""
        missing = [self.label(p) for p in dict.fromkeys(pieces) if self.find(p) is None]
        action = f"No token for {', '.join(missing)}"
        return [self.settled(action, None, pieces)] if missing else []


def merges(
    vocabulary: Vocabulary,
    symbols: list[str],
    merge: Callable[[str, str], Merge | None],
) -> tuple[list[Step], list[str]]:
    """Merge the best pair, the leftmost of equals, until none is left. Also gives the pieces."""
    steps = []
    while found := [
        (pair.order, n, pair) for n, two in enumerate(pairwise(symbols)) if (pair := merge(*two))
    ]:
        _, n, best = min(found)
        left, right = map(vocabulary.label, symbols[n : n + 2])
        symbols = [*symbols[:n], best.result, *symbols[n + 2 :]]
        steps.append(vocabulary.step(f"Merge [{left}] + [{right}]", best.value, symbols))
    return steps, symbols


def whole_word(vocabulary: Vocabulary, word: str, pieces: Sequence[str]) -> list[Step]:
    """Some BPE models look a chunk up first, and so give tokens that no merges lead to."""
    if vocabulary.find(word) is None or list(pieces) == [word]:
        return []
    return [vocabulary.step("The whole word is a token, which overrides merges", None, [word])]


def best_splits(
    vocabulary: Vocabulary,
    word: str,
    chosen: Sequence[tuple[str, int]],
    score: Callable[[str], float | None],
    lowest: float,
) -> list[Step]:
    """The highest-scoring splits, rising. Of equals, the library's `chosen` one comes last."""
    unknown = lowest - UNKNOWN_PENALTY
    best: list[list[tuple[float, tuple[str, ...]]]] = [[(0.0, ())]]
    for end in range(1, len(word) + 1):
        paths = (
            (total + value, (*pieces, word[start:end]))
            for start, value in _pieces_ending(word, end, score, unknown)
            for total, pieces in best[start]
        )
        best.append(heapq.nlargest(RIVALS + 1, paths, key=lambda path: path[0]))

    def describe(total: float, pieces: Sequence[str]) -> Step:
        scores = (unknown if (s := score(piece)) is None else s for piece in pieces)
        terms = ",  ".join(f"[{p}] {s:.2f}" for p, s in zip(pieces, scores, strict=True))
        return vocabulary.settled(terms, total, pieces)

    steps = [describe(*split) for split in reversed(best[-1])]
    ids = tuple(i for _, i in chosen)
    if all(step.ids != ids for step in steps):
        # A run of one character can have more equal splits than are kept.
        known = [(piece, s) for piece, _ in chosen if (s := score(piece)) is not None]
        missing = len(word) - sum(len(piece) for piece, _ in known)
        total = sum(s for _, s in known) + missing * unknown
        steps[0] = describe(total, [piece for piece, _ in chosen])._replace(ids=ids)
    # The libraries add scores in other precisions, so near ties are theirs to settle.
    tie = best[-1][0][0] - NEAR_TIE
    return sorted(steps, key=lambda step: step.ids == ids and (step.value or 0) >= tie)


def _pieces_ending(
    word: str, end: int, score: Callable[[str], float | None], unknown: float
) -> Iterator[tuple[int, float]]:
    for start in range(end):
        if (value := score(word[start:end])) is not None:
            yield start, value
        elif start == end - 1:
            yield start, unknown


def longest_matches(vocabulary: Vocabulary, word: str, prefix: str, longest: int) -> list[Step]:
    """Take the longest piece that starts the rest of the word; one failure loses all of it."""
    unknown = [vocabulary.unknown[0]] if vocabulary.unknown else []
    if len(word) > longest:
        return [vocabulary.step(f"Longer than {longest} characters", None, unknown)]
    steps: list[Step] = []
    pieces: list[str] = []
    while word:
        mark = prefix if pieces else ""
        sizes = range(len(word), 0, -1)
        size = next((n for n in sizes if vocabulary.find(mark + word[:n]) is not None), 0)
        if not size:
            action = f"No piece starts {mark}{word}, so the whole word is unknown"
            return [*steps, vocabulary.step(action, None, unknown)]
        pieces.append(mark + word[:size])
        action = f"Longest match in {mark}{word} is {pieces[-1]}"
        word = word[size:]
        steps.append(vocabulary.step(action, None, [*pieces, *[prefix + word] * bool(word)]))
    return steps


def every_split(pieces: Iterable[str], vocabulary: Iterable[str]) -> list[tuple[str, str]]:
    """Return the merges of a BPE that ranks only its pieces: any two known parts that make one."""
    known = set(vocabulary)
    return [
        (left, right)
        for piece in pieces
        for n in range(1, len(piece))
        if (right := piece[n:]) in known and (left := piece[:n]) in known
    ]
