"""Every template is untrusted, so it runs in a child process with limits.

A child serves one caller at a time, and only ever one template: a template can neither hold up
another's caller nor leave anything behind for it. `sandbox_child.py` is what the child runs.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tokcore import limits
from tokcore.child import Child, ChildEndedError
from tokcore.child.pool import Pool
from tokcore.errors import TokcoreError
from tokcore.operations.chat.marks import RESULT
from tokcore.operations.chat.spans import Span
from tokcore.text import clean

_ADVICE = "Look for a loop that does not end or a value that keeps growing."
_LONGEST_QUOTE = 160


class TemplateError(TokcoreError):
    """A template failed, or refused a conversation. `line` counts from 1."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class RenderJob(NamedTuple):
    """One rendering.

    `turn_mark`, formatted with a message's index or with "", is written wherever a loop moves on
    to a message or leaves the last one.
    """

    variables: Mapping[str, object]  # of JSON's own types, since the child has no others
    turn_mark: str | None


class TemplateChild(Child):
    """A child process that compiles one template, and then renders it on request."""

    def __init__(self) -> None:
        memory_bytes = limits.TEMPLATE_MEMORY_MB.value * limits.MB
        super().__init__(Path(__file__).with_name("sandbox_child.py"), memory_bytes=memory_bytes)
        self.variables: list[str] = []  # those that the template reads
        self._source = ""
        self._deadline = 0.0

    def begin(self, source: str) -> None:
        """Start the clock for one caller, and compile the template if this child is new."""
        self.wait_until_ready()
        self._deadline = time.monotonic() + limits.TEMPLATE_SECONDS.value
        if not self._source:
            self._source = source
            if "error" in (compiled := self._request(source)):
                self.stop()
                raise self._failure(compiled)
            self.variables = compiled["variables"]

    def render(
        self, shared: Mapping[str, object], jobs: Sequence[RenderJob]
    ) -> list[tuple[str, list[Span] | None] | TemplateError]:
        """Return each job's error, or its text with its generation blocks, if there are any."""
        output_bytes = limits.TEMPLATE_OUTPUT_MB.value * limits.MB
        request = shared, list(map(tuple, jobs)), output_bytes, RESULT
        return [
            self._failure(job) if "error" in job else (clean(job["text"])[0], job["generated"])
            for job in self._request(request)["jobs"]
        ]

    def _request(self, request: object) -> Any:
        try:
            reply = self.ask(request, self._deadline - time.monotonic())
        except TimeoutError:
            raise limits.TEMPLATE_SECONDS.error("The template's running time", _ADVICE) from None
        except ChildEndedError:
            raise limits.TEMPLATE_MEMORY_MB.error("The template's memory", _ADVICE) from None
        if "too_long" in reply:
            raise limits.TEMPLATE_OUTPUT_MB.error("The template's output", _ADVICE)
        return reply

    def _failure(self, reply: Mapping[str, Any]) -> TemplateError:
        cause, line = clean(reply["error"])[0].rstrip("."), reply["line"]
        place = f" on line {line}" if line else ""
        message = f"The template failed{place}: {cause}. Change the template or the conversation."
        if line and (quote := "".join(self._source.split("\n")[line - 1 : line]).strip()):
            ellipsis = "…" if len(quote) > _LONGEST_QUOTE else ""
            message += f"\nLine {line}: {quote[:_LONGEST_QUOTE]}{ellipsis}"
        return TemplateError(message, line)


_pool = Pool[TemplateChild]("templates", at_once=8, kept=4)


def warm() -> None:
    """Start a spare child, so that the next new template does not wait for Python."""
    _pool.warm(TemplateChild)


@contextmanager
def running(source: str) -> Iterator[TemplateChild]:
    """Lend a child that holds this template. All that is asked of it shares one time limit."""
    with _pool.borrow(source, TemplateChild, 2 * limits.TEMPLATE_SECONDS.value) as child:
        child.begin(source)
        yield child
