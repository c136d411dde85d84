"""Text files: one document each, or one for each paragraph or line."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import pyarrow.compute as pc

from tokcore.operations.corpus.read.contents import CHUNK, unix_line_ends
from tokcore.operations.corpus.read.options import Unit
from tokcore.operations.corpus.read.report import FileReading
from tokcore.operations.corpus.read.rows import Rows, line_edges, spans
from tokcore.ragged import to_arrow, to_numpy


def documents(chunks: Iterator[bytes], unit: Unit, reading: FileReading) -> Iterator[Rows]:
    if unit != "file":
        yield from _split(chunks, unit, reading)
        return
    for chunk, following in pairwise(chain(chunks, [b""])):
        yield Rows([spans(chunk, [0, len(chunk)])], np.zeros(1, np.int64), bool(following))


def _split(chunks: Iterator[bytes], unit: Unit, reading: FileReading) -> Iterator[Rows]:
    """What a chunk leaves unfinished is carried over, or sent on in part once it is long."""
    parts: list[bytes] = []
    line, carried, begun = 1, 0, 0  # `begun`: the first line of a document that was sent in part
    for chunk, following in pairwise(chain(chunks, [b""])):
        parts.append(unix_line_ends(chunk))
        if following and sum(map(len, parts)) < 2 * carried:
            continue  # only a vast run of spaces is carried so far; don't scan it again and again
        data = b"".join(parts)
        edges = line_edges(data)
        filled = ~to_numpy(pc.utf8_is_space(spans(data, edges)))
        undecided = bool(following) and not data.endswith(b"\n")
        settled = len(filled) - undecided  # how many lines are whole
        if unit == "line":
            first = np.flatnonzero(filled)
            after = first + 1
        else:
            changes = np.flatnonzero(np.diff(filled, prepend=False, append=False))
            first, after = changes[::2], changes[1::2]
        starts, ends = edges[first], edges[after]
        ends -= np.frombuffer(data, np.uint8)[ends - 1] == ord("\n")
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
                begun *= len(first) == 1
                starts, ends, lines = starts[:-1], ends[:-1], lines[:-1]
        else:
            begun = 0

        if unit == "line" and len(blank := np.flatnonzero(~filled[:settled])):
            reading.report.skip("line", "blank", reading.at(line + blank[0]), len(blank))
        if len(starts):
            with_gaps = spans(data, np.column_stack([starts, ends]).ravel())
            texts = with_gaps.take(to_arrow(np.arange(0, len(with_gaps), 2)))
            yield Rows([texts], lines, bool(continues))
        line += int(np.searchsorted(edges, rest, "right")) - 1
        parts, carried = [data[rest:]], len(data) - rest
