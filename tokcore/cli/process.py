"""What a process that runs one command and exits can do without."""

import atexit
import gc
import sys


def collect_less() -> None:
    """Vocabularies and token lists are large, and worth neither sweeping nor taking apart."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def without_pandas() -> None:
    """Arrow imports pandas if it can, which takes longer than a command that needs none of it."""
    sys.meta_path.insert(0, _NoPandas())


class _NoPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
