"""Learn merges, after a tokenizer's own or from nothing, and show what each size buys."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from tokcore.backends.huggingface.extended import extended, id_of
from tokcore.backends.huggingface.rebuilt import Learned, continued, emptied
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError
from tokcore.operations.extend.curves import (
    AFRESH,
    BEFORE,
    FLOOR,
    MERGES,
    SPACED_WORDS,
    WORDS,
    Curve,
    Point,
    Tallies,
    tally,
    total,
)
from tokcore.operations.extend.held_out import Progress, Split
from tokcore.operations.extend.merges import count_chunks, learn
from tokcore.operations.extend.result import (
    ChangedVocabulary,
    NewToken,
    embedding_parameters,
    model_notes,
)
from tokcore.operations.extend.suggest import Suggester
from tokcore.reading import Corpus
from tokcore.result import JsonObject
from tokcore.table import CHANGE, COUNT, TEXT, Column, Row, dataframe, ratio
from tokcore.text import counted, percent
from tokcore.tokens import Token
from tokcore.wording import function, option

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

COLUMNS = {
    column.name: column
    for column in (
        Column("added", "Vocabulary added", COUNT),
        Column("tokens", "Tokens", COUNT),
        Column("group", "Group", TEXT),
        Column("tokens_before", "Before", COUNT),
        Column("tokens_after", "After", COUNT),
        Column("change", "Change", CHANGE, "In tokens, against the original."),
        Column("floor", "Floor", COUNT, "The pre-tokenizer's chunks, which no merge crosses."),
    )
}
_METHODS = (MERGES, WORDS, AFRESH)
_TOTAL, _CHARTED_GROUPS = "All groups", 5
# The pre-tokenizer is the obstacle where it leaves less than this to save, by cutting inside words.
_LITTLE, _CHUNKS_A_WORD = 0.15, 1.5
_NAMED_GROUPS = 3
_RENUMBERED = "Every id is new, so the model needs a new embedding, and its token ids set again."


@dataclass(frozen=True, repr=False)
class Learning(ChangedVocabulary):
    """A row for each learned token, in the order of learning."""

    method: str  # of the tokenizer; `tallies` may have the other methods too
    learned: int
    vocab_size: int
    tallies: Tallies
    sample_tallies: Tallies

    columns = NewToken._fields

    @property
    def floor(self) -> int:
        return total(self.tallies)[FLOOR]

    @property
    def curve(self) -> list[Row]:
        return self._curve(total(self.tallies), self.method)

    @property
    def groups(self) -> list[Row]:
        return self._by_group(self.tallies)

    @property
    def other_languages(self) -> list[Row]:
        """The groups of the sample corpus, unless that is what was learned from."""
        return self._by_group(self.sample_tallies)

    @property
    def totals(self) -> Row:
        names = ("floor", "learned", "vocab_size")
        return {**super().totals, **{name: getattr(self, name) for name in names}}

    @property
    def summary(self) -> str:
        means = counted(self.learned, "learned token")
        if self.method == AFRESH:
            means = f"a new vocabulary of {self.vocab_size:,}"
        return f"With {means}, {super().summary} The floor, at any size, is {self.floor:,}."

    @property
    def side_effects(self) -> str:
        """What happens to the sample corpus's languages, or "" if they were learned from."""
        changes = {str(row["group"]): float(row["change"] or 0) for row in self.other_languages}
        if not changes:
            return ""
        worst, longer = max(changes, key=changes.__getitem__), sum(c > 0 for c in changes.values())
        start = f"Of the sample corpus's {len(changes)} languages and kinds of text, "
        if not longer:
            return start + "none gets longer."
        return start + f"{longer} get longer, by up to {percent(changes[worst])} ({worst})."

    def rows(self) -> list[Row]:
        return [
            {**t._asdict(), "old_ids": " ".join(map(str, t.old_ids))} for t in self._learned_tokens
        ]

    def to_dict(self) -> JsonObject:
        methods = {name: self._curve(total(self.tallies), name) for name in _METHODS}
        curves = (self._curve(own, self.method) for own in self.tallies.values())
        return {
            **self.totals,
            "curve": self.curve,
            "groups": [{**row, "curve": c} for row, c in zip(self.groups, curves, strict=True)],
            "alternatives": {name: c for name, c in methods.items() if c and name != self.method},
            "other_languages": self.other_languages,
            "notes": self.saved_notes(),
            "added": [t._asdict() for t in self._learned_tokens],
        }

    def chart(self, groups: Sequence[str] = ()) -> alt.ConcatChart:
        """Return tokens against vocabulary added, for these groups or the ones with most tokens."""
        from tokcore.charts.extend import curves

        return curves(self._chart_frame(groups), _METHODS)

    def panels(self, groups: Sequence[str] = ()) -> list[alt.LayerChart]:
        """Return the chart's panels apart, for a page to lay out."""
        from tokcore.charts.extend import panels

        return panels(self._chart_frame(groups), _METHODS)

    def _chart_frame(self, groups: Sequence[str]) -> pd.DataFrame:
        if unknown := [group for group in groups if group not in self.tallies]:
            raise TokcoreError(f"No group {unknown[0]!r} was measured. Choose one of `groups`.")
        largest = sorted(self.tallies, key=lambda group: -self.tallies[group][BEFORE])
        shown = [(group, self.tallies[group]) for group in groups or largest[:_CHARTED_GROUPS]]
        if len(self.tallies) > 1 and not groups:
            shown.insert(0, (_TOTAL, total(self.tallies)))
        rows = [
            {"group": group, "method": method, "before": own[BEFORE], "floor": own[FLOOR], **point}
            for group, own in shown
            for method in _METHODS
            for point in self._curve(own, method)
        ]
        return dataframe(list(rows[0]), rows)

    @property
    def _learned_tokens(self) -> list[NewToken]:
        return self.new_tokens[len(self.new_tokens) - self.learned :]

    def _curve(self, counts: Counter[Point], method: str) -> list[Row]:
        points = sorted(point for point in counts if point.method == method)
        return [
            {"added": point.added, "tokens": counts[point], "change": _change(counts, point)}
            for point in points
        ]

    def _by_group(self, tallies: Tallies) -> list[Row]:
        after = Point(self.method, self.learned)
        return [
            {
                "group": group,
                "tokens_before": own[BEFORE],
                "tokens_after": own[after],
                "change": _change(own, after),
                "floor": own[FLOOR],
            }
            for group, own in tallies.items()
        ]


def _change(counts: Counter[Point], point: Point) -> float | None:
    return ratio(counts[point] - counts[BEFORE], counts[BEFORE])


def learn_vocabulary(
    base: HuggingFace, text: Split, number: int, afresh: bool, compare: bool, progress: Progress
) -> Learning:
    """Add `number` tokens or, `afresh`, learn a vocabulary of that size."""
    method, empty = AFRESH if afresh else MERGES, emptied(base)
    wanted = number - empty.id_limit if afresh else number
    if wanted <= 0:
        raise TokcoreError(
            f"The added tokens and the alphabet of {base.name} take {empty.id_limit:,} ids, which "
            "leaves none to learn. Choose a larger size" + option("size") + "."
        )
    chunks, complete = count_chunks(base, text.learning, partial(progress, "Counting words"))
    starts = {MERGES: (base, "extended"), AFRESH: (empty, "new vocabulary")}
    found: dict[str, list[Learned]] = {
        name: learn(start, chunks, wanted, partial(progress, "Learning"))
        for name, (start, _) in starts.items()
        if compare or name == method
    }
    del chunks
    curves = {}
    for name, learned in found.items():
        progress("Building the tokenizer", 0)
        start, label = starts[name]
        changed = continued(start, learned, f"{base.name} ({label})")
        curves[name] = Curve.of_merges(changed, learned, name)
    tokenizer, count = curves[method].tokenizer, len(found[method])
    words = list(_word_curves(base, text, max(count, 1), progress)) if compare else []
    measuring = partial(progress, "Measuring")
    tallies = tally(base, [*curves.values(), *words], text.unseen, measuring)
    sample = {} if text.corpus.is_sample else tally(base, [curves[method]], Corpus(), measuring)
    notes = [*text.notes(), *(_obstacles(tallies) if base.pipeline.byte_level else ())]
    if count < wanted:
        notes.append(
            f"The corpus is too small for {number:,}: learning stopped after "
            f"{counted(count, 'token')}, when no other pair occurred twice."
        )
    if not complete:
        notes.append(
            "The corpus has very many distinct words, so the rarest were not learned from."
        )
    lacks_some = not base.pipeline.byte_level or not all(token.parts for token in found[method])
    if lacks_some and not base.pipeline.model.byte_fallback:
        notes.append(
            f"{base.name} loses the characters that its vocabulary lacks, so a lower count can "
            "hide lost text. Count the losses before and after" + function("stats") + "."
        )
    return Learning(
        tokenizer=tokenizer,
        new_tokens=list(_new_tokens(base, tokenizer, 0 if afresh else base.id_limit)),
        measured_on=text.measured_on,
        tokens_before=total(tallies)[BEFORE],
        tokens_after=total(tallies)[Point(method, count)],
        embedding_parameters=embedding_parameters(base, tokenizer, afresh),
        notes=[*notes, *([_RENUMBERED] if afresh else model_notes(base, tokenizer))],
        method=method,
        learned=count,
        vocab_size=tokenizer.vocab_size,
        tallies=tallies,
        sample_tallies=sample,
    )


def _word_curves(base: HuggingFace, text: Split, most: int, progress: Progress) -> Iterator[Curve]:
    """Yield the best words at a few sizes. One word changes what another saves, so each is run."""
    words = Suggester(base, text.learning, (), False, partial(progress, "Finding words")).best(most)
    for size in {0, *(len(words) // part for part in (1, 2, 4, 10))}:
        yield Curve.point(extended(base, words[:size], False), Point(WORDS, size))


def _new_tokens(base: HuggingFace, changed: HuggingFace, first: int) -> Iterator[NewToken]:
    for some in changed.entries(range(first, changed.id_limit)):
        for token in map(Token, *some):
            same = id_of(base, token.piece)
            parts = [part.id for part in base.pipeline.model.tokenize(token.piece)]
            yield NewToken(token.id, token.text, parts if same is None else [same])


def _obstacles(tallies: Tallies) -> Iterator[str]:
    """Yield a note if the pre-tokenizer leaves merges little to save in some groups."""
    limited = {
        group: left
        for group, own in tallies.items()
        if own[FLOOR] > _CHUNKS_A_WORD * own[SPACED_WORDS]
        and (left := 1 - own[FLOOR] / own[BEFORE]) < _LITTLE
    }
    if limited:
        tightest = sorted(limited, key=lambda group: -tallies[group][BEFORE])[:_NAMED_GROUPS]
        shares = ", or ".join(f"{percent(limited[group])} of {group}" for group in tightest)
        others = len(limited) - len(tightest)
        more = f", and little more in {counted(others, 'other group')}" if others else ""
        yield (
            "The pre-tokenizer is the obstacle: it cuts inside words, and no merge crosses a cut. "
            f"No number of merges can save more than {shares}{more}. Added words"
            + option("suggest")
            + " are matched before it cuts, so they can go below this floor."
        )
