"""Tries a visitor's tokenizer in a child process, where it can crash or hang harmlessly."""

import signal
import sys
import threading
from collections.abc import Iterator

from tokcore import limits
from tokcore.child import Child, ChildEndedError, Reply
from tokcore.errors import LoadError, TokcoreError
from tokcore.loading.build import build
from tokcore.loading.source import Source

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
    advice = "Check that its files are whole and are a real tokenizer's."
    too_slow = limits.TOKENIZER_SECONDS.error(
        f"The time that {source.name} takes on a short text", advice
    )
    memory = limits.TOKENIZER_MEMORY_MB
    memory_bytes = memory.value * limits.MB
    with _places, Child(__name__, memory_bytes=memory_bytes, variables=_VARIABLES) as child:
        try:
            refusal = child.ask(source, _LOADING_SECONDS)
        except TimeoutError:
            raise too_slow from None
        except ChildEndedError:
            if sys.platform != "win32" and child.status == -signal.SIGPROF:
                raise too_slow from None
            raise LoadError(
                f"{source.name} crashed when tried, or needs over {memory.value:,} MB of memory "
                f"({memory.variable}). {advice}"
            ) from None
    if refusal:
        raise LoadError(*refusal)


def serve(requests: Iterator[Source], reply: Reply) -> None:
    """In the child, try one tokenizer. The reply is None, or a refusal's message and reason."""
    try:
        _exercise(next(requests))
    except TokcoreError as error:
        reply([str(error), error.reason if isinstance(error, LoadError) else "invalid"])
    else:
        reply(None)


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
