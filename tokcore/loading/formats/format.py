"""What a format of tokenizer files declares, and what its builder is given."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config
from tokcore.backends.info import Info
from tokcore.errors import LoadError
from tokcore.loading.source import Source

JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*["}]')


@dataclass(frozen=True)
class Contents:
    """A source's files, read."""

    source: Source
    files: dict[str, bytes]
    data: bytes  # of the vocabulary's first file
    config: Config
    info: Info

    def through_transformers(self) -> Tokenizer:
        from tokcore.backends.huggingface import transformers

        if self.config.needs_code:
            raise LoadError(
                f"transformers would run code from {self.source.origin} to read it, and tokcore "
                "never does. Name its tokenizer.json or .model file instead, without auto:."
            )
        source = self.source
        return transformers.load(self.files, self.config, source.origin, self.info, source.auto)


@dataclass(frozen=True)
class Format:
    """A builder imports its library when it is called, so that others do not wait for it."""

    label: str  # as a message lists it
    preference: int  # of several in one folder, the lowest is read
    layouts: tuple[tuple[str, ...], ...]  # each a set of files that make one up, as globs
    recognises: Callable[[str, bytes], bool]  # from a file's name and content
    build: Callable[[Contents], Tokenizer]
    needs_folder: bool = False  # one of its files is only part of a tokenizer
    self_contained: bool = False  # neither a configuration nor transformers has any say
    best_first: Callable[[Iterable[str]], list[str]] = sorted  # of files that match one glob

    @property
    def endings(self) -> list[str]:
        return [f".{glob.rstrip('*').rpartition('.')[2]}" for one in self.layouts for glob in one]

    def among(self, names: Collection[str]) -> Iterator[list[str]]:
        """Yield each set of these files that makes up a tokenizer."""
        for layout in self.layouts:
            matches = [self.best_first(n for n in names if fnmatchcase(n, glob)) for glob in layout]
            yield from map(list, zip(*matches, strict=False))
