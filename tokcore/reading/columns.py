"""Which columns of a table hold the text."""

import unicodedata
from collections.abc import Iterable, Sequence

from tokcore import row_keys
from tokcore.reading.options import WHOLE_ROW, Options, QuestionError
from tokcore.reading.rows import Sheet
from tokcore.wording import option

_TEXT_NAMES = frozenset(
    {"text", "texts", "content", "body", "sentence", "document", "paragraph", "passage"}
    | {"article", "message", "review", "comment", "tweet", "utterance", "code"}
)
_SENTENCE = 12  # letters, at least


class TableQuestionError(QuestionError):
    """A table is sound, but the user has to say which part of it to read."""


def plain_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def named_columns(options: Options) -> set[str]:
    """Return the names that the options look for: the user's, or the keys of a whole example."""
    if options.conversation_column == WHOLE_ROW:
        return set(row_keys.SHAPES)
    return {plain_name(name) for name in options.columns if not name.isdecimal()}


def names_text(names: Iterable[str], options: Options) -> bool:
    """Return whether one of these is the text column's name or, if none was given, a usual one."""
    wanted = named_columns(options)
    return not (wanted or _TEXT_NAMES).isdisjoint(map(plain_name, names))


def find_column(sheet: Sheet, name: str) -> int:
    """Return the index of the column with this name, in any letter case, or this number from 1."""
    for spell in (str, plain_name):
        found = [n for n, column in enumerate(sheet.columns) if spell(column) == spell(name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise TableQuestionError(
                f"{sheet.name} has {len(found)} columns called {name!r}. Name the one to use by "
                f"its number: {' or '.join(str(n + 1) for n in found)}."
            )
    if name.isdecimal() and len(name) < 9 and 0 < int(name) <= len(sheet.columns):
        return int(name) - 1
    raise TableQuestionError(
        f"{sheet.name} has no column {name!r}. Choose among: {listed(sheet.columns)}."
    )


def obvious_text(sheet: Sheet) -> int | None:
    """Return the one column with a text column's name or, failing that, the only one with prose."""
    if sheet.question:
        return None
    flat = [n for n in range(len(sheet.columns)) if n not in sheet.nested]
    names = {n: plain_name(sheet.columns[n]) for n in flat}
    if exact := [n for n in flat if names[n] == "text"]:
        return exact[0] if len(exact) == 1 else None
    cells = {n: [row[n] for row in sheet.sample if row[n].strip()] for n in flat}
    used = [n for n in flat if cells[n]] or flat
    if len(used) == 1 and not sheet.nested:
        return used[0]
    length = {n: _mean_letters(cells[n]) for n in used}
    longest = max(used, key=length.__getitem__, default=None)
    prose = [n for n in used if are_phrases(cells[n])]
    # A usual name is not enough: `code` may be a language's, beside a column of sentences.
    if longest is not None and names[longest] in _TEXT_NAMES:
        rivals = [n for n in prose if n != longest and length[n] >= length[longest] / 4]
        return None if rivals else longest
    if prose == [longest] and length[prose[0]] >= _SENTENCE and not sheet.nested:
        return longest
    return None


def _mean_letters(cells: Sequence[str]) -> float:
    return sum(sum(map(str.isalpha, cell[:500])) for cell in cells) / max(len(cells), 1)


def are_phrases(cells: Sequence[str]) -> bool:
    phrases = (" " in cell.strip() or not cell.isascii() for cell in cells)
    return 2 * sum(phrases) > len(cells) and _mean_letters(cells) > 1  # a date and time is none


def text_columns(sheet: Sheet, options: Options) -> list[int]:
    """Return the columns that the user named, or else the obvious one. Ask if there is none."""
    if not options.columns:
        if (obvious := obvious_text(sheet)) is not None:
            return [obvious]
        chats = ", or a column of conversations" + option("conversation_column")
        raise sheet.question or TableQuestionError(
            f"Which column of {sheet.name} holds the text? It has: {listed(sheet.columns)}. "
            "Name one or more" + option("text_column") + (chats if sheet.nested else "") + "."
        )
    chosen = list(dict.fromkeys(find_column(sheet, name) for name in options.columns))
    if nested := sheet.nested.intersection(chosen):
        raise TableQuestionError(
            f"Column {sheet.columns[min(nested)]!r} of {sheet.name} holds lists or objects, "
            "not text. Choose another or, if these are conversations, say so"
            + option("conversation_column")
            + "."
        )
    return chosen


def listed(names: Sequence[str]) -> str:
    shown = [name[:60] for name in names[:40]]
    return ", ".join([*shown, "…"] if len(names) > len(shown) else shown)
