"""Text files: one document each, or one for each paragraph or line."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokcore.ragged import Integers, from_strings, strings, to_arrow, to_numpy
from tokcore.reading.contents import unix_line_ends
from tokcore.reading.files import CHUNK
from tokcore.reading.options import Unit
from tokcore.reading.report import ReadingReport

# Texts, the line on which each starts, and whether the last goes on in the next piece.
TextPiece = tuple[pa.LargeStringArray, Integers, bool]


def documents(
    chunks: Iterable[str], unit: Unit, name: str, report: ReadingReport
) -> Iterator[TextPiece]:
    """Yield a text's documents, a chunk at a time. A long document comes in several pieces."""
    if unit != "file":
        yield from _split(chunks, unit, name, report)
        return
    for chunk, following in pairwise(chain(chunks, [""])):
        yield from_strings([chunk]), np.zeros(1, np.int64), bool(following)


def _split(
    chunks: Iterable[str], unit: Unit, name: str, report: ReadingReport
) -> Iterator[TextPiece]:
    """Yield lines or paragraphs. An unfinished one is carried over, or sent in part once long."""
    parts: list[bytes] = []
    line, carried, begun = 1, 0, 0  # `begun`: the first line of a document that was sent in part
    for chunk, following in pairwise(chain(chunks, [""])):
        parts.append(unix_line_ends(chunk).encode())
        if following and sum(map(len, parts)) < 2 * carried:
            continue  # only a vast run of spaces is carried so far; don't scan it again and again
        data = b"".join(parts)
        view = np.frombuffer(data, np.uint8)
        edges = np.concatenate([[0], np.flatnonzero(view[:-1] == ord("\n")) + 1, [len(data)]])
        filled = ~to_numpy(pc.utf8_is_space(strings(view, edges)))
        undecided = bool(following) and not data.endswith(b"\n")
        settled = len(filled) - undecided  # how many lines are whole
        if unit == "line":
            first = np.flatnonzero(filled)
            after = first + 1
        else:
            changes = np.flatnonzero(np.diff(filled, prepend=False, append=False))
            first, after = changes[::2], changes[1::2]
        starts, ends = edges[first], edges[after]
        ends -= view[ends - 1] == ord("\n")
        lines = first + line
        if begun:
            lines[0] = begun

        rest, continues = int(edges[settled]), False
        if following and len(first) and after[-1] >= settled + (unit == "line"):
            rest = int(starts[-1])
            if continues := len(data) - rest > CHUNK:
                # Its last visible character is kept back, so that there is a sequel for certain.
                ends[-1] = rest = rest + len(data[rest:].decode().rstrip()[:-1].encode())
                continues = rest > starts[-1]
            if continues:
                begun = int(lines[-1])
            else:
                begun = begun if len(first) == 1 else 0
                starts, ends, lines = starts[:-1], ends[:-1], lines[:-1]
        else:
            begun = 0

        if unit == "line" and len(blank := np.flatnonzero(~filled[:settled])):
            report.skip("line", "blank", f"{name}, line {line + blank[0]}", len(blank))
        if len(starts):
            with_gaps = strings(view, np.column_stack([starts, ends]).ravel())
            texts = with_gaps.take(to_arrow(np.arange(0, len(with_gaps), 2)))
            yield texts, lines, bool(continues)
        line += int(np.searchsorted(edges, rest, "right")) - 1
        parts, carried = [data[rest:]], len(data) - rest
