"""A located tokenizer: enough to build it, here or in another process."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from tokcore import limits


class Excerpt(NamedTuple):
    """The start of a file, which is all of it that a tokenizer needs."""

    path: Path
    size: int


File = Path | Excerpt | bytes


@dataclass(frozen=True)
class Source:
    name: str  # as typed
    kind: Literal["embedded", "openai", "hub", "path", "upload"]
    origin: str  # the embedded name, encoding, repo id or path
    revision: str
    files: Mapping[str, File] = field(default_factory=dict, repr=False)
    auto: bool = False  # read it as AutoTokenizer does
    pattern: str | None = None  # for a rank file
    notes: tuple[str, ...] = ()
    vouched: bool = False  # embedded, OpenAI's or in the catalogue: not a visitor's choice
    scope: str = ""  # whose upload this is, so that no cache shares it

    @cached_property
    def fingerprint(self) -> str:
        identity = (
            self.name,
            self.kind,
            self.origin,
            self.revision,
            sorted(self.files),
            self.scope,
        )
        return hashlib.sha256(repr((*identity, self.auto, self.pattern)).encode()).hexdigest()

    @property
    def paths(self) -> tuple[Path, ...]:
        places = (file.path if isinstance(file, Excerpt) else file for file in self.files.values())
        return tuple(place.absolute() for place in places if isinstance(place, Path))

    def stamp(self) -> list[tuple[int, int] | None]:
        """Return what changes when a local file is edited, or its model's folder gains one."""
        paths = self.paths if self.kind == "path" else ()
        folders = (path.parent for path in paths if not self.origin.endswith(path.name))
        return list(map(_stamp, [*paths, *dict.fromkeys(folders)]))

    @property
    def size(self) -> int:
        return sum(map(size_of, self.files.values()))

    def read(self) -> dict[str, bytes]:
        return {name: read(file) for name, file in self.files.items()}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size


def read(file: File) -> bytes:
    if isinstance(file, Excerpt):
        with file.path.open("rb") as opened:
            return opened.read(file.size)
    return file if isinstance(file, bytes) else file.read_bytes()


def size_of(file: File) -> int:
    if isinstance(file, Excerpt):
        return file.size
    return len(file) if isinstance(file, bytes) else file.stat().st_size


def content_hash(files: Mapping[str, File]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode(errors="replace") + hashlib.sha256(read(files[name])).digest())
    return f"sha256:{digest.hexdigest()}"


def check_size(sizes: Iterable[int], name: str) -> None:
    limits.TOKENIZER_MB.check(
        sum(sizes) / limits.MB, f"The size of {name}", "Check that these are a tokenizer's files."
    )
