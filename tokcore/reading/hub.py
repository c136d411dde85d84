"""A data set on the Hugging Face hub, whose files are read in ranges and never stored."""

import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, Any

from tokcore.errors import TokcoreError
from tokcore.loading import hub
from tokcore.loading.access import Access
from tokcore.loading.hub_client import DATA_SETS, offline
from tokcore.loading.names import hub_name
from tokcore.reading.files import CHUNK, File, is_hidden
from tokcore.reading.patterns import is_excluded, within
from tokcore.reading.report import EXCLUDED, ReadingReport
from tokcore.text import clean

_ADDRESS = re.compile(
    r"hf://datasets/(?P<repo>[^/@:]+/[^/@:]+(?:@(?:refs/(?:convert|pr)/[^/]+|[^/:]+))?)"
    r"(?:/(?P<inner>.*))?"
)
_MOST_AT_ONCE = 16 * CHUNK


def find(typed: str, access: Access, exclude: Sequence[str], report: ReadingReport) -> list[File]:
    """Return the files that `hf://datasets/owner/name[@revision][/path or glob]` stands for.

    A stranger's are limited as uploads are, since anyone can put anything on the hub.
    """
    address = _ADDRESS.fullmatch(typed)
    target = hub_name(address["repo"].replace("%2F", "/")) if address else None
    if not (address and target):
        raise TokcoreError(
            f"{typed[:200]!r} names no data set. Write hf://datasets/owner/name, and then a file, "
            "folder or glob if you want only a part."
        )
    inner, root = (address["inner"] or "").strip("/"), f"hf://datasets/{address['repo']}"
    client, commit, sizes = hub.open_data_set(target._replace(repo=DATA_SETS + target.repo), access)
    files = []
    for path in sorted(sizes):
        name = clean(f"{root}/{path}")[0]
        if path != inner and not within(path.split("/"), inner.split("/") if inner else []):
            continue
        if path != inner and any(map(is_hidden, path.split("/"))):
            report.skip("file", "hidden", name)
        elif is_excluded(name, root, exclude):
            report.skip("file", EXCLUDED, name, size=sizes[path])
        else:
            opener = partial(_open, name, sizes[path], partial(client.part, commit, path))
            folder = "" if path == inner else typed
            files.append(File(name, sizes[path], opener, not access.trusted, folder=folder))
    if not files:
        raise TokcoreError(
            f"No file of {target.repo} matches {inner[:200]!r}. Check the path on its Files tab."
        )
    return files


def _open(name: str, size: int, read: Callable[[int, int], bytes]) -> IO[bytes]:
    return io.BufferedReader(_Ranges(name, size, read))


class _Ranges(io.RawIOBase):
    """A remote file. While it is read in order, each request asks for twice as much."""

    def __init__(self, name: str, size: int, read: Callable[[int, int], bytes]) -> None:
        self._name, self._size, self._read = name, size, read
        self._position = self._start = 0
        self._held = b""  # from `_start` on

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        at = self._position - self._start
        if not 0 <= at < len(self._held) and self._position < self._size:
            ahead = 2 * len(self._held) if at == len(self._held) else 0
            wanted = min(max(ahead, CHUNK), _MOST_AT_ONCE, self._size - self._position)
            data = self._read(self._position, wanted)
            if len(data) != wanted:
                raise offline(self._name.removeprefix("hf://"), "it arrived cut off")
            self._held, self._start, at = data, self._position, 0
        data = self._held[at : at + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
