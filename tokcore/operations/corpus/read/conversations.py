"""A column of conversations, read as one JSON text for each row."""

import json
from collections.abc import Iterator, Sequence

from tokcore.operations.corpus.read.columns import plain_name
from tokcore.operations.corpus.read.report import Report
from tokcore.operations.corpus.read.rows import Rows, Sheet, strings

# Columns beside the messages that also reach the prompt.
_CONTEXT = ("tools", "functions", "system", "documents", "chat_template_kwargs")
_VARIABLES = "chat_template_kwargs."


def with_context(sheet: Sheet, column: int, report: Report) -> Sheet:
    """A table of one column, in which a list of messages has its row's tools and system prompt."""
    above, dot, _ = sheet.columns[column].rpartition(".")
    keys = {
        n: plain_name(name.removeprefix(above + dot))
        for n, name in enumerate(sheet.columns)
        if n != column and name.startswith(above + dot)
    }
    keys = {n: key for n, key in keys.items() if key in _CONTEXT or key.startswith(_VARIABLES)}

    def record(messages: str | None, *cells: str | None) -> str | None:
        if not (messages and messages.lstrip().startswith("[") and any(cells)):
            return messages
        whole: dict[str, object] = {"messages": messages}
        variables: dict[str, object] = {}
        for key, cell in zip(keys.values(), cells, strict=True):
            if cell and key.startswith(_VARIABLES):
                variables[key.removeprefix(_VARIABLES)] = _value(cell)
                whole["chat_template_kwargs"] = variables
            elif cell:
                whole[key] = cell if key == "system" else _value(cell)
        return json.dumps(whole, ensure_ascii=False)

    def read(_: Sequence[int]) -> Iterator[Rows]:
        for rows in sheet.read([column, *keys]):
            cells = zip(*(array.to_pylist() for array in rows.cells), strict=True)
            yield Rows([strings([record(*row) for row in cells], report)], rows.lines)

    return Sheet([sheet.columns[column]], sheet.sample, read)


def _value(cell: str) -> object:
    try:
        return json.loads(cell)
    except ValueError:
        return cell
