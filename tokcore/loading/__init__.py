"""From a name to a tokenizer, in two steps.

`locate` decides what a name means and whether the caller may have it. `build` reads the files.
A cache sits between them: it may share what was built, but each visitor must locate for themself.
"""

import os
from collections.abc import Callable, Iterable
from operator import call

from tokcore.backends.base import Tokenizer
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.access import TRUSTED, Access
from tokcore.loading.build import build
from tokcore.loading.locate import locate, locate_upload
from tokcore.loading.network import in_background
from tokcore.loading.source import Source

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
    "loaders",
    "locate",
    "locate_upload",
]

TokenizerLike = str | os.PathLike[str] | Tokenizer
Tokenizers = TokenizerLike | Iterable[TokenizerLike]


def load(name: str | os.PathLike[str], *, hub_token: str | None = None) -> Tokenizer:
    """Load an embedded tokenizer, an OpenAI encoding or model, a hub repo or file, or a path.

    Without `hub_token`, gated and private repos use the saved Hugging Face login.
    """
    return build(_source(name, hub_token))


def _source(name: object, hub_token: str | None = None) -> Source:
    if not isinstance(name, str | os.PathLike):
        raise LoadError(
            f"A {type(name).__name__} does not name a tokenizer. Pass a name such as llama-3 or "
            "owner/name, or a path."
        )
    return locate(os.fspath(name), Access(trusted=True, hub_token=hub_token))


def loaders(tokenizers: Iterable[TokenizerLike]) -> list[Callable[[], Tokenizer]]:
    """A call that gives each one. They are all located at once, as that can wait for the hub."""

    def loader(given: TokenizerLike) -> Callable[[], Tokenizer]:
        if isinstance(given, Tokenizer):
            return lambda: given
        source = in_background(lambda: _source(given))
        return lambda: build(source.result())

    return list(map(loader, tokenizers))


def as_tokenizer(tokenizer: TokenizerLike) -> Tokenizer:
    """Operations take a loaded tokenizer, its name or its path."""
    return tokenizer if isinstance(tokenizer, Tokenizer) else load(tokenizer)


def as_tokenizers(tokenizers: Tokenizers) -> list[Tokenizer]:
    """One or several. Results go by name, so a repeated name counts once."""
    if isinstance(tokenizers, str) or not isinstance(tokenizers, Iterable):
        return [as_tokenizer(tokenizers)]
    loaded = {each.name: each for each in map(call, loaders(dict.fromkeys(tokenizers)))}
    if not loaded:
        raise TokcoreError("There is no tokenizer. Name at least one.")
    return list(loaded.values())
