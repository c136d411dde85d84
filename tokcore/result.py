"""What every public result offers: `to_dict()`, `to_dataframe()` and `notes`.

A result that is only its rows is a `Table`, with `columns` and `rows()`. One that has more to say
is a `Result`, which also has its own `to_dict()` and `notes`.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tokcore.table import Row, dataframe, to_csv
from tokcore.wording import without_pointers

if TYPE_CHECKING:
    import pandas as pd

JsonObject = dict[str, Any]


class Result(ABC):
    """What a public function returns, and what its command prints."""

    if TYPE_CHECKING:  # real properties would keep a dataclass from having these as fields

        @property
        def columns(self) -> Sequence[str]:
            """The keys of the rows, in order."""

        @property
        def notes(self) -> list[str]:
            """What the user should know about this result, in sentences."""

    @abstractmethod
    def rows(self) -> Sequence[Row]:
        """Return the result's main table."""

    @abstractmethod
    def to_dict(self) -> JsonObject | list[JsonObject]:
        """Return exactly what the command prints with `--format json`, in JSON's types."""

    def to_dataframe(self) -> pd.DataFrame:
        return dataframe(self.columns, self.rows())

    def to_csv(self) -> str:
        return to_csv(self.columns, self.rows())

    def to_json(self) -> str:
        return as_json(self.to_dict())

    def saved_notes(self) -> list[str]:
        """Return the notes for JSON or a report, where they are the same from every front."""
        return list(map(without_pointers, self.notes))

    def _repr_html_(self) -> str:
        return self.to_dataframe().to_html(index=False, max_rows=60, na_rep="")


class Table(Result):
    """A result that is only its rows, so its JSON is a list of them."""

    @property
    def notes(self) -> list[str]:
        return []

    def to_dict(self) -> list[JsonObject]:
        return list(map(dict, self.rows()))


@dataclass(frozen=True)
class PlainTable(Table):
    """Rows that need no class of their own."""

    columns: Sequence[str]
    entries: Sequence[Row]

    def rows(self) -> Sequence[Row]:
        return self.entries


def as_json(value: object) -> str:
    """Return a value as one line of JSON."""
    import orjson  # here, so that a command that prints no JSON starts without it

    try:
        return orjson.dumps(value).decode()  # ten times as quick, on a long text's tokens
    except TypeError:  # a command's arguments can hold lone surrogates and vast numbers
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
