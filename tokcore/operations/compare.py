"""Several tokenizers on one text: what each costs and loses, and where their cuts differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.counting.metrics import METRICS
from tokcore.errors import TokcoreError
from tokcore.loading import Tokenizers, as_tokenizers
from tokcore.operations.segments import Positions, Segments, segments
from tokcore.result import JsonObject, PlainTable, Table
from tokcore.table import CHANGE, COUNT, SHARE, TEXT, YES_NO, Cell, Column, Row, ratio
from tokcore.text import clean, counted
from tokcore.tokens import ChangeKind, Token, Tokenization

if TYPE_CHECKING:
    import altair as alt

_COLUMNS = (
    Column("tokenizer", "Tokenizer", TEXT),
    METRICS["tokens"],
    METRICS["tokens_per_character"],
    Column("change", "Change", CHANGE, "In tokens, against the baseline, without added specials."),
    Column(
        "boundary_agreement",
        "Boundary agreement",
        SHARE,
        "Of the cuts that this tokenizer or the baseline makes, the share that both make.",
    ),
    Column("vocab_size", "Vocabulary", COUNT, "Ids that have a token."),
    Column("lossless", "Lossless", YES_NO, "Whether the tokens decode to exactly the text."),
    METRICS["lost_share"],
    Column("unknown", "Unknown", COUNT, "Characters that became the unknown token."),
    Column("dropped", "Dropped", COUNT, "Characters that vanished."),
    Column("rewritten", "Rewritten", COUNT, "Characters that decode as others, and insertions."),
    Column("error", "Error", TEXT, "Why the tokenizer could not encode the text."),
)
COMPARISON_COLUMNS = {column.name: column for column in _COLUMNS}


class Attempt(NamedTuple):
    """One tokenizer's tokens, or why it has none."""

    tokenizer: Tokenizer
    tokenization: Tokenization | None
    error: str | None = None


class Alignment(NamedTuple):
    """The text in stretches that begin and end where every tokenizer cuts it."""

    bounds: Positions  # in the text; a stretch of tokens that have no text has no width
    differing: Positions  # the stretches that are not cut alike by all
    segments: dict[str, Segments]
    firsts: dict[str, Positions]  # each tokenizer's first segment in each stretch


class DifferingStretch(NamedTuple):
    """A stretch of the text that is not cut alike by all, with each one's tokens."""

    text: str
    start: int
    end: int
    tokens: dict[str, list[Token]]  # by tokenizer


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Table):
    """A row for each tokenizer. `change` and `boundary_agreement` are against the baseline."""

    text: str
    attempts: Sequence[Attempt]
    baseline: str

    columns = tuple(COMPARISON_COLUMNS)

    def __repr__(self) -> str:
        counts = {name: tokens.count for name, tokens in self.tokenizations.items()}
        return f"<Comparison of {counted(len(self.text), 'character')}: {counts}>"

    @cached_property
    def tokenizations(self) -> dict[str, Tokenization]:
        """Each tokenizer's tokens by its name, for those that did not fail."""
        return {t.name: tokens for t, tokens, _ in self.attempts if tokens is not None}

    def rows(self) -> list[Row]:
        return list(map(self._row, self.attempts))

    @property
    def notes(self) -> list[str]:
        """What was replaced in the input, and why any tokenizer failed."""
        replaced = [note for own in self.tokenizations.values() for note in own.input_notes]
        errors = [attempt.error for attempt in self.attempts if attempt.error]
        return list(dict.fromkeys([*replaced, *errors]))

    def to_dict(self, ids: bool = False) -> list[JsonObject]:
        """Return the rows. `ids` adds each tokenizer's ids to its row."""
        rows = super().to_dict()
        if ids:
            for row, attempt in zip(rows, self.attempts, strict=True):
                row["ids"] = attempt.tokenization.ids if attempt.tokenization else None
        return rows

    def chart(self) -> "alt.LayerChart":
        """Return an Altair chart of tokens per character."""
        from tokcore.charts.common import inert, tokens_per_character

        return tokens_per_character(inert(self.to_dataframe()))

    @cached_property
    def alignment(self) -> Alignment:
        cut = {name: segments(tokens) for name, tokens in self.tokenizations.items()}
        size = 2 * len(self.text) + 2
        # Place 2p lies just before character p, and place 2p + 1 is that character.
        places = {name: 2 * s.bounds[:-1] + (np.diff(s.bounds) > 0) for name, s in cut.items()}
        sharing, used = np.zeros(size // 2, np.int64), np.zeros(size, bool)
        for name, own in places.items():
            sharing[cut[name].bounds] += 1
            used[own] = True
        starts = np.flatnonzero(used & (sharing == len(cut)).repeat(2))
        unlike = np.zeros(size, bool)
        for ours, theirs in pairwise(map(_token_ends, self.tokenizations.values())):
            unlike |= ours != theirs
        differing = np.unique(starts.searchsorted(np.flatnonzero(unlike), "right") - 1)
        starts = np.append(starts, size - 1)
        firsts = {name: own.searchsorted(starts) for name, own in places.items()}
        return Alignment(starts // 2, differing, cut, firsts)

    def differences(self) -> list[DifferingStretch]:
        """Return the stretches that the tokenizers do not all cut alike."""
        bounds, differing, cut, firsts = self.alignment
        edges = {name: cut[name].firsts[own].tolist() for name, own in firsts.items()}
        found = []
        for n in differing.tolist():
            start, end = bounds[n : n + 2].tolist()
            tokens = {
                name: tokenization.tokens[edges[name][n] : edges[name][n + 1]]
                for name, tokenization in self.tokenizations.items()
            }
            found.append(DifferingStretch(self.text[start:end], start, end, tokens))
        return found

    def difference_table(self) -> PlainTable:
        """Return the differences as a table, with a row for each stretch and tokenizer."""
        rows: list[Row] = [
            {
                "start": start,
                "end": end,
                "text": text,
                "tokenizer": name,
                "tokens": len(tokens),
                "split": "|".join(token.text for token in tokens),
            }
            for text, start, end, by_name in self.differences()
            for name, tokens in by_name.items()
        ]
        return PlainTable(("start", "end", "text", "tokenizer", "tokens", "split"), rows)

    def _row(self, attempt: Attempt) -> Row:
        tokenizer, own, error = attempt
        row: dict[str, Cell] = dict.fromkeys(self.columns)
        row |= {"tokenizer": tokenizer.name, "vocab_size": tokenizer.vocab_size, "error": error}
        if own is None:
            return row
        row |= {
            "tokens": own.count,
            "tokens_per_character": own.tokens_per_character,
            "lossless": own.lossless,
            "lost_share": own.lost_share,
        }
        for kind in get_args(ChangeKind):
            row[kind] = sum(max(1, c.end - c.start) for c in own.changes if c.kind == kind)
        if (base := self.tokenizations.get(self.baseline)) is not None:
            ours, theirs = (tokens.ends[tokens.starts >= 0] for tokens in (own, base))
            row["change"] = ratio(len(ours) - len(theirs), len(theirs))
            # Counted by position, since tokens that share a character all end where it does.
            cuts = [np.bincount(ends[:-1], minlength=len(self.text) + 1) for ends in (ours, theirs)]
            row["boundary_agreement"] = ratio(
                int(np.min(cuts, axis=0).sum()), int(np.max(cuts, axis=0).sum())
            )
        return row


def compare(
    tokenizers: Tokenizers,
    text: str,
    *,
    baseline: str | None = None,
    add_special: bool = False,
    parse_special: bool = True,
) -> Comparison:
    """Compare tokenizers on a text. `baseline` names one of them; the default is the first.

    One that cannot encode the text has the reason in its row's `error`.
    """
    if isinstance(tokenizers, str) or not isinstance(text, str):
        raise TokcoreError("Pass a list of tokenizers or their names, and then one str.")
    loaded = {tokenizer.name: tokenizer for tokenizer in as_tokenizers(tokenizers)}
    if baseline is not None and baseline not in loaded:
        raise TokcoreError(
            f"The baseline {baseline} is not among the tokenizers. Name one of {', '.join(loaded)}."
        )
    attempts = [try_tokenize(t, text, add_special, parse_special) for t in loaded.values()]
    return Comparison(clean(text)[0], attempts, baseline or next(iter(loaded)))


def try_tokenize(
    tokenizer: Tokenizer, text: str, add_special: bool, parse_special: bool
) -> Attempt:
    """Return a tokenizer's tokens for a text or, if it cannot encode that, the reason."""
    try:
        return Attempt(tokenizer, tokenizer.tokenize(text, add_special, parse_special))
    except TokcoreError as error:
        return Attempt(tokenizer, None, str(error))


def _token_ends(tokenization: Tokenization) -> Positions:
    """Return how many of the text's own tokens end at each place."""
    own = tokenization.starts >= 0
    starts, ends = tokenization.starts[own], tokenization.ends[own]
    return np.bincount(2 * ends - (ends > starts), minlength=2 * len(tokenization.text) + 2)
