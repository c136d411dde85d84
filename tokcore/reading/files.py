"""A file of a corpus, whether it is on a disk, uploaded or piped in."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

from tokcore.reading.options import Unit
from tokcore.text import clean

CHUNK = 1 << 20  # bytes that are read at once
COMPRESSED = ("gz", "zst", "zstd", "bz2", "xz")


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
    stamp: tuple[str, int] | None = None  # on a disk: its path, and when it was last changed

    def has_changed(self) -> bool:
        """Return whether the file on the disk is no longer as it was found."""
        try:
            return bool(self.stamp and Path(self.stamp[0]).stat().st_mtime_ns != self.stamp[1])
        except OSError:
            return True

    @property
    def extension(self) -> str:
        return split_name(self.name)[1]


def split_name(name: str) -> tuple[str, str]:
    """Return the stem and the format: `data/en.JSONL.gz` gives `data/en` and `jsonl`."""
    stem, dot, extension = name.rpartition(".")
    if not dot or "/" in extension or not stem.rpartition("/")[2]:
        return name, ""
    return split_name(stem) if extension.lower() in COMPRESSED else (stem, extension.lower())


def from_upload(upload: Upload) -> File:
    return File(clean(upload.name)[0], len(upload.data), partial(BytesIO, upload.data), True)


def from_stream(name: str, stream: IO[bytes] | IO[str]) -> File:
    """Copy the stream to a temporary file, since a corpus may be read more than once."""
    folder = tempfile.TemporaryDirectory(prefix="tokcore-")  # goes when the `File` does
    with Path(folder.name, "copy").open("wb") as copy:
        while data := stream.read(CHUNK):
            copy.write(data if isinstance(data, bytes) else data.encode(errors="surrogatepass"))
        return File(clean(name)[0], copy.tell(), lambda: Path(folder.name, "copy").open("rb"))


def is_hidden(name: str) -> bool:
    """Return whether this is a dot file, or what macOS or Excel leaves beside people's files."""
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")
