"""How many tokens a text has, each of many texts, or each file of a folder."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from tokcore.backends.base import Tokenizer
from tokcore.backends.cuts import WHOLE
from tokcore.errors import TokcoreError
from tokcore.loading import TokenizerLike, Tokenizers, as_tokenizers, load_once
from tokcore.operations.fit import fit, room
from tokcore.result import JsonObject, Result
from tokcore.saving import StrPath
from tokcore.table import Row
from tokcore.text import counted
from tokcore.wording import function

if TYPE_CHECKING:
    import pandas as pd

_FEW = 50_000  # characters in all, which the library encodes before they could be put in batches


@overload
def count(tokenizer: TokenizerLike, texts: str, **switches: bool) -> int: ...  # type: ignore[overload-overlap]
@overload
def count(tokenizer: TokenizerLike, texts: pd.Series, **switches: bool) -> pd.Series: ...
@overload
def count(tokenizer: TokenizerLike, texts: Iterable[str | None], **switches: bool) -> list[int]: ...
def count(  # type: ignore[misc]  # the overloads do not spell the switches out again
    tokenizer: TokenizerLike,
    texts: str | Iterable[str | None],
    *,
    add_special: bool = False,
    parse_special: bool = True,
) -> int | list[int] | pd.Series:
    """Return the number of tokens in a text or, for many texts, a list with one number each.

    A pandas Series gives a Series with the same index. A missing value counts as an empty text.
    """
    loaded = load_once(tokenizer)
    added = loaded.adds if add_special else 0
    if isinstance(texts, str):
        return _lengths(loaded, [texts], parse_special)[0] + added
    if not isinstance(texts, Iterable) or isinstance(texts, bytes | dict) or _is_table(texts):
        raise TokcoreError(
            f"This {type(texts).__name__} is not a text or a column of texts. Pass one of those, "
            "or count files by their paths" + function("count_files") + "."
        )
    pandas = sys.modules.get("pandas")
    found = _lengths(loaded, texts, parse_special)
    found = [number + added for number in found] if added else found
    if pandas and isinstance(texts, pandas.Series):
        column: pd.Series = pandas.Series(found, texts.index, "int64", "tokens")
        return column
    return found


def _is_table(given: object) -> bool:
    """Return whether this is a DataFrame or the like, to iterate over which gives no texts."""
    return len(getattr(given, "shape", ())) > 1


def _lengths(tokenizer: Tokenizer, texts: Iterable[Any], parse_special: bool) -> list[int]:
    if isinstance(texts, list) and _is_little(texts):
        return list(map(len, tokenizer.encode_many(texts, parse_special)))
    # These are imported here, because a short text should not wait for NumPy and Arrow.
    from tokcore.counting.lengths import lengths
    from tokcore.reading.whole import WholeStrings

    whole = WholeStrings(texts)
    found: list[int] = lengths(whole, tokenizer, parse_special).tolist()
    return found


def _is_little(texts: list[Any]) -> bool:
    most = WHOLE if len(texts) == 1 else _FEW
    return len(texts) <= most and {*map(type, texts)} <= {str} and sum(map(len, texts)) <= most


@dataclass(frozen=True)
class TokenCounts(Result):
    """A row for each tokenizer and file, the largest file first."""

    tokenizers: Sequence[Tokenizer]
    by_file: dict[str | None, list[int]]  # a count for each tokenizer; a bare text is under None
    add_special: bool = False
    max_tokens: int | None = None
    reading_notes: list[str] = field(default_factory=list)

    columns = ("tokenizer", "file", "tokens")

    def __repr__(self) -> str:
        return f"<TokenCounts of {counted(len(self.by_file), 'file')}: {self.totals}>"

    @property
    def names(self) -> list[str]:
        return [tokenizer.name for tokenizer in self.tokenizers]

    @cached_property
    def totals(self) -> list[int]:
        return [sum(counts) for counts in zip(*self.by_file.values(), strict=True)]

    @property
    def total(self) -> int:
        """The first tokenizer's total."""
        return self.totals[0]

    @property
    def fits(self) -> bool:
        """Whether no total is past `max_tokens`."""
        return not any(map(self._excess, range(len(self.tokenizers))))

    def _excess(self, place: int) -> int:
        if self.max_tokens is None:
            return 0
        limit = self.max_tokens
        most = limit if self.add_special else room(self.tokenizers[place], limit, False)
        return max(self.totals[place] - most, 0)

    @property
    def notes(self) -> list[str]:
        return [*self.reading_notes, *filter(None, map(self._verdict, range(len(self.totals))))]

    def _verdict(self, place: int) -> str | None:
        """Return what is past the maximum or, for several files, whether they fit the window."""
        tokenizer, total = self.tokenizers[place], self.totals[place]
        needs = f"{tokenizer.name} needs {counted(total, 'token')}"
        adds = 0 if self.add_special else tokenizer.adds
        if self.max_tokens is not None and (excess := self._excess(place)):
            besides = f" and adds {adds}" if excess > total - self.max_tokens else ""
            return f"{needs}{besides}: {excess:,} more than the maximum of {self.max_tokens:,}."
        if self.max_tokens is not None or len(self.by_file) == 1:
            return None
        from tokcore.counting.prices import window_of  # here, because it imports NumPy

        if (window := window_of(tokenizer.info)) is None:
            return None
        past = sum(counts[place] + adds > window for counts in self.by_file.values())
        return fit(tokenizer.name, window, total + adds, past, len(self.by_file), "file")

    def largest_first(self, place: int = 0) -> list[str | None]:
        """Return the files in order of their size to the tokenizer at this place."""
        return sorted(self.by_file, key=lambda file: -self.by_file[file][place])

    def rows(self) -> list[Row]:
        return [
            {"tokenizer": name, "file": file, "tokens": self.by_file[file][place]}
            for place, name in enumerate(self.names)
            for file in self.largest_first(place)
        ]

    def to_dict(self) -> JsonObject | list[JsonObject]:
        """Return the total and the files, or a list of these if there are several tokenizers."""
        records = []
        for place, (name, total) in enumerate(zip(self.names, self.totals, strict=True)):
            named = filter(None, self.largest_first(place))
            files = [{"file": file, "tokens": self.by_file[file][place]} for file in named]
            record: JsonObject = {"tokenizer": name, "total": total, "files": files}
            if self.max_tokens is not None:
                record |= {"max": self.max_tokens, "fits": not self._excess(place)}
            records.append(record | ({"notes": self.saved_notes()} if self.notes else {}))
        return records if len(records) > 1 else records[0]


def count_files(
    tokenizers: Tokenizers,
    paths: StrPath | Sequence[StrPath],
    *,
    exclude: str | Sequence[str] = (),
    ignore: bool = True,
    max_tokens: int | None = None,
    encoding: str | None = None,
    skip_malformed: bool = False,
    add_special: bool = False,
    parse_special: bool = True,
) -> TokenCounts:
    """Count each text file of some paths, folders and globs, exactly as it stands.

    A folder is read without what its `.gitignore` files exclude, unless `ignore` is off, and
    without the globs in `exclude`. With `max_tokens`, the result says whether the total `fits`,
    and so a file that cannot be decoded is an error, where it would be skipped with a note.
    """
    from tokcore.counting.lengths import lengths
    from tokcore.reading import Options
    from tokcore.reading.sources import as_paths
    from tokcore.reading.whole import WholeFiles

    options = Options(encoding=encoding, skip_malformed=skip_malformed)
    texts = WholeFiles(as_paths(paths, exclude, ignore), options, strict=max_tokens is not None)
    loaded, columns = as_tokenizers(tokenizers), []
    for tokenizer in loaded:
        found = lengths(texts, tokenizer, parse_special)
        columns.append((found + (tokenizer.adds if add_special else 0)).tolist())
    by_file: dict[str | None, list[int]] = {
        texts.files[place].name: [column[place] for column in columns] for place in texts.read
    }
    notes = [*texts.report.omissions(), *texts.report.other_notes()]
    return TokenCounts(loaded, by_file, add_special, max_tokens, notes)
