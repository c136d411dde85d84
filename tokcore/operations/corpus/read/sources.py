"""Everything that a caller may pass as a corpus, sorted into files, strings and frames."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

from tokcore.errors import TokcoreError
from tokcore.loading.access import TRUSTED, Access
from tokcore.operations.corpus.read.files import File, Finder, Upload, from_stream, from_upload
from tokcore.operations.corpus.read.report import Report
from tokcore.text import clean

if TYPE_CHECKING:
    import pandas as pd

OneFile: TypeAlias = "os.PathLike[str] | Upload | bytes | IO[bytes] | IO[str]"
Input: TypeAlias = (
    "str | OneFile | Iterable[OneFile] | Iterable[str] | Mapping[str, str | Iterable[str]]"
    " | pd.DataFrame | None"
)

SAMPLE_REFERENCE = "English"
_SAMPLE = Path(__file__).parents[3] / "data/sample"


@dataclass(frozen=True)
class Paths:
    """Paths, folders and globs exactly as typed, with what the typist may read."""

    typed: tuple[str, ...]
    access: Access = TRUSTED


@dataclass
class Sources:
    files: list[File] = field(default_factory=list)
    strings: dict[str, list[str | None]] = field(default_factory=dict)  # by group
    frame: pd.DataFrame | None = None
    paths: list[str] = field(default_factory=list)  # as typed


def sample_groups() -> list[str]:
    """Those of the sample's groups that are translations of each other."""
    return sorted(path.stem for path in (_SAMPLE / "parallel").glob("*.txt"))


def sort_out(source: Input | Paths, report: Report) -> Sources:
    if source is None:
        parallel = [replace(file, unit="line") for file in _sample_files("parallel")]
        return Sources(parallel + _sample_files("other"))
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return Sources(frame=source)
    if isinstance(source, Paths):
        finder = Finder(source.access, report)
        files = [file for typed in source.typed for file in finder.find(typed)]
        return Sources(files, paths=[clean(typed)[0] for typed in source.typed])
    if isinstance(source, str):
        try:
            return sort_out(Paths((source,)), report)
        except TokcoreError as error:
            raise TokcoreError(f"{error} To count a string itself, put it in a list.") from None
    if isinstance(source, Mapping):
        return Sources(strings={clean(str(k))[0]: _strings(v) for k, v in source.items()})
    single = isinstance(source, bytes | io.IOBase) or not isinstance(source, Iterable)
    items: list[object] = [source] if single else list(cast("Iterable[object]", source))
    if any(isinstance(item, str) for item in items):
        return Sources(strings={"text": _strings(items)})
    finder, found = Finder(TRUSTED, report), Sources()
    for item in items:
        if isinstance(item, os.PathLike):
            found.files += finder.find(os.fspath(item))
            found.paths.append(clean(os.fspath(item))[0])
        else:
            found.files.append(_file(item))
            found.paths.append(found.files[-1].name)
    return found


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


def _strings(values: object) -> list[str | None]:
    if isinstance(values, str):
        return [values]
    if not isinstance(values, Iterable):
        raise _not_a_corpus(values)
    texts = [value if isinstance(value, str) else _missing(value) for value in values]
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


def _missing(value: object) -> str | None:
    import pandas as pd

    if value is None or value is pd.NA or (isinstance(value, float) and pd.isna(value)):
        return None
    raise _not_a_corpus(value)


def _not_a_corpus(item: object) -> TokcoreError:
    return TokcoreError(
        f"A corpus cannot be read from this {type(item).__name__}. Pass paths, open files, "
        "a list of strings, a dict of such lists, or a DataFrame."
    )
