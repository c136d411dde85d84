"""Every failure that a user can cause.

A message names the cause and the next step. Where that is an option, see `tokcore.wording`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

LoadReason = Literal["offline", "gated", "not-found", "no-tokenizer", "invalid", "forbidden"]


class TokcoreError(Exception):
    """The root of tokcore's exceptions."""


class LimitError(TokcoreError):
    """The input is past one of the limits in `tokcore.limits`."""


class LoadError(TokcoreError):
    """A tokenizer could not be loaded. `reason` says why, for programs."""

    def __init__(self, message: str, reason: LoadReason = "invalid") -> None:
        super().__init__(message)
        self.reason = reason


@contextmanager
def library_errors(
    what: str, advice: str, error: type[TokcoreError] = TokcoreError
) -> Iterator[None]:
    """Turn whatever a library raises on bad input into "`what`: cause. `advice`".

    The Rust libraries raise bare `Exception`s, and panics, which are not `Exception`s at all.
    """
    try:
        yield
    except TokcoreError:
        raise
    except BaseException as cause:
        if not isinstance(cause, Exception) and type(cause).__name__ != "PanicException":
            raise
        detail = str(cause).strip().partition("\n")[0][:200].rstrip(".") or type(cause).__name__
        if isinstance(cause, KeyError):
            detail = f"{detail} is missing"
        raise error(f"{what}: {detail}. {advice}") from cause
