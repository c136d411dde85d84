"""One pass over unseen text: each group's tokens at every size of each vocabulary."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokcore import memory
from tokcore.backends.huggingface.rebuilt import Learned
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.huggingface.training import Chunker
from tokcore.counting.cut import Cutter, Part
from tokcore.counting.reference import SLICE, Reference
from tokcore.operations.extend.held_out import Documents
from tokcore.ragged import Integers, sums

_PEAK_BYTES_PER_BYTE = 200  # of a text that the library encodes at once


class Point(NamedTuple):
    """What is counted: a way to get a vocabulary, and how many tokens it has added."""

    method: str
    added: int = 0


MERGES, WORDS, AFRESH = "learned merges", "added words", "new vocabulary"
BEFORE, FLOOR, SPACED_WORDS = Point("original"), Point("floor"), Point("words between spaces")
Tallies = dict[str, Counter[Point]]  # by group


class Curve(NamedTuple):
    """A tokenizer, and for each point how many tokens each of its ids counts as there."""

    tokenizer: HuggingFace
    costs: Mapping[Point, NDArray[np.int32]]

    @classmethod
    def point(cls, tokenizer: HuggingFace, point: Point) -> "Curve":
        return cls(tokenizer, {point: np.ones(tokenizer.id_limit, np.int32)})

    @classmethod
    def of_merges(cls, tokenizer: HuggingFace, learned: Sequence[Learned], method: str) -> "Curve":
        """With fewer merges, a later token is just its two parts. So one encoding tells all."""
        first = tokenizer.id_limit - len(learned)
        as_bytes, has_unknown = (
            tokenizer.pipeline.model.byte_fallback,
            "unk" in tokenizer.info.roles,
        )
        costs = {}
        for size in _sizes(len(learned)):
            later: dict[str, int] = {}
            for piece, parts in learned[size:]:
                if parts:
                    later[piece] = sum(later.get(part, 1) for part in parts)
                else:  # a character that is still missing
                    later[piece] = len(piece.encode()) if as_bytes else has_unknown
            costs[Point(method, size)] = cost = np.ones(tokenizer.id_limit, np.int32)
            cost[first + size :] = list(later.values())
        return cls(tokenizer, costs)


def _sizes(most: int) -> list[int]:
    """Return 0, round numbers that lie closer together where a curve is steep, and `most`."""
    steps = (step * 10**power // 10 for power in range(7) for step in (10, 15, 20, 30, 50, 70))
    return sorted({0, most, *(size for size in steps if most / 50 <= size < most * 0.9)})


def tally(
    base: HuggingFace, curves: Sequence[Curve], text: Documents, progress: Callable[[float], object]
) -> Tallies:
    """Return each group's counts: at the curves' points, with `base`, and at the floor."""
    curves = [Curve.point(base, BEFORE), *curves]
    cutter, chunker = Cutter(curve.tokenizer for curve in curves), Chunker(base)
    tallies: Tallies = defaultdict(Counter)
    for part in filter(None, cutter.parts(text)):
        longest = max(int(np.diff(part.texts.offsets).max()), SLICE)
        counts: dict[Point, Integers] = {}
        with memory.reserving(longest * _PEAK_BYTES_PER_BYTE, "Measuring", "Use shorter texts."):
            for curve in curves:
                progress(text.share_read)
                counts |= _counts(curve, part)
            for group, code in cutter.groups.items():
                if len(rows := np.flatnonzero(part.groups == code)):
                    texts = part.texts.take(rows)
                    found = {point: int(each[rows].sum()) for point, each in counts.items()}
                    between = chunker.stretches(texts, part.resumed[rows]).array.to_pylist()
                    found[FLOOR] = sum(chunker.count(between).values()) + len(between) - len(rows)
                    found[SPACED_WORDS] = len(texts.words().indices)
                    tallies[group].update(found)
    for own in tallies.values():
        # Outside byte-level BPE, an old token can span what the chunks keep apart.
        own[FLOOR] = min(own[p] for p in own if p != SPACED_WORDS and p.method != WORDS)
    return dict(tallies)


def total(tallies: Tallies) -> Counter[Point]:
    """Return the counts of all groups together. Unlike a sum of counters, it keeps zeros."""
    together: Counter[Point] = Counter()
    for own in tallies.values():
        together.update(own)
    return together


def _counts(curve: Curve, part: Part) -> dict[Point, Integers]:
    lead = curve.tokenizer.lead
    ids = Reference(curve.tokenizer).encode(part.texts.after(lead.text, part.resumed))
    ids = ids.without_first(lead.tokens, part.resumed)
    return {point: sums(cost[ids.values], ids.offsets) for point, cost in curve.costs.items()}
