"""From paths, folders, globs and uploads to the files in them."""

import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO

from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.access import Access
from tokcore.reading.options import Unit
from tokcore.reading.report import ReadingReport
from tokcore.text import clean

CHUNK = 1 << 20  # bytes that are read at once
_COMPRESSED = ("gz", "zst", "zstd", "bz2", "xz")


@dataclass(frozen=True)
class Upload:
    """A file held in memory. Its name's extension tells its format."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class File:
    """A file of a corpus, wherever it lies. It can be opened any number of times."""

    name: str  # as shown to the user
    size: int
    open: Callable[[], IO[bytes]]
    uploaded: bool = False  # so the limits apply
    zipped: bool = False
    folder: str = ""  # the folder or archive that the user named, unless they named the file
    unit: Unit = "file"  # unless the user chooses another

    @property
    def extension(self) -> str:
        return split_name(self.name)[1]


def split_name(name: str) -> tuple[str, str]:
    """Return the stem and the format: `data/en.JSONL.gz` gives `data/en` and `jsonl`."""
    stem, dot, extension = name.rpartition(".")
    if not dot or "/" in extension or not stem.rpartition("/")[2]:
        return name, ""
    return split_name(stem) if extension.lower() in _COMPRESSED else (stem, extension.lower())


def from_upload(upload: Upload) -> File:
    return File(clean(upload.name)[0], len(upload.data), partial(BytesIO, upload.data), True)


def from_stream(name: str, stream: IO[bytes] | IO[str]) -> File:
    """Copy the stream to a temporary file, since a corpus may be read more than once."""
    folder = tempfile.TemporaryDirectory(prefix="tokcore-")  # goes when the `File` does
    with Path(folder.name, "copy").open("wb") as copy:
        while data := stream.read(CHUNK):
            copy.write(data if isinstance(data, bytes) else data.encode(errors="surrogatepass"))
        return File(clean(name)[0], copy.tell(), lambda: Path(folder.name, "copy").open("rb"))


class FileFinder:
    """Lists each file once. Every path, a link's target too, must pass `access`."""

    def __init__(self, access: Access, report: ReadingReport) -> None:
        self._access, self._report = access, report
        self._seen: set[tuple[int, int]] = set()

    def find(self, typed: str) -> list[File]:
        if not typed:  # as from an unset shell variable; it must not mean this folder
            raise TokcoreError("The path is empty. Name a file, folder or glob.")
        if typed == "-" and self._access.trusted:
            return [from_stream("stdin", sys.stdin.buffer)]
        path = self._access.path(typed)
        try:
            if path.is_dir():
                return [replace(file, folder=typed) for file in self._visit(str(path), typed)]
            if path.is_file():
                return list(self._visit(str(path), typed))
            if self._access.trusted and path.is_fifo():
                with path.open("rb") as pipe:
                    return [from_stream(typed, pipe)]
            parts = PurePath(typed).parts
            fixed = next((n for n, part in enumerate(parts) if set(part) & set("*?[")), None)
            if fixed is not None:
                shown = str(PurePath(*parts[:fixed]))
                matches = list(self._match(str(self._access.path(shown)), shown, parts[fixed:]))
                if matches:
                    return [file for match in matches for file in self._visit(*match)]
        except (OSError, UnicodeEncodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "not a possible name"
            raise TokcoreError(
                f"{typed[:200]!r} cannot be read: {cause}. Check the path."
            ) from None
        raise TokcoreError(f"No file or folder matches {typed[:200]!r}. Check the path.")

    def _match(self, folder: str, shown: str, parts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Yield each match's path and name. `glob` would follow links out of bounds, or round."""
        if not parts or parts == ("**",):
            yield folder, shown
            return
        if parts[0] == "**":
            yield from self._match(folder, shown, parts[1:])
        for entry, name in self._entries(folder, shown):
            if entry.name.startswith(".") and not parts[0].startswith("."):
                continue
            if parts[0] == "**":
                if entry.is_dir(follow_symlinks=False):
                    yield from self._match(entry.path, name, parts)
            elif fnmatchcase(entry.name, parts[0]) and self._allowed(entry, name):
                yield from self._match(entry.path, name, parts[1:])

    def _entries(self, folder: str, shown: str) -> list[tuple[os.DirEntry[str], str]]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (NotADirectoryError, FileNotFoundError):
            return []
        except OSError as error:
            self._skip("folder", str(error.strerror).lower(), shown)
            return []
        above = "" if shown == "." else shown.rstrip("/") + "/"
        return [(entry, above + entry.name) for entry in entries]

    def _allowed(self, entry: os.DirEntry[str], name: str) -> bool:
        try:
            if not self._access.trusted:
                self._access.path(entry.path)
        except LoadError:
            self._skip("link", "leads outside the server's data folders", name)
            return False
        return True

    def _visit(self, path: str, shown: str) -> Iterator[File]:
        place = Path(path)
        try:
            status = place.stat()
        except OSError as error:
            self._skip("file", str(error.strerror).lower(), shown)
            return
        is_folder = stat.S_ISDIR(status.st_mode)
        if status.st_ino and (status.st_dev, status.st_ino) in self._seen:
            self._skip("folder" if is_folder else "file", "already read", shown)
            return
        self._seen.add((status.st_dev, status.st_ino))
        if stat.S_ISREG(status.st_mode):
            yield File(clean(shown)[0], status.st_size, lambda: place.open("rb"))
        elif not is_folder:
            self._skip("file", "not a regular file", shown)
        else:
            for entry, name in self._entries(path, shown):
                if is_hidden(entry.name):
                    noun = "folder" if entry.is_dir(follow_symlinks=False) else "file"
                    self._skip(noun, "hidden", name)
                elif self._allowed(entry, name):
                    yield from self._visit(entry.path, name)

    def _skip(self, noun: str, reason: str, name: str) -> None:
        self._report.skip(noun, reason, clean(name)[0])


def is_hidden(name: str) -> bool:
    """Return whether this is a dot file, or what macOS or Excel leaves beside people's files."""
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")
