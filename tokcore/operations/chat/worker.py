"""The child process that compiles and renders one chat template, as transformers would.

It is run by path and imports only Jinja. A request is a line of JSON, and so is the reply to each
of its jobs.
"""

import json
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

Json = dict[str, Any]


class OutputLimitError(Exception):
    pass


class Progress:
    """What one rendering has done so far."""

    def __init__(self, messages: Sequence[object] = (), mark: str | None = None) -> None:
        self.length = 0
        self.generated: list[tuple[int, int]] = []
        self.marks: set[str] = set()
        self._mark = mark
        self._numbers = {id(message): n for n, message in enumerate(messages)} if mark else {}
        self._loops: dict[int, int] = {}  # each open loop over messages, and its current one

    def enter(self, loop: int, item: object, indexed: object) -> str:
        """A message that the template made itself gets the number after the last."""
        if not self._mark:
            return ""
        if isinstance(item, int) and isinstance(indexed, list) and 0 <= item < len(indexed):
            item = indexed[item]
        if not (isinstance(item, dict) and "role" in item):
            return self.leave(loop)
        self._loops[loop] = self._numbers.get(id(item), len(self._numbers))
        return self._turn()

    def leave(self, loop: int) -> str:
        return "" if self._loops.pop(loop, None) is None else self._turn()

    def _turn(self) -> str:
        mark = str(self._mark).format(next(reversed(self._loops.values()), ""))
        self.marks.add(mark)
        return mark


progress = Progress()


class Generation(Extension):
    """`{% generation %}`, whose text is the assistant's."""

    tags = {"generation"}  # noqa: RUF012 (Jinja's own declaration)
    used = False

    def parse(self, parser: Parser) -> nodes.Node:
        Generation.used = True
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_record"), [], [], body).set_lineno(line)

    def _record(self, caller: Callable[[], str]) -> str:
        text = caller()
        progress.generated.append((progress.length, progress.length + len(text)))
        return text


class MarkTurns(NodeTransformer):
    """Lets each loop say, on request, which message it is writing."""

    def visit_For(self, loop: nodes.For) -> list[nodes.Node]:
        self.generic_visit(loop)
        # A loop that only looks ahead has no turns.
        if not isinstance(loop.target, nodes.Name) or not loop.find(nodes.Output):
            return [loop]
        number, item = nodes.Const(id(loop)), nodes.Name(loop.target.name, "load")

        def output(name: str, *arguments: nodes.Expr) -> nodes.Node:
            call = nodes.Filter(number, name, list(arguments), [], None, None)
            return nodes.Output([call]).set_lineno(loop.lineno)

        # The `messages` of `messages[n]`, in a loop over `n`.
        lists = (get.node for get in loop.find_all(nodes.Getitem) if get.arg == item)
        names = (nodes.Name(node.name, "load") for node in lists if isinstance(node, nodes.Name))
        loop.body.insert(0, output("enter loop", item, next(names, nodes.Const(None))))
        return [loop, output("leave loop")]


def raise_exception(message: object) -> NoReturn:
    raise jinja2.TemplateError(str(message))


def tojson(
    value: object,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own would escape HTML and sort keys."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def compile_template(source: str) -> tuple[jinja2.Template, list[str]]:
    """The template, and the variables that it reads."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, loopcontrols]
    )
    environment.globals["raise_exception"] = raise_exception
    environment.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    environment.filters["tojson"] = tojson
    # No template can spell these names. Taking the context keeps Jinja from folding the calls.
    environment.filters["enter loop"] = jinja2.pass_context(lambda _, *a: progress.enter(*a))
    environment.filters["leave loop"] = jinja2.pass_context(lambda _, *a: progress.leave(*a))
    tree = MarkTurns().visit(environment.parse(source)).set_environment(environment)
    in_loops = (name for loop in tree.find_all(nodes.For) for name in loop.find_all(nodes.Name))
    # Jinja also lists a loop's own variables, where only one branch sets them.
    own = {name.name for name in in_loops if name.ctx == "store"}
    variables = sorted(meta.find_undeclared_variables(tree) - own)
    return environment.from_string(tree), variables


def render(template: jinja2.Template, request: Json, job: Any) -> Json:
    global progress
    numbers, variables, turn_mark = job
    # Copies, because a message is told by its identity and could be there twice.
    messages = [dict(request["messages"][number]) for number in numbers]
    progress = Progress(messages, turn_mark)
    parts, size, marks = [""], 0, progress.marks
    context = {**request["variables"], **variables, "messages": messages}
    for part in filter(None, template.generate(context)):
        # A loop within a loop passes over many messages, and writes nothing for most.
        if marks and part in marks and parts[-1] in marks:
            size -= len(parts.pop())
        parts.append(part)
        progress.length += len(part)
        size += len(part.encode(errors="replace"))
        if size > request["output_bytes"]:
            raise OutputLimitError
    return {"text": "".join(parts), "generated": progress.generated if Generation.used else None}


def describe(error: Exception) -> Json:
    if isinstance(error, MemoryError | OutputLimitError):
        return {"limit": "memory" if isinstance(error, MemoryError) else "output"}
    if isinstance(error, jinja2.TemplateSyntaxError):
        return {"error": str(error.message)[:500], "line": error.lineno}
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
    return {"error": str(error)[:500] or type(error).__name__, "line": lines[-1] if lines else None}


def confine(memory_bytes: int) -> None:
    """Windows has no such limits, and macOS refuses or ignores the one on memory."""
    if sys.platform != "win32":
        import resource

        kinds = (resource.RLIMIT_AS, resource.RLIMIT_CORE, resource.RLIMIT_FSIZE)
        for kind, most in zip(kinds, (memory_bytes, 0, 0), strict=True):
            with suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))


def set_alarm(seconds: int) -> None:
    """The parent keeps the time. This ends an endless template whose parent has died."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def reply(work: Callable[..., Json], *arguments: object) -> bool:
    """Whether the parent still waits for more: a limit ends the request."""
    global progress
    try:
        line = json.dumps(result := work(*arguments))
    except Exception as error:  # a template can raise anything; the parent reports it
        line = json.dumps(result := describe(error))
    progress = Progress()
    print(line)
    return "limit" not in result


def main() -> None:
    """Running out of memory outside `reply` ends the process, which the parent reads as that."""
    templates: list[jinja2.Template] = []

    def prepare(request: Json) -> Json:
        confine(request["memory_bytes"])
        template, variables = compile_template(request["source"])
        templates.append(template)
        return {"variables": variables}

    print("{}", flush=True)
    for request in map(json.loads, sys.stdin.buffer):
        set_alarm(request["seconds"] + 1)
        if templates:
            all(reply(render, templates[0], request, job) for job in request["jobs"])
        else:
            reply(prepare, request)
        set_alarm(0)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
