"""Which row of a CSV file or a workbook is its header, if any is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tokcore.reading.columns import TableQuestionError, listed, named_columns, names_text
from tokcore.reading.contents import FileReading
from tokcore.reading.options import Options
from tokcore.wording import option

Cells = Sequence[Sequence[str]]

_TITLE_ROWS = 30  # at most, above a header
_COMMENT = re.compile(r"# \S|sep=.?$|```")
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")  # or a date
_WORD = re.compile(r"\S{1,12}|[!-~]+")
_SENTENCE = re.compile(r"(\S+ ){3}.*[^?]|.*([ \w]{12}[.!]|[。！।])|.{120}", re.DOTALL)


@dataclass(frozen=True)
class TableHeader:
    columns: list[str]  # those with no name have their numbers
    end: int = 0  # how many rows come before the data; 0 if there is no header
    titles: int = 0  # how many of those are neither the header nor empty
    may_be_data: bool = False
    rival: Sequence[str] = ()  # another row that could be the header

    def question(self, name: str) -> TableQuestionError | None:
        """Return the question of which row is the header, if two could be."""
        if not self.rival:
            return None
        return TableQuestionError(
            f"Which row of {name} is its header? One has: {listed(self.columns)}. Another has: "
            f"{listed(self.rival)}. Name the text column as the right one does"
            + option("text_column")
            + "."
        )

    def confirm(self, name: str, reading: FileReading) -> None:
        """Ask if the header may be data, or else report what was decided."""
        if self.may_be_data:
            raise TableQuestionError(
                f"Is the first row of {name} column names"
                + option("header", True)
                + " or data"
                + option("header", False)
                + f"? It has: {listed(self.columns)}.",
                ("header", True),
                ("header", False),
            )
        reading.report.skip("row", "above the header", name, self.titles)
        if not self.end and reading.options.header is None:
            advice = "If it names the columns, say so" + option("header", True) + "."
            reading.report.remark("The first row looks like data and was counted", name, advice)


def find_header(rows: Cells, options: Options) -> TableHeader:
    """Return the header of a table that starts with these rows. An empty one has no columns."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return TableHeader([], len(rows))
    top, rival = _candidates(rows, filled, options)
    named = bool(named_columns(options))
    if rival is not None and named and names_text(rows[rival], options):
        top = rival
    is_header = options.header
    if is_header is None:
        is_named = named and names_text(rows[top], options)
        is_header = is_named or _is_header(rows[top], rows[top + 1 :])
    other = rows[rival] if rival is not None and options.header is None else ()
    if is_header is False:
        width = Counter(len(row) for row in rows if any(row)).most_common(1)[0][0]
        return TableHeader([str(n + 1) for n in range(width)], rival=other)
    names = [cell.strip() or str(n + 1) for n, cell in enumerate(rows[top])]
    return TableHeader(names, top + 1, sum(map(bool, filled[:top])), is_header is None, other)


def _candidates(rows: Cells, filled: list[int], options: Options) -> tuple[int, int | None]:
    """Return the row where the table starts, and another that could be its header instead.

    Shape alone gives the first, so that a cell of data is never a header for its spelling.
    """
    counts = Counter(filter(None, filled))
    usual = max(counts, key=lambda count: (counts[count], count))
    used = [n for n, count in enumerate(filled) if count][:_TITLE_ROWS]
    gap = next((n for n in used[1:] if not filled[n - 1]), 0)  # the row after the first empty one
    start = gap if all(count < usual for count in filled[:gap]) else 0
    indexed = any(row[0] for row in rows if row)  # pandas leaves this first column unnamed
    wide = (
        n
        for n in used
        if n >= start and filled[n] + (indexed and not rows[n][0]) > usual / 2
        if not _COMMENT.match(rows[n][0])
    )
    top = next(wide, used[0])
    if names_text(rows[top], options):
        return top, None
    rivals = [n for n in used if n < top and names_text(rows[n], options)]
    if filled[top] < usual:
        rivals += [n for n in used if n > top and filled[n] >= usual][:1]
    rivals += [gap] if gap > top else []
    return top, next((n for n in rivals if _is_header(rows[n], rows[n + 1 :])), None)


def _is_header(row: Sequence[str], below: Cells) -> bool | None:
    """Return whether this row is a header, or None if its cells do not say. Each has one vote."""
    names = values = 0
    for n, cell in enumerate(cell.strip()[-120:] for cell in row):
        column = [
            text for other in below[:50] if n < len(other) and (text := other[n].strip()[:120])
        ]
        numbers = _share(_NUMBER, column) >= 0.8
        phrases = bool(column) and _share(_WORD, column) <= 0.2
        if _SENTENCE.fullmatch(cell) or (numbers and _NUMBER.fullmatch(cell)):
            values += 1
        elif (
            names_text([cell], Options())
            or (cell and numbers)
            or (phrases and _WORD.fullmatch(cell))
        ):
            names += 1
    if names > values:
        return True
    return False if values and not names else None


def _share(pattern: re.Pattern[str], cells: Sequence[str]) -> float:
    return sum(bool(pattern.fullmatch(cell)) for cell in cells) / max(len(cells), 1)
