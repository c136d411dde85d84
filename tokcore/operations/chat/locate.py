"""Where each message's turn, and each piece of its text, lies in a rendered conversation."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from os.path import commonprefix
from typing import NamedTuple

from tokcore.operations.chat.marks import TOOLS, Mark, Marker, Piece, read_marks
from tokcore.operations.chat.rendering import Render, attempt
from tokcore.operations.chat.sandbox import Span
from tokcore.tokens import non_whitespace


class Located(NamedTuple):
    turns: dict[int, Span]  # by message
    found: list[tuple[Piece, Span]]
    missing: list[Piece]  # not rendered, or not in full
    starts: dict[int, int]  # where each message's first piece begins


def shared_start(a: str, b: str) -> int:
    if a.startswith(b) or b.startswith(a):
        return min(len(a), len(b))
    return len(commonprefix([a, b]))  # noqa: RUF071 (these are not paths)


def shared_end(a: str, b: str) -> int:
    return shared_start(a[::-1], b[::-1])


def locate(render: Render, marker: Marker, text: str, marked_text: str | None) -> Located:
    """`marked_text` is the marked conversation's, with turn marks."""
    conversation = marker.conversation
    copy, marks = read_marks(marked_text or "")
    exact = copy == text
    turn_marks = _turn_marks(marks)
    if not exact:  # the template reacts to the marks, as by parsing or measuring a text
        real, turn_marks = read_marks(attempt(render, conversation, True) or "")
        if real != text:
            turn_marks = []
            copy, marks = read_marks(attempt(render, marker.marked) or "")
            exact = copy == text
        if [m.number for m in _turn_marks(marks)] != [m.number for m in turn_marks]:
            marks = []
    placed = list(_place(marker.pieces, copy, marks, text, turn_marks))
    found = [(marker.pieces[number], span) for number, span, _ in placed]
    turns = _turns(text, turn_marks, found, conversation.roles)
    whole = {number for number, _, is_whole in placed if is_whole}
    missing = []
    for number, piece in enumerate(marker.pieces):
        if number in whole or piece.text.isspace():
            continue
        start = -1 if exact else text.rfind(piece.text, *turns.get(piece.owner, (0, len(text))))
        if start < 0:
            missing.append(piece)
        else:
            found.append((piece, (start, start + len(piece.text))))
    starts = {piece.owner: span[0] for piece, span in sorted(found, key=lambda f: -f[1][0])}
    return Located(turns, [(p, p.widened(text, *span)) for p, span in found], missing, starts)


def _turn_marks(marks: list[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.kind == "t"]


def _place(
    pieces: list[Piece], copy: str, marks: list[Mark], text: str, turn_marks: list[Mark]
) -> Iterator[tuple[int, Span, bool]]:
    """Each marked piece's span in `text`, and whether it is all there. Turns line the two up."""
    inside: list[list[Mark]] = [[]]
    for mark in marks:
        if mark.kind == "t":
            inside.append([])
        elif mark.number is not None and mark.number < len(pieces):
            inside[-1].append(mark)
    theirs = pairwise([0, *(mark.position for mark in _turn_marks(marks)), len(copy)])
    ours = pairwise([0, *(mark.position for mark in turn_marks), len(text)])
    for some, (first, last), (start, end) in zip(inside, theirs, ours, strict=False):
        if some:
            a, b = copy[first:last], text[start:end]
            moved = [Mark(kind, number, position - first) for kind, number, position in some]
            for number, (left, right), is_whole in _fit(pieces, a, moved, b):
                yield number, (start + left, start + right), is_whole


def _fit(
    pieces: list[Piece], copy: str, marks: list[Mark], text: str
) -> Iterator[tuple[int, Span, bool]]:
    """Positions carry over where the two agree. Between, a piece is looked for, or takes all."""
    head = shared_start(copy, text)
    tail = 0 if copy == text else shared_end(copy[head:], text[head:])

    def carry(position: int, otherwise: int) -> int:
        if position <= head:
            return position
        return position + len(text) - len(copy) if position >= len(copy) - tail else otherwise

    for key, group in groupby(marks, lambda mark: mark.number):
        number, run = key or 0, list(group)
        piece = pieces[number].text
        pairs = [(a.position, b.position) for a, b in pairwise(run) if a.kind + b.kind == "se"]
        for first, last in pairs:
            span = carry(first, head), carry(last, len(text) - tail)
            if copy != text and text[slice(*span)] != copy[first:last]:
                at = text.find(piece, span[0])
                span = span if at < 0 else (at, at + len(piece))
            written = copy[first:last]
            yield number, span, written == piece or non_whitespace(written) >= non_whitespace(piece)
        if not pairs:  # one end was cut off
            at = carry(run[0].position, head)
            if run[0].kind == "s":
                yield number, (at, at + shared_start(text[at : at + len(piece)], piece)), False
            else:
                kept = shared_end(text[max(at - len(piece), 0) : at], piece)
                yield number, (at - kept, at), False


def _turns(
    text: str, marks: list[Mark], found: list[tuple[Piece, Span]], roles: list[str]
) -> dict[int, Span]:
    """Several loops may pass over a message. Its turn holds its text, or else is the longest."""
    anchors = {piece.owner: span[0] for piece, span in reversed(found)}
    best: dict[int, tuple[bool, int, Span]] = {}
    speaker, opened = None, 0
    for index, group in groupby(_written(len(text), marks, found, len(roles)), itemgetter(0)):
        run = list(group)
        start, end = run[0][1], run[-1][2]
        if index == speaker:  # it goes on after tools' results that were written within it
            start = opened
        elif index is None or roles[index] != "tool":
            speaker, opened = index, start
        if index is not None and not text[start:end].isspace():
            rank = (start <= anchors.get(index, -1) < end, end - start, (start, end))
            best[index] = max(rank, best.get(index, rank))
    return {index: best[index][2] for index in sorted(best)}


def _written(
    length: int, marks: list[Mark], found: list[tuple[Piece, Span]], count: int
) -> Iterator[tuple[int | None, int, int]]:
    """Each stretch between turn marks, after its message. A copy is told by the text in it."""
    pieces = sorted((span[0], piece.owner) for piece, span in found if piece.owner != TOOLS)
    for (_, index, start), (_, _, end) in pairwise([*marks, Mark("t", None, length)]):
        if index is not None and index >= count:
            inside = pieces[bisect_left(pieces, (start,)) : bisect_left(pieces, (end,))]
            index = max((owner for _, owner in inside), default=None)
        if start < end:
            yield index, start, end
