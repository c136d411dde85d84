"""The tokenizers on offer: the packaged list, and the operator's own."""

import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from tokcore import settings
from tokcore.errors import library_errors
from tokcore.loading import embedded
from tokcore.result import Table
from tokcore.table import Row

_PACKAGED = Path(__file__).parents[1] / "data" / "catalogue.toml"


@dataclass(frozen=True)
class Entry:
    name: str
    family: str = ""
    description: str = ""
    gated: bool = False
    source: str = ""  # what `name` stands for, if it is an alias
    models: tuple[str, ...] = ()  # closed models whose text it counts
    by_operator: bool = False


@dataclass(frozen=True)
class Catalogue(Table):
    entries: dict[str, Entry]

    columns = ("name", "family", "description", "embedded", "gated")

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries.values())

    @property
    def models(self) -> dict[str, Entry]:
        """Each closed model's name, with the entry that counts its text."""
        return {model: entry for entry in self for model in entry.models}

    def rows(self) -> list[Row]:
        # Not `source`, which may be a path on the server.
        full = ({**asdict(entry), "embedded": entry.name in embedded.PACKAGES} for entry in self)
        return [{column: row[column] for column in self.columns} for row in full]


def catalogue() -> Catalogue:
    """The operator's entries come first, and replace packaged ones of the same name."""
    entries: dict[str, Entry] = {}
    for path in [*settings.catalogue_files(), _PACKAGED]:
        advice = f"Fix the file, or change {settings.CATALOGUE}."
        with library_errors(f"The catalogue {path.name} cannot be read", advice):
            for entry in _read(path, path.stat().st_mtime_ns):
                entries.setdefault(entry.name, entry)
    return Catalogue(entries)


def default_tokenizers() -> list[str]:
    """The operator's choice, or else the embedded tokenizers, which need no network."""
    return settings.default_tokenizers() or embedded.installed()


@lru_cache(maxsize=16)
def _read(path: Path, _modified: int) -> list[Entry]:
    types = {
        "name": str,
        "family": str,
        "description": str,
        "gated": bool,
        "source": str,
        "models": list,
    }
    tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if unknown := tables.keys() - {"tokenizer"}:
        raise ValueError(f"it has {min(unknown)!r} where [[tokenizer]] tables belong")
    entries = []
    for number, table in enumerate(tables.get("tokenizer", []), 1):
        if not isinstance(table, dict) or not table.get("name"):
            raise ValueError(f"entry {number} needs the heading [[tokenizer]] and a name")
        for key, value in table.items():
            if key not in types:
                raise ValueError(f"entry {number} has {key!r}; the fields are {', '.join(types)}")
            if not isinstance(value, types[key]):
                raise ValueError(f"in entry {number}, {key} must be a {types[key].__name__}")
        if table.get("source", "").startswith("."):
            table["source"] = str(path.absolute().parent / table["source"])
        table["models"] = tuple(map(str, table.get("models", ())))
        entries.append(Entry(**table, by_operator=path != _PACKAGED))
    return entries
