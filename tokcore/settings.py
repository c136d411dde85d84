"""What the operator sets through the environment, limits apart."""

import os
from pathlib import Path

from tokcore.errors import TokcoreError

CATALOGUE = "TOKCORE_CATALOGUE"
DATA = "TOKCORE_DATA"
DEFAULT_TOKENIZERS = "TOKCORE_DEFAULT_TOKENIZERS"
HUB = "TOKCORE_HUB"
UPLOADS = "TOKCORE_UPLOADS"
# Set by `tokcore serve` alone, when it binds to loopback for one user.
PERSONAL_SERVER = "_TOKCORE_PERSONAL_SERVER"


def _items(variable: str, separator: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(separator) if item.strip()]


def _switch(variable: str) -> bool:
    setting = os.environ.get(variable, "").strip().lower() or "on"
    if setting not in ("on", "1", "true", "yes", "off", "0", "false", "no"):
        raise TokcoreError(f"{variable} is {setting!r}. Set it to on or off.")
    return setting in ("on", "1", "true", "yes")


def hub_allowed() -> bool:
    return _switch(HUB)


def uploads_allowed() -> bool:
    return _switch(UPLOADS)


def catalogue_files() -> list[Path]:
    return [Path(item).expanduser() for item in _items(CATALOGUE, os.pathsep)]


def data_folders() -> list[Path]:
    return [Path(item).expanduser().resolve() for item in _items(DATA, os.pathsep)]


def default_tokenizers() -> list[str]:
    return _items(DEFAULT_TOKENIZERS, ",")


def personal_server() -> bool:
    return os.environ.get(PERSONAL_SERVER) == "1"
