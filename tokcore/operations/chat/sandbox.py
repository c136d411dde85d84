"""Every template is untrusted, so it runs in a child process with limits.

A child serves one caller at a time, and only ever one template: a template can neither hold up
another's caller nor leave anything behind for it. Children that finish cleanly are kept warm.
"""

import atexit
import json
import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tokcore import limits
from tokcore.child import start
from tokcore.errors import TokcoreError
from tokcore.text import clean

Span = tuple[int, int]

_KEPT_WARM = 4
_AT_ONCE = 8
_SLOWEST_START = 60
_WATCH_EVERY = 0.1
_ADVICE = "Look for a loop that does not end or a value that keeps growing."


class TemplateError(TokcoreError):
    """A template failed, or refused a conversation. `line` counts from 1."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Job(NamedTuple):
    """One rendering.

    `turn_mark`, formatted with a message's index or with "", is written wherever a loop moves on
    to a message or leaves the last one.
    """

    messages: list[int]  # which of those that were sent
    variables: Mapping[str, object]
    turn_mark: str | None


class Child:
    def __init__(self) -> None:
        try:
            self._process = start(Path(__file__).with_name("worker.py"))
        except OSError as error:
            raise TokcoreError(
                f"The process that runs templates could not start: {error.strerror}. Try again."
            ) from None
        self.source: str | None = None
        self.variables: list[str] = []  # those that the template reads
        self._late, self._due, self._stopped = False, math.inf, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._late and self._process.poll() is None

    def stop(self) -> None:
        self._stopped.set()
        self._process.kill()
        with suppress(OSError), self._process:  # closes the pipes, and waits
            pass

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        self._due = time.monotonic() + seconds
        try:
            yield
        finally:
            self._due = math.inf

    def _watch(self) -> None:
        """One thread for the child's life: starting one for each deadline costs a rendering."""
        while not self._stopped.wait(_WATCH_EVERY):
            if time.monotonic() > self._due:
                self._late = True
                self._process.kill()

    def wait_until_ready(self) -> None:
        """A slow start is the machine's doing, so it does not count against the template."""
        assert self._process.stdout
        with self.deadline(_SLOWEST_START):
            if not self._process.stdout.readline():
                raise TokcoreError(
                    "The process that runs templates did not start. "
                    "Check that Jinja is installed: pip install jinja2"
                )

    def compile(self, source: str) -> None:
        self._send(source=source, memory_bytes=limits.TEMPLATE_MEMORY_MB.value * limits.MB)
        if "error" in (reply := self._receive()):
            raise _failure(source, reply["error"], reply["line"])
        self.source, self.variables = source, reply["variables"]

    def render(
        self, messages: Sequence[object], variables: Mapping[str, object], jobs: Sequence[Job]
    ) -> list[tuple[str, list[Span] | None] | TemplateError]:
        """Each job's text, and its generation blocks if the template has any."""
        most = limits.TEMPLATE_OUTPUT_MB.value * limits.MB
        self._send(messages=messages, variables=variables, jobs=jobs, output_bytes=most)
        return [
            _failure(self.source or "", reply["error"], reply["line"])
            if "error" in reply
            else (clean(reply["text"])[0], reply["generated"])
            for reply in (self._receive() for _ in jobs)
        ]

    def _send(self, **request: object) -> None:
        assert self._process.stdin
        line = json.dumps({**request, "seconds": limits.TEMPLATE_SECONDS.value}).encode()
        with suppress(OSError):  # a child that has died shows in the missing reply
            self._process.stdin.write(line + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout
        answer = self._process.stdout.readline()
        reply: Any = json.loads(answer) if answer.endswith(b"\n") else {"limit": "memory"}
        if "limit" in reply:
            self.stop()
            if self._late:
                raise limits.TEMPLATE_SECONDS.error("The template's running time", _ADVICE)
            limit = {"memory": limits.TEMPLATE_MEMORY_MB, "output": limits.TEMPLATE_OUTPUT_MB}
            raise limit[reply["limit"]].error(f"The template's {reply['limit']}", _ADVICE)
        return reply


def _failure(source: str, cause: str, line: int | None) -> TemplateError:
    cause = clean(cause)[0]
    place = f" on line {line}" if line else ""
    quoted = "".join(source.split("\n")[line - 1 : line]).strip() if line else ""
    if len(quoted) > 160:
        quoted = f"{quoted[:160]}…"
    return TemplateError(
        f"The template failed{place}: {cause.rstrip('.')}. Change the template or the conversation."
        + f"\nLine {line}: {quoted}" * bool(quoted),
        line,
    )


_lock = threading.Lock()
_places = threading.BoundedSemaphore(_AT_ONCE)
_idle: list[Child] = []  # the most recently used is last; a spare has no source


def warm() -> None:
    """Start a spare child, so that the next new template does not wait for Python."""
    with _lock:
        if all(child.source is not None for child in _idle):
            _idle.append(Child())


@contextmanager
def running(source: str) -> Iterator[Child]:
    """A child that holds this template. All that is asked of it shares one time limit."""
    seconds = limits.TEMPLATE_SECONDS.value
    if not _places.acquire(timeout=2 * seconds):
        raise TokcoreError("Too many templates are running on this server. Try again shortly.")
    child, reusable = None, False
    try:
        child = _take(source)
        if child.source is None:
            child.wait_until_ready()
        with child.deadline(seconds):
            if child.source is None:
                child.compile(source)
            yield child
        reusable = True
    except TemplateError:
        reusable = True
        raise
    finally:
        _places.release()
        if child and reusable and child.source is not None and child.alive:
            _keep(child)
        elif child:
            child.stop()


def _take(source: str) -> Child:
    with _lock:
        for wanted in (source, None):
            for child in [child for child in _idle if child.source == wanted]:
                _idle.remove(child)
                if child.alive:
                    return child
                child.stop()
    return Child()


def _keep(child: Child) -> None:
    with _lock:
        _idle.append(child)
        if len(_idle) > _KEPT_WARM:
            _idle.pop(0).stop()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _idle.pop().stop()


if sys.platform != "win32":
    # A forked process, as in `datasets.map`, would otherwise talk through its parent's pipes.
    os.register_at_fork(after_in_child=_idle.clear)
