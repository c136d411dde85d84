"""The sentences of a verdict, from the rows that they are claims about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from tokcore.operations.fit import fit
from tokcore.table import MONEY
from tokcore.text import counted, listed, percent

Figures = Mapping[str, Any]  # a row, with `tokenizer` and some of the metrics

_GROUPS_NAMED = 5


def winners(ranked: Sequence[Figures]) -> list[str]:
    """Return who costs least and who needs the fewest tokens, from the ranked tokenizers' totals.

    Where prices compete, nobody is called best and equal counts are no tie.
    """
    if not ranked:
        return ["No tokenizer is ranked."]
    best, margins = _leaders(ranked, "tokens", "fewer")
    tokens, names, one = counted(best[0]["tokens"], "token"), _names(best), len(best) == 1
    if len(ranked) == 1:
        return [f"{names} needs {tokens}.", *cheapest(ranked)]
    if sum(row["cost"] is not None for row in ranked) > 1:
        return [*cheapest(ranked), f"{names} {'needs' if one else 'each need'} {tokens}{margins}."]
    return [f"{names} {'is best' if one else 'tie'}, with {tokens}{margins}.", *cheapest(ranked)]


def cheapest(rows: Sequence[Figures]) -> list[str]:
    """Return a sentence on who costs least, if any has a `cost`. `monthly_cost` may be None."""
    priced = [row for row in rows if row["cost"] is not None]
    if not priced:
        return []
    best, margins = _leaders(priced, "cost", "less")
    amount = MONEY.write(best[0]["cost"])
    if (monthly := best[0]["monthly_cost"]) is not None:
        amount = f"{MONEY.write(monthly)} a month"
    if len(priced) == 1:
        return [f"{_names(best)} costs {amount}."]
    scope = "Of those with a price, " if len(priced) < len(rows) else ""
    verb = "is" if len(best) == 1 else "are"
    return [f"{scope}{_names(best)} {verb} cheapest, at {amount}{margins}."]


def _leaders(rows: Sequence[Figures], figure: str, less: str) -> tuple[list[Figures], str]:
    """Return the rows with the least of a figure, and their margin over the next and the last."""
    ordered = sorted(rows, key=lambda row: row[figure])
    least = ordered[0][figure]
    best = [row for row in ordered if row[figure] == least]
    rest = ordered[len(best) :]
    margins = [
        f"{percent(1 - least / other[figure])} {less} than {other['tokenizer']}"
        for other in (rest if len(rest) < 3 else [rest[0], rest[-1]])
    ]
    return best, f": {' and '.join(margins)}" if margins else ""


def _names(rows: Sequence[Figures]) -> str:
    return listed([row["tokenizer"] for row in rows])


def other_winners(totals: Sequence[Figures], groups: Sequence[Figures]) -> list[str]:
    """Return a sentence for each tokenizer that is first in groups where the winner is not."""
    best = {row["tokenizer"] for row in totals if row["rank"] == 1}
    first, won = defaultdict(list), defaultdict(list)
    for row in groups:
        if row["rank"] == 1:
            first[row["group"]].append(row["tokenizer"])
    for group, names in first.items():
        if best.isdisjoint(names):
            won[tuple(names)].append(group)
    return [
        f"{listed(names)} {'does' if len(names) == 1 else 'do'} better on "
        f"{listed(theirs, _GROUPS_NAMED)}."
        for names, theirs in sorted(won.items(), key=lambda entry: -len(entry[1]))
    ]


def fits(row: Figures) -> str:
    """Return whether the documents fit a tokenizer's window, both singly and together."""
    window, documents = row["context_window"], row["documents"]
    together, past = round(row["window_share"] * window), round((1 - row["fit_share"]) * documents)
    return fit(row["tokenizer"], window, together, past, documents, "document")
