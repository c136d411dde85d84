"""A report for people to read: a verdict and its tables, as Markdown or as LaTeX."""

import re
from dataclasses import dataclass

from tokcore.text import visible
from tokcore.version import VERSION

Grid = list[list[str]]  # the first row holds the headings

_ROWS_ON_A_PAGE = 40
# Also what would make a bare address into a link, or a line's start into a list.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#!&~$@]|:(?=/)|(?<=www)\.|^[-+]\s|(?<=^\d)[.)](?= )")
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


@dataclass(frozen=True)
class WrittenReport:
    """The parts of a report. All are plain text, and stay so in either format."""

    verdict: str
    tables: list[tuple[str, Grid]]  # each with its caption
    notes: list[str]
    provenance: list[str]  # a line for each tokenizer
    command: str

    def markdown(self) -> str:
        blocks = [_in_markdown(self.verdict)]
        for caption, grid in self.tables:
            lines = [f"| {' | '.join(map(_in_markdown, row))} |" for row in grid]
            lines.insert(1, "|:--" + "|--:" * (len(grid[0]) - 1) + "|")
            blocks += [_in_markdown(caption), "\n".join(lines)]
        blocks += [
            "\n".join(f"- {_in_markdown(line)}" for line in [*self.notes, *self.provenance]),
            f"Counted by tokcore {VERSION}:",
            f"    {visible(self.command)}",
        ]
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        """Return the tables. The verdict is the first one's caption, and the rest is comments."""
        record = [f"Counted by tokcore {VERSION}: {self.command}", *self.provenance, *self.notes]
        # TeX reads ^^M as a line end, even in a comment on some engines.
        lines = [f"% {visible(line).replace('^^', '^ ^')}" for line in record]
        lines.append(r"% Needs \usepackage{booktabs,longtable}")
        for number, (caption, grid) in enumerate(self.tables):
            lines += ["", *_latex_table(caption if number else self.verdict, grid)]
        return "\n".join(lines) + "\n"


def _latex_table(caption: str, grid: Grid) -> list[str]:
    head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in grid)
    columns = "l" + "r" * (len(grid[0]) - 1)
    title = rf"\caption{{{_in_latex(caption)}}}"
    if len(body) > _ROWS_ON_A_PAGE:
        return [
            *(rf"\begin{{longtable}}{{{columns}}}", rf"{title} \\", r"\toprule", head),
            *(r"\midrule", r"\endhead", *body, r"\bottomrule", r"\end{longtable}"),
        ]
    return [
        *(r"\begin{table}", r"\centering\small", title),
        *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body),
        *(r"\bottomrule", r"\end{tabular}", r"\end{table}"),
    ]


def _in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", visible(text))


def _in_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in visible(text))
