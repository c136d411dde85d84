"""The tokenizers that come inside their makers' packages."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from tokcore.errors import LoadError
from tokcore.loading.source import Source, content_hash

# The package, and the file within it.
PACKAGES = {
    "llama-3": ("llama-models", "llama3/tokenizer.model"),
    "llama-4": ("llama-models", "llama4/tokenizer.model"),
    "mistral-tekken": ("mistral-common", "data/tekken_240718.json"),
    "mixtral-8x7b": ("mistral-common", "data/tokenizer.model.v1"),
}


def _folder(package: str) -> Path | None:
    """Found without importing the package, which can take longer than loading the tokenizer."""
    spec = find_spec(package.replace("-", "_"))
    return Path(spec.origin).parent if spec and spec.origin else None


def installed() -> list[str]:
    return [name for name, (package, _) in PACKAGES.items() if _folder(package)]


def locate(name: str, typed: str) -> Source:
    package, file = PACKAGES[name]
    folder = _folder(package)
    if folder is None:
        raise LoadError(
            f"{name} needs the {package} package. Install it: pip install {package}", "not-found"
        )
    path = folder / file
    return Source(typed, "embedded", name, _revision(path), {path.name: path}, vouched=True)


@cache
def _revision(path: Path) -> str:
    """Hashed once, not for each visitor."""
    return content_hash({path.name: path})
