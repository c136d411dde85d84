"""From a name to a tokenizer, in two steps.

`locate` decides what a name means and whether the caller may have it. `build` reads the files.
A cache sits between them: it may share what was built, but each visitor must locate for themself.
"""

import os
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count
from operator import call
from typing import Any, Protocol

from tokcore.backends.base import Tokenizer
from tokcore.errors import TokcoreError
from tokcore.loading.access import TRUSTED, Access
from tokcore.loading.build import build
from tokcore.loading.locate import locate
from tokcore.loading.network import in_background
from tokcore.loading.objects import from_object
from tokcore.loading.source import Source
from tokcore.loading.uploads import locate_upload, sort_uploads

__all__ = [
    "TRUSTED",
    "Access",
    "Source",
    "TokenizerLike",
    "Tokenizers",
    "as_tokenizer",
    "as_tokenizers",
    "build",
    "load",
    "load_once",
    "loaders",
    "locate",
    "locate_upload",
    "sort_uploads",
]


class _Encodes(Protocol):
    """What the libraries' own tokenizers have in common."""

    @property
    def encode(self) -> Callable[..., Any]: ...


TokenizerLike = str | os.PathLike[str] | Tokenizer | _Encodes
Tokenizers = TokenizerLike | Iterable[TokenizerLike]


def load(name: TokenizerLike, *, hub_token: str | None = None) -> Tokenizer:
    """Load a tokenizer by its name or path, or copy a library's own object.

    Without `hub_token`, gated and private repos use the saved Hugging Face login.
    """
    return _loader(name, hub_token)()


def as_tokenizer(tokenizer: TokenizerLike) -> Tokenizer:
    """Return what an operation was given as a loaded tokenizer, which it may already be."""
    return load(tokenizer)


def load_once(tokenizer: TokenizerLike) -> Tokenizer:
    """Return it loaded, for a call that is made over and over. The last few names are kept.

    One whose files have changed since is loaded again.
    """
    if not isinstance(tokenizer, str | os.PathLike):
        return tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)
    key = (os.fspath(tokenizer), os.getcwd())  # noqa: PTH109 (a Path costs more than a count)
    loaded, source, stamp = _kept(*key)
    if stamp != source.stamp():
        _kept.cache_clear()
        loaded, *_ = _kept(*key)
    return loaded


@lru_cache(maxsize=4)
def _kept(name: str, _folder: str) -> tuple[Tokenizer, Source, object]:
    source = locate(name, TRUSTED)
    stamp = source.stamp()
    return build(source), source, stamp


def _loader(given: object, hub_token: str | None = None) -> Callable[[], Tokenizer]:
    """Return a call that gives the tokenizer. Locating it, which can be slow, starts now."""
    if isinstance(given, Tokenizer):
        return lambda: given
    if not isinstance(given, str | os.PathLike):
        return lambda: from_object(given)
    source = in_background(lambda: locate(os.fspath(given), Access(True, hub_token)))
    return lambda: build(source.result())


def loaders(tokenizers: Iterable[TokenizerLike]) -> list[Callable[[], Tokenizer]]:
    """Return a call that gives each one. They are all located at once."""
    return list(map(_loader, tokenizers))


def as_tokenizers(tokenizers: Tokenizers) -> list[Tokenizer]:
    """Return one or several, each under a name of its own. One that is repeated counts once."""
    if isinstance(tokenizers, str) or not isinstance(tokenizers, Iterable):
        return [load(tokenizers)]
    given = {each if isinstance(each, str) else id(each): each for each in list(tokenizers)}
    distinct = {each.info.fingerprint: each for each in map(call, loaders(given.values()))}
    if not distinct:
        raise TokcoreError("There is no tokenizer. Name at least one.")
    named: dict[str, Tokenizer] = {}
    for tokenizer in distinct.values():
        # Results go by name, and an object keeps its name when tokens are added to it.
        names = chain([tokenizer.name], (f"{tokenizer.name} ({n})" for n in count(2)))
        name = next(name for name in names if name not in named)
        named[name] = tokenizer if name == tokenizer.name else _renamed(tokenizer, name)
    return list(named.values())


def _renamed(tokenizer: Tokenizer, name: str) -> Tokenizer:
    other = copy(tokenizer)
    other.info = replace(tokenizer.info, name=name)
    return other
