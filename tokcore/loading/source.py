"""A located tokenizer: enough to build it, here or in another process."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from tokcore import limits


@dataclass(frozen=True)
class Source:
    name: str  # as typed
    kind: Literal["embedded", "openai", "hub", "path", "upload"]
    origin: str  # the embedded name, encoding, repo id or path
    revision: str
    files: Mapping[str, Path | bytes] = field(default_factory=dict, repr=False)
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
        return tuple(file.absolute() for file in self.files.values() if isinstance(file, Path))

    def read(self) -> dict[str, bytes]:
        return {name: read(file) for name, file in self.files.items()}


def read(file: Path | bytes) -> bytes:
    return file if isinstance(file, bytes) else file.read_bytes()


def content_hash(files: Mapping[str, Path | bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(name.encode(errors="replace") + hashlib.sha256(read(files[name])).digest())
    return f"sha256:{digest.hexdigest()}"


def check_size(sizes: Iterable[int], name: str) -> None:
    limits.TOKENIZER_MB.check(
        sum(sizes) / limits.MB, f"The size of {name}", "Check that these are a tokenizer's files."
    )
