"""A table of conversations, as a table with one column: each whole example, as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from tokcore import row_keys as keys
from tokcore.reading.columns import TableQuestionError, find_column, listed, plain_name
from tokcore.reading.options import WHOLE_ROW
from tokcore.reading.report import ReadingReport
from tokcore.reading.rows import CellRows, Sheet, as_strings
from tokcore.wording import option

# Whichever of these columns is named, the row is one example.
_PARTS = {*keys.ANSWERS, *keys.ENVELOPES, "instruction", "input_ids", "labels"}


def example_sheet(sheet: Sheet, column: str, grouping: int | None, report: ReadingReport) -> Sheet:
    """Return the sheet of examples. Its second column has the cells of `grouping`.

    A record that could not be parsed is an example too, which says why.
    """
    named = _named_path(sheet, column)
    wanted = [
        n
        for n, name in enumerate(sheet.columns)
        if plain_name(name).partition(".")[0] in keys.ALL or name.split(".")[0] in named[:1]
    ]
    wanted = list(dict.fromkeys([*wanted, *([] if grouping is None else [grouping])])) or [0]

    def with_malformed(rows: list[tuple[int, str, str]]) -> CellRows:
        while report.malformed:
            line, cause = report.malformed.pop()
            rows.append((line, _as_json({keys.MALFORMED: f"This is {cause}."}, report), ""))
        rows.sort(key=lambda row: row[0])
        return CellRows([row[0] for row in rows], [column, ""], [row[1:] for row in rows])

    def read(_: Sequence[int]) -> Iterator[CellRows]:
        for rows in sheet.read(wanted):
            records = rows.records()
            labels = [""] * len(records)
            if grouping is not None:
                labels = rows.texts(grouping, report).fill_null("").to_pylist()
            each = zip(map(int, rows.lines), records, labels, strict=True)
            yield with_malformed(
                [
                    (line, _as_json(_chosen(record, named), report), label)
                    for line, record, label in each
                    if record is not None
                ]
            )
        yield with_malformed([])

    return Sheet(sheet.name, [column, ""], [], read)


def _named_path(sheet: Sheet, column: str) -> list[str]:
    """Return the keys that lead to the named column, or none if the row's shape tells."""
    paths = [plain_name(name).split(".") for name in sheet.columns]
    if column == WHOLE_ROW:
        is_list = any(sheet.columns[n] == "value" for n in sheet.nested)  # each row is its messages
        if not is_list and all(path[0] not in keys.SHAPES for path in paths):
            raise TableQuestionError(
                f"Which column of {sheet.name} holds the conversations? It has: "
                f"{listed(sheet.columns)}. Name it" + option("conversation_column") + "."
            )
        return []
    name = plain_name(column).split(".")
    for path in paths:
        is_in_request = path[0] in keys.ENVELOPES and name in (path, path[1:])
        if (is_in_request and path[-1] in keys.MESSAGES) or (
            name == path[:1] and name[0] in _PARTS
        ):
            return []
        if name == path[:1] and name[0] in keys.SIDES:
            return name
    return sheet.columns[find_column(sheet, column)].split(".")


def _chosen(record: Any, path: list[str]) -> Any:
    """Return a row with the named column as its conversation, and with what goes with that."""
    if not path or not isinstance(record, dict):
        return record
    if path[0] in keys.SIDES and len(path) == 1:
        return {**record, keys.ONLY_SIDE: path[0]}
    *above, name = [whole] if (whole := ".".join(path)) in record else path
    for key in above:
        record = record.get(key) if isinstance(record.get(key), dict) else {}
    own = record.get(name)
    if isinstance(own, dict) or (isinstance(own, str) and own.lstrip().startswith("{")):
        return own
    rest = {key: value for key, value in record.items() if plain_name(key) not in keys.SHAPES}
    return {**rest, "messages": own}


def _as_json(record: object, report: ReadingReport) -> str:
    try:
        return orjson.dumps(record).decode()
    except TypeError:  # such as a lone surrogate, a huge number or an image
        return str(as_strings([record if isinstance(record, dict | list) else {}], report)[0])
