"""From paths, folders and globs to the files in them."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.access import TRUSTED, Access
from tokcore.reading.files import File, from_stream, is_hidden
from tokcore.reading.patterns import IgnoreRule, ignore_rules, is_excluded, is_ignored
from tokcore.reading.report import EXCLUDED, IGNORED, ReadingReport
from tokcore.text import clean

Entry = os.DirEntry[str]


@dataclass(frozen=True)
class Paths:
    """Paths, folders and globs exactly as typed, with what the typist may read and wants read."""

    typed: tuple[str, ...]
    access: Access = TRUSTED
    exclude: tuple[str, ...] = ()  # globs
    ignore: bool = True  # whether a folder is read without what its .gitignore files exclude


def find_files(paths: Paths, report: ReadingReport) -> list[File]:
    """Return each file once. Every path, a link's target too, must pass the typist's access."""
    if not all(glob.strip("./") for glob in paths.exclude):
        raise TokcoreError("A glob to exclude is empty. Name a file or folder, or leave it out.")
    finder = _FileFinder(paths, report)
    return [file for typed in dict.fromkeys(paths.typed) for file in finder.find(typed)]


class _FileFinder:
    def __init__(self, paths: Paths, report: ReadingReport) -> None:
        self._paths, self._access, self._report = paths, paths.access, report
        self._seen: set[tuple[int, int]] = set()
        self._root = ""  # of the path that is being followed, as typed: where exclusions start
        self._named_folder = ""  # that path, if it is a folder

    def find(self, typed: str) -> list[File]:
        if not typed:  # as from an unset shell variable; it must not mean this folder
            raise TokcoreError("The path is empty. Name a file, folder or glob.")
        if typed == "-" and self._access.trusted:
            return [from_stream("stdin", sys.stdin.buffer)]
        if typed.startswith("hf://"):
            from tokcore.reading import hub  # imports the HTTP client

            return hub.find(typed, self._access, self._paths.exclude, self._report)
        path = self._access.path(typed)
        try:
            self._named_folder = typed if path.is_dir() else ""
            self._root = self._named_folder or typed.rpartition("/")[0]
            if path.is_dir() or path.is_file():
                return list(self._visit(str(path), typed))
            if self._access.trusted and path.is_fifo():
                with path.open("rb") as pipe:
                    return [from_stream(typed, pipe)]
            parts = PurePath(typed).parts
            fixed = next((n for n, part in enumerate(parts) if set(part) & set("*?[")), None)
            if fixed is not None:
                shown = self._root = str(PurePath(*parts[:fixed]))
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

    def _entries(self, folder: str, shown: str) -> list[tuple[Entry, str]]:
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

    def _allowed(self, entry: Entry, name: str) -> bool:
        try:
            if not self._access.trusted:
                self._access.path(entry.path)
        except LoadError:
            self._skip("link", "leads outside the server's data folders", name)
            return False
        return True

    def _visit(self, path: str, shown: str, rules: Sequence[IgnoreRule] = ()) -> Iterator[File]:
        """Yield a file, or a folder's files. `rules` are those of the folders above it."""
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
        except OSError as error:
            self._skip("file", str(error.strerror).lower(), shown)
            return
        is_folder = stat.S_ISDIR(status.st_mode)
        if status.st_ino and (status.st_dev, status.st_ino) in self._seen:
            self._skip("folder" if is_folder else "file", "already read", shown)
        elif self._paths.exclude and is_excluded(shown, self._root, self._paths.exclude):
            self._leave_out(EXCLUDED, path, shown)
        elif stat.S_ISREG(status.st_mode):
            self._seen.add((status.st_dev, status.st_ino))
            name, opener = clean(shown)[0], partial(_open, path)
            stamp = path, status.st_mtime_ns
            yield File(name, status.st_size, opener, folder=self._named_folder, stamp=stamp)
        elif is_folder:
            self._seen.add((status.st_dev, status.st_ino))
            yield from self._folder(path, shown, rules)
        else:
            self._skip("file", "not a regular file", shown)

    def _folder(self, path: str, shown: str, rules: Sequence[IgnoreRule]) -> Iterator[File]:
        entries = self._entries(path, shown)
        for entry, _ in entries if self._paths.ignore else ():
            if entry.name == ".gitignore" and entry.is_file(follow_symlinks=False):
                rules = [*ignore_rules(entry.path), *rules]
        for entry, name in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_hidden(entry.name):
                self._skip("folder" if is_folder else "file", "hidden", name)
            elif is_ignored(entry.path, is_folder, rules):
                self._leave_out(IGNORED, entry.path, name)
            elif self._allowed(entry, name):
                yield from self._visit(entry.path, name, rules)

    def _leave_out(self, reason: str, path: str, shown: str) -> None:
        sizes = list(_sizes(Path(path)))
        self._report.skip("file", reason, clean(shown)[0], len(sizes), sum(sizes))

    def _skip(self, noun: str, reason: str, name: str) -> None:
        self._report.skip(noun, reason, clean(name)[0])


def _open(path: str) -> IO[bytes]:
    return open(path, "rb")  # noqa: PTH123


def _sizes(place: Path | Entry) -> Iterator[int]:
    """Yield the size of a file, or of each unhidden one in a folder. No link is followed."""
    with suppress(OSError):
        status = place.stat(follow_symlinks=False)
        if not stat.S_ISDIR(status.st_mode):
            yield status.st_size
            return
        for entry in list(os.scandir(place)):
            if not is_hidden(entry.name):
                yield from _sizes(entry)
