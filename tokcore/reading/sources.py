"""Everything that a caller may pass as a corpus, sorted into files and data in memory."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import length_hint
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

import pyarrow as pa

from tokcore.errors import TokcoreError
from tokcore.reading.columnar import arrow_sheet, frame_sheet
from tokcore.reading.files import File, Upload, from_stream, from_upload
from tokcore.reading.finder import Paths, find_files
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import Sheet
from tokcore.text import clean

if TYPE_CHECKING:
    import pandas as pd

OneFile: TypeAlias = "os.PathLike[str] | Upload | bytes | IO[bytes] | IO[str]"
# A `datasets` Dataset is an iterable of mappings.
InMemory: TypeAlias = "Iterable[str] | pd.DataFrame | pa.Table | Iterable[Mapping[str, Any]]"
CorpusInput: TypeAlias = (
    "str | OneFile | Iterable[OneFile] | InMemory | Mapping[str, str | InMemory] | None"
)
TableOpener: TypeAlias = Callable[[ReadingReport], Sheet]

SAMPLE_REFERENCE = "English"
_SAMPLE = Path(__file__).parents[1] / "data/sample"
_DATASET_CLASSES = ("Dataset", "IterableDataset")


@dataclass
class Sources:
    files: list[File] = field(default_factory=list)
    in_memory: dict[str, list[str | None] | TableOpener] = field(default_factory=dict)  # by group
    rows: int = 0  # of all that is in memory, as far as is known
    paths: list[str] = field(default_factory=list)  # as typed


def sample_groups() -> list[str]:
    """Return those of the sample's groups that are translations of each other."""
    return sorted(path.stem for path in (_SAMPLE / "parallel").glob("*.txt"))


def sort_out(source: CorpusInput | Paths, report: ReadingReport) -> Sources:
    """Return what the source stands for. Files are found, but not yet read."""
    if source is None:
        parallel = [replace(file, unit="line") for file in _sample_files("parallel")]
        return Sources(parallel + _sample_files("other"))
    if isinstance(source, Paths):
        return Sources(find_files(source, report), paths=[clean(t)[0] for t in source.typed])
    if isinstance(source, str):
        try:
            return sort_out(Paths((source,)), report)
        except TokcoreError as error:
            raise TokcoreError(f"{error} To count a string itself, put it in a list.") from None
    if isinstance(source, Mapping):
        return _in_memory(source)
    if _table(source):
        return _in_memory({"text": source})
    single = isinstance(source, bytes | io.IOBase) or not isinstance(source, Iterable)
    items: list[object] = [source] if single else list(cast("Iterable[object]", source))
    if any(isinstance(item, str) for item in items):
        return _in_memory({"text": items})
    named = tuple(os.fspath(item) for item in items if isinstance(item, os.PathLike))
    found = sort_out(Paths(named), report)
    held = [_file(item) for item in items if not isinstance(item, os.PathLike)]
    return Sources(found.files + held, paths=found.paths + [file.name for file in held])


def as_paths(source: object, exclude: str | Sequence[str] = (), ignore: bool = True) -> Paths:
    """Return a path or a list of them, with which of a folder's files are wanted."""
    items: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise TokcoreError(
            "Files are found, excluded and ignored by their paths, and this input has none. "
            "Name a file, folder or glob."
        )
    globs = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    return Paths(tuple(map(os.fspath, items)), exclude=globs, ignore=ignore)


def _sample_files(folder: str) -> list[File]:
    paths = sorted((_SAMPLE / folder).glob("*.txt"))
    return [File(path.name, path.stat().st_size, partial(io.FileIO, path)) for path in paths]


def _file(item: object) -> File:
    if isinstance(item, Upload):
        return from_upload(item)
    if isinstance(item, bytes):
        return from_upload(Upload("text", item))
    if isinstance(item, io.IOBase):
        name = getattr(item, "name", None)
        return from_stream(name if isinstance(name, str) else "text", cast("IO[bytes]", item))
    raise _not_a_corpus(item)


def _in_memory(groups: Mapping[str, object]) -> Sources:
    found = Sources()
    for group, values in groups.items():
        data = found.in_memory[clean(str(group))[0]] = _table(values) or _strings(values)
        found.rows += length_hint(data if isinstance(data, list) else values)
    return found


def _table(source: Any) -> TableOpener | None:
    """Return how to open a table in memory, or None for anything else. It imports no library."""
    pandas, datasets = sys.modules.get("pandas"), sys.modules.get("datasets")
    if pandas and isinstance(source, pandas.DataFrame):
        return partial(frame_sheet, source)
    if isinstance(source, pa.Array | pa.ChunkedArray):
        source = pa.table({"text": source})
    if isinstance(source, pa.Table | pa.RecordBatch):
        return lambda _: arrow_sheet("the table", pa.table(source).to_batches)
    # A project's own module may have this name too.
    if isinstance(source, tuple(getattr(datasets, name, ()) for name in _DATASET_CLASSES)):
        return lambda _: arrow_sheet("the data set", partial(_dataset_batches, source))
    return None


def _dataset_batches(dataset: Any) -> Iterator[pa.RecordBatch]:
    # Its `data` would also hold the rows that `select` or `filter` left out.
    for table in dataset.with_format("arrow").iter(1000):
        yield from table.combine_chunks().to_batches()


def _strings(values: object) -> list[str | None]:
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable):
        raise _not_a_corpus(values)
    texts = list(values)
    if set(map(type, texts)) != {str}:
        if others := [v for v in texts if not (isinstance(v, str) or is_missing(v))]:
            raise _not_a_corpus(others[0])
        texts = [value if isinstance(value, str) else None for value in texts]
    # Counting the names would be a wrong result, and opening the files a leak.
    if texts and all(text and _names_files(text) for text in texts):
        raise TokcoreError(
            "These strings are the names of files, but a list of strings is counted as text. "
            "To count the files, pass them as pathlib.Path objects."
        )
    return texts


def _names_files(text: str) -> bool:
    looks_like_path = len(text) < 1000 and text.strip("./") and ("/" in text or "." in text)
    return bool(looks_like_path) and os.path.exists(text)  # noqa: PTH110 (Path's can raise)


def is_missing(value: object) -> bool:
    import pandas as pd

    return value is None or value is pd.NA or (isinstance(value, float) and pd.isna(value))


def _not_a_corpus(item: object) -> TokcoreError:
    return TokcoreError(
        f"A corpus cannot be read from this {type(item).__name__}. Pass paths, open files, "
        "a list of strings, a DataFrame, an Arrow table or a Dataset, or a dict of those by group."
    )
