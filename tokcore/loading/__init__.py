"""From a name to a tokenizer, in two steps.

`locate` decides what a name means and whether the caller may have it. `build` reads the files.
A cache sits between them: it may share what was built, but each visitor must locate for themself.
"""

import os

from tokcore.loading.access import TRUSTED, Access
from tokcore.loading.build import build
from tokcore.loading.locate import locate, locate_upload
from tokcore.loading.source import Source
from tokcore.tokenizer import Tokenizer

__all__ = [
    "TRUSTED",
    "Access",
    "Source",
    "as_tokenizer",
    "build",
    "load",
    "locate",
    "locate_upload",
]


def load(name: str | os.PathLike[str], *, hub_token: str | None = None) -> Tokenizer:
    """Load an embedded tokenizer, an OpenAI encoding or model, a hub repo or file, or a path.

    Without `hub_token`, gated and private repos use the saved Hugging Face login.
    """
    return build(locate(os.fspath(name), Access(trusted=True, hub_token=hub_token)))


def as_tokenizer(tokenizer: str | Tokenizer) -> Tokenizer:
    """Operations take a loaded tokenizer or its name."""
    return load(tokenizer) if isinstance(tokenizer, str) else tokenizer
