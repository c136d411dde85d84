"""Tries a visitor's tokenizer in a child process, where it can crash or hang harmlessly.

Run as a module, this file is that child: it reads a pickled `Source` and prints its verdict.
"""

import json
import pickle
import signal
import subprocess
import sys
import threading

from tokcore import limits
from tokcore.child import start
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
_places = threading.BoundedSemaphore(2)


def try_out(source: Source) -> None:
    """Raise unless the tokenizer loads and runs within the limits on time and memory."""
    advice = "Check that its files are whole and are a real tokenizer's."
    too_slow = limits.TOKENIZER_SECONDS.error(
        f"The time that {source.name} takes on a short text", advice
    )
    with _places, start(__name__, TOKENIZERS_PARALLELISM="false", HF_HUB_OFFLINE="1") as child:
        try:
            verdict = child.communicate(pickle.dumps(source), _LOADING_SECONDS)[0]
        except subprocess.TimeoutExpired:
            child.kill()
            raise too_slow from None
    if sys.platform != "win32" and child.returncode == -signal.SIGPROF:
        raise too_slow
    if child.returncode:
        raise LoadError(
            f"{source.name} crashed when tried, or needs over {limits.TOKENIZER_MEMORY_MB.value:,} "
            f"MB of memory ({limits.TOKENIZER_MEMORY_MB.variable}). {advice}"
        )
    if refusal := json.loads(verdict.splitlines()[-1]):
        raise LoadError(*refusal)


def _run(source: Source) -> None:
    if sys.platform == "linux":
        import resource

        size = limits.TOKENIZER_MEMORY_MB.value * limits.MB
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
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


if __name__ == "__main__":
    try:
        _run(pickle.load(sys.stdin.buffer))
        print("null")
    except TokcoreError as error:
        print(json.dumps([str(error), error.reason if isinstance(error, LoadError) else "invalid"]))
