"""The one way to save output: whole or not at all, and never over an input.

Make the `OutputFile` or `OutputFolder` before the work, since that checks the place. Write to it
before printing anything, since a reader such as `head` can end the process at any print.
"""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

from tokcore.errors import TokcoreError

StrPath = str | os.PathLike[str]


class OutputFile:
    """A file to save. `inputs` are the files and folders that the work reads.

    A link is written through, and a file that is replaced keeps its permissions. A `private`
    file is for its owner alone.
    """

    def __init__(
        self, path: StrPath, inputs: Iterable[StrPath] = (), private: bool = False
    ) -> None:
        self.path, self._private = Path(path), private
        with _save_errors(self.path):
            if self.path.is_dir():
                raise OSError(errno.EISDIR, "It is a folder")
            _check(self.path, inputs)

    def write(self, data: bytes) -> None:
        with self.open() as file:
            file.write(data)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a stream for any amount of data, which takes the file's place as the block ends.

        If the block raises, the old file stays and nothing new is left behind.
        """
        with _save_errors(self.path):
            if self.path.exists() and not self.path.is_file():  # a pipe, or such as /dev/null
                with self.path.open("wb") as stream:
                    yield stream
            else:
                with _draft(self.path, self._private) as draft, _durable(draft) as stream:
                    yield stream


class OutputFolder:
    """A folder to save a set of files in. It may exist, but may not be one of `inputs`."""

    def __init__(self, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
        if not path:  # as from an unset shell variable; it must not mean this folder
            raise TokcoreError("The path to save to is empty. Name a folder.")
        self.path, self._inputs = Path(path), list(inputs)
        with _save_errors(self.path):
            if self.path.is_file():
                raise OSError(errno.ENOTDIR, "It is a file, not a folder")
            _check(self.path, self._inputs)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Save these contents under their names. None appears until all have been written."""
        with _save_errors(self.path), ExitStack() as drafts:
            for name, data in files.items():
                output = OutputFile(self.path / name, self._inputs)
                with _durable(drafts.enter_context(_draft(output.path))) as stream:
                    stream.write(data)


def _check(path: Path, inputs: Iterable[StrPath]) -> None:
    """Refuse an input, a file inside an input folder, and a place that cannot be written."""
    real = Path(os.path.realpath(path))
    if real.is_file() or real.is_dir():
        places = {_identity(place) for place in (real, *(real.parents if real.is_file() else ()))}
        for given in inputs:
            if _identity(Path(given)) in places:
                raise TokcoreError(
                    f"Saving to {path} would overwrite the input {os.fspath(given)}"
                    f"{', or a part of it' if os.path.isdir(given) else ''}. Choose another name."
                )
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if nearest != path and not nearest.is_dir():
        raise OSError(errno.ENOTDIR, f"{nearest} is not a folder")
    # A file is replaced by a new one, which takes the right to write in its folder too.
    for place in (nearest, real.parent) if real.is_file() else (nearest,):
        if not os.access(place, os.W_OK):
            raise OSError(errno.EACCES, f"{place} is read-only")


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what all links to a file have in common, or None if there is no such file."""
    try:
        status = path.expanduser().stat()
    except NotADirectoryError:  # a member of an archive
        return _identity(path.parent)
    except (OSError, RuntimeError, ValueError):
        return None
    return status.st_dev, status.st_ino


@contextmanager
def _draft(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a hidden file beside `path`, and rename it to `path` unless the block raises."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".draft-{secrets.token_hex(8)}")
    new_folders = list(takewhile(lambda folder: not folder.exists(), target.parents))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        if target.exists() and not private:
            draft.chmod(target.stat().st_mode & 0o777)
        yield draft
        draft.replace(target)
    except BaseException:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            for folder in new_folders:
                folder.rmdir()
        raise


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    """Yield a stream whose data is on the disk as the block ends, even if the block closed it."""
    with path.open("wb") as stream:
        yield stream
    with path.open("ab") as stream:
        os.fsync(stream.fileno())


@contextmanager
def _save_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Free some space." if error.errno == errno.ENOSPC else "Choose another place."
        raise TokcoreError(f"{path} cannot be saved: {error.strerror or error}. {advice}") from None
