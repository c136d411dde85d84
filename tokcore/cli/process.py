"""The process around a command: its standard streams, Ctrl-C, and failures that are no bug."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator

from tokcore.cli import output
from tokcore.errors import TokcoreError

_INTERRUPTED = 130
_BROKEN_PIPE = 141
# What the loader, Python and the Rust libraries say when they cannot get memory.
_NO_MEMORY = (
    *("failed to map segment", "cannot map zero-fill", "cannot allocate memory"),
    *("can't start new thread", "threadpoolbuilderror"),
)


def take_over() -> None:
    """Set up a process that runs one command and exits."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # closed, as by some schedulers; a file would get its number
            output.point_at_nothing(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)


def collect_less() -> None:
    """Spare the garbage collector vocabularies and token lists, which last until the exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _interrupt(*_: object) -> None:
    """Unwind once, which removes drafts and ends workers. A second Ctrl-C ends it outright."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # An import can turn the interruption into another error, and a finaliser can swallow it.
    sys.excepthook = lambda *_: os._exit(_INTERRUPTED)
    sys.unraisablehook = lambda _: os._exit(_INTERRUPTED)
    raise KeyboardInterrupt


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and turn each way in which it can end into a status and one message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()
    except BaseException as error:
        causes = list(_causes(error))
        if any(isinstance(cause, KeyboardInterrupt) for cause in causes):
            return _INTERRUPTED
        if any(map(_is_out_of_memory, causes)):
            message = "There is not enough memory. Use fewer tokenizers or less input at a time."
        elif isinstance(error, TokcoreError):
            message = str(error)
        elif isinstance(error, OSError):
            output.discard(sys.stdout)
            if isinstance(error, BrokenPipeError):  # as with `| head`
                return _BROKEN_PIPE
            message = _system_failure(error)
        else:
            raise
        del causes  # their frames hold the memory that ran out
    output.problem(message)
    return 2


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, TokcoreError | ValueError | LookupError):  # these can quote the input
        return False
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in _NO_MEMORY)


def _system_failure(error: OSError) -> str:
    if error.errno == errno.ENOSPC:
        return "The disk is full, so the output is incomplete. Free some space."
    place = error.filename or "the standard streams"
    return f"The output is incomplete: {error.strerror or error}. Check {place}."
