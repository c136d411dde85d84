"""What the call stack tells a hook about `generate`, and its arguments do not."""

import sys
import weakref
from collections.abc import Callable
from traceback import walk_stack


def when_generate_returns(action: Callable[[], None]) -> None:
    """A logits processor is not told of the end, but the list that calls it is dropped then."""
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code.co_qualname == "LogitsProcessorList.__call__":
            weakref.finalize(frame.f_locals["self"], action)
            return


def callers() -> list[str]:
    """The functions of transformers' generation code that led here, the nearest first.

    A hook is told neither how tokens are being chosen nor when a call starts, and from the ids
    alone a beam or a rejected draft looks like output.
    """
    return [
        frame.f_code.co_name
        for frame, _ in walk_stack(sys._getframe())
        if frame.f_globals.get("__name__", "").startswith(("transformers.gen", "transformers_mod"))
    ]
