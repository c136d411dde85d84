"""The child process that compiles and renders one chat template, as transformers would.

It is run by path and imports only Jinja. `sandbox.py` is the parent's side.
"""

import json
import traceback
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import meta, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

Json = dict[str, Any]

_ALL_JOBS = 8  # times the limit on one rendering, which all those of a request may write
_DICT_ATTRIBUTES = frozenset(dir(dict))


class OutputLimitError(Exception):
    pass


class RenderState:
    """What one rendering has done so far."""

    def __init__(
        self, messages: Sequence[Json] = (), mark: str | None = None, result_number: int = 0
    ) -> None:
        self.length = 0
        self.generated: list[tuple[int, int]] = []
        self.marks: set[str] = set()
        self._mark = mark
        self._numbers: dict[int, int] = {}
        self._copied = len(messages)
        for number, message in enumerate(messages if mark else ()):
            self._numbers[id(message)] = number
            if isinstance(results := message.get("tool_responses"), list):
                self._numbers |= dict.fromkeys(map(id, results), result_number)
        self._loops: dict[int, int] = {}  # each open loop over messages, and its current one

    def enter(self, loop: int, item: object, indexed: object) -> str:
        """Return the mark to write as a loop moves on to `item`, if that is or indexes a message.

        A message that the template made itself gets the number after the last.
        """
        if not self._mark:
            return ""
        if isinstance(item, int) and isinstance(indexed, list) and 0 <= item < len(indexed):
            item = indexed[item]
        if not (isinstance(item, dict) and ("role" in item or id(item) in self._numbers)):
            return self.leave(loop)
        self._loops[loop] = self._numbers.get(id(item), self._copied)
        return self._turn()

    def leave(self, loop: int) -> str:
        """Return the mark to write as a loop ends, if it was over messages."""
        return "" if self._loops.pop(loop, None) is None else self._turn()

    def _turn(self) -> str:
        mark = str(self._mark).format(next(reversed(self._loops.values()), ""))
        self.marks.add(mark)
        return mark


state = RenderState()


class QuickSandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, with the same rules. Checking attributes is most of a template's time."""

    verdicts: ClassVar[dict[tuple[type, str], bool]] = {}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if type(obj) is dict and attribute in obj and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Return Jinja's verdict, which depends only on the object's type and the name."""
        if (key := (type(obj), attr)) not in self.verdicts:
            self.verdicts[key] = super().is_safe_attribute(obj, attr, value)
        return self.verdicts[key]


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
        state.generated.append((state.length, state.length + len(text)))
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
    """Return JSON as transformers' filter does. Jinja's own would escape HTML and sort keys."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def compile_template(source: str) -> tuple[jinja2.Template, list[str]]:
    """Return the compiled template, and the variables that it reads."""
    environment = QuickSandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, loopcontrols]
    )
    environment.globals["raise_exception"] = raise_exception
    environment.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    environment.filters["tojson"] = tojson
    # No template can spell these names. Taking the context keeps Jinja from folding the calls.
    environment.filters["enter loop"] = jinja2.pass_context(lambda _, *a: state.enter(*a))
    environment.filters["leave loop"] = jinja2.pass_context(lambda _, *a: state.leave(*a))
    tree = MarkTurns().visit(environment.parse(source)).set_environment(environment)
    in_loops = (name for loop in tree.find_all(nodes.For) for name in loop.find_all(nodes.Name))
    # Jinja also lists a loop's own variables, where only one branch sets them.
    own = {name.name for name in in_loops if name.ctx == "store"}
    variables = sorted(meta.find_undeclared_variables(tree) - own)
    template = environment.from_string(tree)
    template.globals = dict(template.globals)  # each rendering copies it, which a chain makes slow
    return template, variables


def render(template: jinja2.Template, context: Json, output_bytes: int) -> Json:
    """Return the text and its generation blocks, or else the template's error."""
    parts, size, marks = [""], 0, state.marks
    try:
        for part in filter(None, template.generate(context)):
            # A loop within a loop passes over many messages, and writes nothing for most.
            if marks and part in marks and parts[-1] in marks:
                size -= len(parts.pop())
            parts.append(part)
            state.length += len(part)
            size += len(part) if part.isascii() else len(part.encode(errors="replace"))
            if size > output_bytes:
                raise OutputLimitError
    except (MemoryError, OutputLimitError):
        raise
    except Exception as error:  # a template can raise anything; the parent reports it
        return describe(error)
    return {"text": "".join(parts), "generated": state.generated if Generation.used else None}


def describe(error: Exception) -> Json:
    """Return an error's message, and the line of the template that raised it."""
    if isinstance(error, jinja2.TemplateSyntaxError):
        return {"error": str(error.message)[:500], "line": error.lineno}
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
    return {"error": str(error)[:500] or type(error).__name__, "line": lines[-1] if lines else None}


def render_jobs(template: jinja2.Template, request: Any) -> Json:
    """Return each job's result, unless one of them writes too much."""
    global state
    shared, jobs, output_bytes, result_number = request
    results, left = [], _ALL_JOBS * output_bytes
    for variables, mark in jobs:
        # Copies, because a message is told by its identity and could be there twice.
        context = {**shared, **variables, "messages": list(map(dict, variables["messages"]))}
        state = RenderState(context["messages"], mark, result_number)
        try:
            results.append(render(template, context, min(output_bytes, left)))
        except OutputLimitError:
            return {"too_long": True}
        left -= state.length
    return {"jobs": results}


def serve(requests: Iterator[Any], reply: Callable[[Json], None]) -> None:
    """Compile the first request, and render each later one. Running out of memory ends it."""
    try:
        template, variables = compile_template(next(requests))
    except MemoryError:
        raise
    except Exception as error:  # compiling works out constants, which can raise anything
        reply(describe(error))
        return
    reply({"variables": variables})
    for request in requests:
        reply(render_jobs(template, request))
