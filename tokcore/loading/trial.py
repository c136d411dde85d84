"""Tries a visitor's tokenizer in a child process, where it can crash or hang harmlessly."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar, cast

from tokcore import limits, memory
from tokcore.backends.base import Tokenizer
from tokcore.backends.config import is_config
from tokcore.backends.description import DECODER
from tokcore.child import Child, ChildEndedError, Reply
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.build import build
from tokcore.loading.source import Source

T = TypeVar("T")

_SKELETON_BYTES = 150 * limits.MB
# Honest loading can be slow, as when it imports transformers. Encoding the probes never is.
_LOADING_SECONDS = 60
_LONGEST_TOKEN = 8_192
_PROBES = (
    "Hello, world!\n\tif x == 12345: naïve 猫が好き नमस्ते 👩🏽‍💻 \x00\u200b½",
    "".join(map(chr, range(0x3000))),
    *(f"{run * 2_000}!" for run in ("a", " ", "1", "ab ", "\n", "猫")),
)
_VARIABLES = {"TOKENIZERS_PARALLELISM": "false", "HF_HUB_OFFLINE": "1"}
_places = threading.BoundedSemaphore(2)


def try_out(source: Source) -> None:
    """Raise unless the tokenizer loads and runs within the limits on time and memory."""
    _in_child(_exercise, source)


def auto_may_differ(source: Source, tokenizer: Tokenizer) -> bool:
    """Return false if `AutoTokenizer` surely gives the ids of this tokenizer, which `source` is.

    Loading a second copy to find out can take a gigabyte, so a child tries its skeleton.
    """
    from tokcore.backends.huggingface.skeleton import skeleton
    from tokcore.backends.huggingface.tokenizer import HuggingFace

    if not isinstance(tokenizer, HuggingFace) or tokenizer.algorithm != "BPE":
        return True
    files = {name: file for name, file in source.files.items() if is_config(name)}
    small = replace(source, files={"tokenizer.json": skeleton(tokenizer), **files})
    with memory.reserving(_SKELETON_BYTES, "Checking it", "Try again later."):
        return _in_child(_readings_differ, small)


def _in_child(work: Callable[[Source], T], source: Source) -> T:
    advice = "Check that its files are whole and are a real tokenizer's."
    too_slow = limits.TOKENIZER_SECONDS.error(
        f"The time that {source.name} takes on a short text", advice
    )
    most = limits.TOKENIZER_MEMORY_MB
    memory_bytes = most.value * limits.MB
    with _places, Child(__name__, memory_bytes=memory_bytes, variables=_VARIABLES) as child:
        try:
            result, refusal = child.ask((work, source), _LOADING_SECONDS)
        except TimeoutError:
            raise too_slow from None
        except ChildEndedError:
            if sys.platform != "win32" and child.status == -signal.SIGPROF:
                raise too_slow from None
            raise LoadError(
                f"{source.name} crashed when tried, or needs over {most.value:,} MB of memory "
                f"({most.variable}). {advice}"
            ) from None
    if refusal:
        raise LoadError(*refusal)
    return cast("T", result)


def serve(requests: Iterator[tuple[Callable[[Source], object], Source]], reply: Reply) -> None:
    """In the child, do one piece of work. Reply with its result, or a message and a reason."""
    sys.modules["torch"] = None  # type: ignore[assignment]  # transformers would import it
    work, source = next(requests)
    try:
        reply([work(source), None])
    except TokcoreError as error:
        reply([None, [str(error), error.reason if isinstance(error, LoadError) else "invalid"]])


def _readings_differ(source: Source) -> bool:
    own, auto = (build(replace(source, auto=auto)).describe() for auto in (False, True))
    words = ({**found.stages, DECODER: "", **found.matching} for found in (own, auto))
    return next(words) != next(words)


def _exercise(source: Source) -> None:
    tokenizer = build(source)
    if any(max(map(len, some.data)) > _LONGEST_TOKEN for some in tokenizer.entries()):
        raise LoadError(
            f"{source.name} has a token of over {_LONGEST_TOKEN:,} bytes, so a few ids could "
            "decode to gigabytes. Check that its files are a real tokenizer's."
        )
    if sys.platform != "win32":
        # The signal's default action ends the process even inside native code.
        signal.setitimer(signal.ITIMER_PROF, limits.TOKENIZER_SECONDS.value)
    for text in _PROBES:
        tokenizer.decode(tokenizer.encode(text, add_special=True))
