"""How many tokens a text has, or each of several files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokcore.backends.base import Tokenizer
from tokcore.result import JsonObject, Result
from tokcore.table import Row

# From here on, counting in pieces repays its start-up; one call needs 180 times the text's size.
_LARGE = 1_000_000


@dataclass(frozen=True)
class TokenCounts(Result):
    """A row for each tokenizer and file, the largest file first."""

    names: list[str]
    by_file: dict[str | None, list[int]]  # a count for each name; a bare text stands under None

    columns = ("tokenizer", "file", "tokens")

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def totals(self) -> list[int]:
        return [sum(counts) for counts in zip(*self.by_file.values(), strict=True)]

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
            records.append({"tokenizer": name, "total": total, "files": files})
        return records if len(records) > 1 else records[0]


def count_texts(
    tokenizers: Sequence[Tokenizer],
    texts: Iterable[tuple[str | None, str]],
    add_special: bool = False,
    parse_special: bool = True,
) -> TokenCounts:
    """Count each text, which comes after its file's name. Only one is held at a time."""
    switches = {"add_special": add_special, "parse_special": parse_special}

    def counts(text: str) -> list[int]:
        if len(text) < _LARGE:
            return [len(tokenizer.encode(text, **switches)) for tokenizer in tokenizers]
        from tokcore.counting.count import count_text

        return count_text(text, tokenizers, **switches)

    names = [tokenizer.name for tokenizer in tokenizers]
    return TokenCounts(names, {file: counts(text) for file, text in texts})
