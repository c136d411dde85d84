"""A tokenizer workbench. Start with `tokcore.load(name)`."""

from importlib import import_module
from typing import TYPE_CHECKING

from tokcore.version import VERSION

__version__ = VERSION

# Each public name and its module, imported on first use so that `import tokcore` stays instant.
_PUBLIC = {
    "Change": "tokens",
    "LimitError": "errors",
    "LoadError": "errors",
    "TokcoreError": "errors",
    "Token": "tokens",
    "Tokenization": "tokens",
    "Tokenizer": "backends.base",
    "catalogue": "loading.catalogue",
    "load": "loading",
    "load_capture": "operations.capture",
    "Loupe": "operations.capture",
    "audit": "operations.audit",
    "chat": "operations.chat",
    "compare": "operations.compare",
    "compare_chats": "operations.chat",
    "count": "operations.count",
    "count_files": "operations.count",
    "count_chats": "operations.chat.many",
    "decode": "operations.decode",
    "diff": "operations.diff",
    "explain": "operations.explain",
    "extend": "operations.extend",
    "train": "operations.extend",
    "stats": "operations.corpus",
    "truncate": "operations.truncate",
    "card": "operations.vocabulary",
    "variants": "operations.vocabulary",
    "makeup": "operations.vocabulary",
    "overlap": "operations.vocabulary",
    "vocab": "operations.vocabulary",
}
__all__ = list(_PUBLIC)

if TYPE_CHECKING:
    from tokcore.backends.base import Tokenizer as Tokenizer
    from tokcore.errors import LimitError as LimitError
    from tokcore.errors import LoadError as LoadError
    from tokcore.errors import TokcoreError as TokcoreError
    from tokcore.loading import load as load
    from tokcore.loading.catalogue import catalogue as catalogue
    from tokcore.operations.audit import audit as audit
    from tokcore.operations.capture import Loupe as Loupe
    from tokcore.operations.capture import load_capture as load_capture
    from tokcore.operations.chat import chat as chat
    from tokcore.operations.chat import compare_chats as compare_chats
    from tokcore.operations.chat.many import count_chats as count_chats
    from tokcore.operations.compare import compare as compare
    from tokcore.operations.corpus import stats as stats
    from tokcore.operations.count import count as count
    from tokcore.operations.count import count_files as count_files
    from tokcore.operations.decode import decode as decode
    from tokcore.operations.diff import diff as diff
    from tokcore.operations.explain import explain as explain
    from tokcore.operations.extend import extend as extend
    from tokcore.operations.extend import train as train
    from tokcore.operations.truncate import truncate as truncate
    from tokcore.operations.vocabulary import vocab as vocab
    from tokcore.operations.vocabulary.card import card as card
    from tokcore.operations.vocabulary.makeup import makeup as makeup
    from tokcore.operations.vocabulary.makeup import overlap as overlap
    from tokcore.operations.vocabulary.variants import variants as variants
    from tokcore.tokens import Change as Change
    from tokcore.tokens import Token as Token
    from tokcore.tokens import Tokenization as Tokenization
else:

    def __getattr__(name: str) -> object:
        if name not in _PUBLIC:
            raise AttributeError(f"module 'tokcore' has no attribute {name!r}")
        return getattr(import_module(f"tokcore.{_PUBLIC[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
