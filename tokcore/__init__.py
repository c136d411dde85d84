"""A tokenizer workbench. Start with `tokcore.load(name)`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Each public name and its module, imported on first use so that `import tokcore` stays instant.
_PUBLIC = {
    "Change": "tokens",
    "LimitError": "errors",
    "LoadError": "errors",
    "TokcoreError": "errors",
    "Token": "tokens",
    "Tokenization": "tokens",
    "Tokenizer": "tokenizer",
    "catalogue": "loading.catalogue",
    "load": "loading",
}
__all__ = list(_PUBLIC)

if TYPE_CHECKING:
    from tokcore.errors import LimitError as LimitError
    from tokcore.errors import LoadError as LoadError
    from tokcore.errors import TokcoreError as TokcoreError
    from tokcore.loading import load as load
    from tokcore.loading.catalogue import catalogue as catalogue
    from tokcore.tokenizer import Tokenizer as Tokenizer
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
