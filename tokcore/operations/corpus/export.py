"""Tables for people: in a terminal, in Markdown and in LaTeX."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import tokcore
from tokcore.counting.results import Progress
from tokcore.errors import TokcoreError
from tokcore.table import Cell, Row
from tokcore.text import counted, percent, visible

if TYPE_CHECKING:
    from tokcore.operations.corpus.result import Stats

Grid = list[list[str]]  # the first row holds the headings

TITLES = {
    "rank": "Rank",
    "documents": "Documents",
    "tokens": "Tokens",
    "characters": "Characters",
    "bytes": "Bytes",
    "words": "Words",
    "tokens_per_character": "Tokens per character",
    "characters_per_token": "Characters per token",
    "bytes_per_token": "Bytes per token",
    "fertility": "Fertility",
    "lost_characters": "Lost characters",
    "lost_share": "Text lost",
    "byte_token_share": "Byte tokens",
    "premium": "Premium",
    "gini": "Gini",
    "renyi_efficiency": "Rényi efficiency",
    "utilisation": "Utilisation",
    "length_p50": "Median length",
    "length_p90": "90th percentile",
    "length_p99": "99th percentile",
    "length_max": "Longest",
    "fit_share": "Fits the window",
    "cost": "Cost",
}
SHARES = ("lost_share", "byte_token_share", "utilisation", "fit_share", "share")
_MAIN = ("tokens", "tokens_per_character", "fertility", "lost_share", "gini", "fit_share", "cost")
_UNRANKED = "* Unranked, for losing over 1% of the group's characters; the share is in brackets."

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be taken for options of the `\\` before it.
    "[": "{[}",
    "*": "{*}",
}


def known(metric: str) -> str:
    if metric not in TITLES:
        raise TokcoreError(f"There is no metric {metric!r}. Choose among: {', '.join(TITLES)}.")
    return metric


def figure(metric: str, value: Cell) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if metric in SHARES:
        # A share that fits is never rounded up to all.
        return ">99.9%" if 0.999 < value < 1 else percent(value)
    if metric == "cost":
        return f"{value:,.2f}" if value >= 1 else f"{value:.6f}"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def progress_line(progress: Progress, share: float) -> str:
    again = f" (pass {progress.passes})" * (progress.passes > 1)
    done = f"{counted(progress.documents, 'document')}, {progress.bytes / 1e6:,.1f} MB"
    return f"Counting{again}: {share:.0%}, {done}"


def by_rank(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row["rank"] is None, row["tokens"]))


def totals_grid(stats: Stats) -> Grid:
    shown = [m for m in _MAIN if m == "lost_share" or stats.totals[0][m] is not None]
    if stats.prices and "cost" not in shown:
        shown.append("cost")
    shown = ["rank", *shown]
    return [
        ["Tokenizer", *(TITLES[metric] for metric in shown)],
        *(
            [str(row["tokenizer"]), *(figure(metric, row[metric]) for metric in shown)]
            for row in by_rank(stats.totals)
        ),
    ]


def groups_grid(stats: Stats, metric: str) -> Grid:
    """A column for each tokenizer. A figure never comes without the loss behind it."""
    names = [str(row["tokenizer"]) for row in by_rank(stats.totals)]
    cells = {}
    for row in stats.groups:
        loss = f"* ({figure('lost_share', row['lost_share'])})" if row["rank"] is None else ""
        cells[row["group"], row["tokenizer"]] = figure(metric, row[known(metric)]) + loss
    rows = ([group, *(cells[group, name] for name in names)] for group in stats.group_names)
    return [["Group", *names], *rows]


def by_group(stats: Stats, metric: str) -> bool:
    """Return whether a view by group adds to the totals, which rank by tokens per character."""
    return len(stats.group_names) > 1 or metric != "tokens_per_character"


def tables(stats: Stats, metric: str) -> list[tuple[str, Grid]]:
    """Each with its caption."""
    found = [("Totals.", totals_grid(stats))]
    if by_group(stats, metric):
        footnote = f" {_UNRANKED}" * any(row["rank"] is None for row in stats.groups)
        for shown in dict.fromkeys([known(metric), *["premium"] * (stats.parallel is not None)]):
            over = f" over {stats.parallel}" * (shown == "premium" and stats.parallel is not None)
            found.append((f"{TITLES[shown]}{over}, by group.{footnote}", groups_grid(stats, shown)))
    return found


def _provenance(stats: Stats) -> list[str]:
    return [
        f"{row['tokenizer']}: revision {row['revision']} of {row['origin']}, {row['engine']} engine"
        for row in stats.revisions
    ]


def markdown(stats: Stats, metric: str) -> str:
    def text(value: str) -> str:
        # Also what would make a bare address into a link, or a line's start into a list.
        special = r"[\\`*_\[\]<>|#!&~$@]|:(?=/)|(?<=www)\.|^[-+]\s|(?<=^\d)[.)](?= )"
        return re.sub(special, r"\\\g<0>", visible(value))

    blocks = [text(stats.verdict)]
    for caption, grid in tables(stats, metric):
        lines = [f"| {' | '.join(map(text, row))} |" for row in grid]
        lines.insert(1, "|:--" + "|--:" * (len(grid[0]) - 1) + "|")
        blocks += [text(caption), "\n".join(lines)]
    blocks += [
        "\n".join(f"- {text(line)}" for line in [*stats.notes, *_provenance(stats)]),
        f"Counted by tokcore {tokcore.__version__}:",
        f"    {visible(stats.command)}",
    ]
    return "\n\n".join(blocks) + "\n"


def latex(stats: Stats, metric: str) -> str:
    def text(value: str) -> str:
        return "".join(_LATEX.get(character, character) for character in visible(value))

    record = [f"Counted by tokcore {tokcore.__version__}: {stats.command}", *_provenance(stats)]
    # TeX reads ^^M as a line end, even in a comment on some engines.
    lines = [f"% {visible(line).replace('^^', '^ ^')}" for line in [*record, *stats.notes]]
    lines.append(r"% Needs \usepackage{booktabs,longtable}")
    for number, (caption, grid) in enumerate(tables(stats, metric)):
        head, *body = (" & ".join(map(text, row)) + r" \\" for row in grid)
        columns = "l" + "r" * (len(grid[0]) - 1)
        title = rf"\caption{{{text(caption if number else stats.verdict)}}}"
        if len(body) > 40:  # more than a page holds
            lines += ["", rf"\begin{{longtable}}{{{columns}}}", rf"{title} \\", r"\toprule", head]
            lines += [r"\midrule", r"\endhead", *body, r"\bottomrule", r"\end{longtable}"]
        else:
            lines += ["", r"\begin{table}", r"\centering\small", title]
            lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
            lines += [r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
