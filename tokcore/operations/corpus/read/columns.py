"""Which row of a table is its header, and which column holds the text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from tokcore.errors import TokcoreError
from tokcore.operations.corpus.read.options import Options
from tokcore.operations.corpus.read.report import FileReading
from tokcore.operations.corpus.read.rows import Sheet

_TEXT_NAMES = frozenset(
    {"text", "texts", "content", "body", "sentence", "document", "paragraph", "passage"}
    | {"article", "message", "review", "comment", "tweet", "utterance", "code"}
)
_SENTENCE = 12  # letters, at least
_TITLE_ROWS = 30  # at most, above a header
_DATA = re.compile(r"^[-+]?\d[\d.,:/ TZ+-]*$|[ \w]{12}[.!]$|[。！।:]$|.{120}", re.DOTALL)
_COMMENT = re.compile(r"# \S|sep=.?$|```")


class ColumnError(TokcoreError):
    """The user has to name a column."""


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def names_text(row: Sequence[str], options: Options) -> bool:
    """Whether one of these cells is what a text column would be called."""
    wanted = {plain_name(name) for name in options.columns if not name.isdecimal()}
    return not (wanted or _TEXT_NAMES).isdisjoint(map(plain_name, row))


def find_header(rows: Sequence[Sequence[str]], options: Options) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data. Unnamed columns get numbers."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    used = [n for n, count in enumerate(filled) if count]
    if not used:
        return [], len(rows)
    top = _header_row(rows, filled, options) if options.header is not False else None
    if top is None:
        width = Counter(len(rows[n]) for n in used).most_common(1)[0][0]
        return [str(number + 1) for number in range(width)], 0
    return [cell.strip() or str(n + 1) for n, cell in enumerate(rows[top])], top + 1


def _header_row(rows: Sequence[Sequence[str]], filled: list[int], options: Options) -> int | None:
    counts = Counter(filter(None, filled))
    usual = max(counts, key=lambda count: (counts[count], count))
    used = [n for n, count in enumerate(filled) if count][:_TITLE_ROWS]
    named = [n for n in used if names_text(rows[n], options) and not _is_data(rows[n])]
    wide = [
        n
        for n in used
        # pandas leaves the first column, its index, unnamed.
        if (filled[n] + (not rows[n][0]) > usual / 2 and not _COMMENT.match(rows[n][0]))
    ]
    first = (wide or used)[0]
    if earlier := [n for n in named if n <= first]:
        return earlier[-1]
    stands_apart = filled[first] < usual or filled[first + 1 : first + 2] == [0]
    if named and (options.columns or stands_apart or _is_data(rows[first])):
        return named[0]
    if options.header or names_text(rows[first], options) or not _is_data(rows[first]):
        return first
    return None


def _is_data(row: Sequence[str]) -> bool:
    return any(_DATA.search(cell.strip()[-200:]) for cell in row)


def report_header(rows: Sequence[Sequence[str]], above: int, reading: FileReading) -> None:
    titles = sum(any(map(str.strip, row)) for row in rows[: max(above - 1, 0)])
    reading.report.skip("row", "above the header", reading.name, titles)
    if reading.options.header is not None:
        return
    if not above:
        reading.report.remark(
            "The first row looks like data and was counted; if it names the columns, say so "
            "(--header)",
            reading.name,
        )
    elif not names_text(rows[above - 1], reading.options):
        reading.report.remark(
            "The first row was read as column names; if it is data, say so (--no-header)",
            reading.name,
        )


def find(sheet: Sheet, name: str, file: str) -> int:
    """A column by its name, in any letter case, or by its number from 1."""
    for spell in (str, plain_name):
        found = [n for n, column in enumerate(sheet.columns) if spell(column) == spell(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise ColumnError(
                f"{file} has {len(found)} columns called {name!r}. Name the one to use by its "
                f"number: {' or '.join(str(n + 1) for n in found)}."
            )
    if name.isdecimal() and len(name) < 9 and 0 < int(name) <= len(sheet.columns):
        return int(name) - 1
    raise ColumnError(f"{file} has no column {name!r}. Choose among: {_listed(sheet)}.")


def obvious_text(sheet: Sheet) -> int | None:
    """The one column with a text column's name or, failing that, the only one with prose."""
    flat = [n for n in range(len(sheet.columns)) if n not in sheet.nested]
    names = {n: plain_name(sheet.columns[n]) for n in flat}
    if exact := [n for n in flat if names[n] == "text"]:
        return exact[0] if len(exact) == 1 else None
    cells = {n: [row[n] for row in sheet.sample if row[n].strip()] for n in flat}
    used = [n for n in flat if cells[n]] or flat
    if len(used) == 1 and not sheet.nested:
        return used[0]
    length = {n: _letters(cells[n]) for n in used}
    longest = max(used, key=length.__getitem__, default=None)
    prose = [n for n in used if _has_phrases(cells[n])]
    # A usual name is not enough: `code` may be a language's, beside a column of sentences.
    if longest is not None and names[longest] in _TEXT_NAMES:
        rivals = [n for n in prose if n != longest and length[n] >= length[longest] / 4]
        return None if rivals else longest
    if prose == [longest] and length[prose[0]] >= _SENTENCE and not sheet.nested:
        return longest
    return None


def _letters(cells: Sequence[str]) -> float:
    """How many a typical cell has."""
    return sum(sum(map(str.isalpha, cell[:500])) for cell in cells) / max(len(cells), 1)


def _has_phrases(cells: Sequence[str]) -> bool:
    phrases = (" " in cell.strip() or not cell.isascii() for cell in cells)
    return 2 * sum(phrases) > len(cells) and _letters(cells) > 1  # a date and time is none


def text_columns(sheet: Sheet, reading: FileReading) -> list[int]:
    options = reading.options
    if not options.columns:
        if (obvious := obvious_text(sheet)) is None:
            chats = ", or a column of conversations (--conversation-column)" * bool(sheet.nested)
            raise ColumnError(
                f"Which column of {reading.name} holds the text? It has: {_listed(sheet)}. "
                f"Name one or more (--text-column){chats}."
            )
        return [obvious]
    chosen = list(dict.fromkeys(find(sheet, name, reading.name) for name in options.columns))
    if not options.conversation_column and (nested := sheet.nested.intersection(chosen)):
        raise ColumnError(
            f"Column {sheet.columns[min(nested)]!r} of {reading.name} holds lists or objects, "
            "not text. Choose another or, if these are conversations, say so "
            "(--conversation-column)."
        )
    return chosen


def _listed(sheet: Sheet) -> str:
    return ", ".join(name[:60] for name in sheet.columns[:40]) + ", …" * (len(sheet.columns) > 40)
