"""Where each message's turn, and each passage of its text, lies in a rendered conversation."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from tokcore.operations.chat.marks import RESULT, TOOLS, FoundMark, Marker, Passage, read_marks
from tokcore.operations.chat.rendering import Render, try_render
from tokcore.operations.chat.spans import Span, shared_end, shared_start
from tokcore.tokens import non_whitespace


class Located(NamedTuple):
    """What the marks show of a rendered conversation."""

    turns: dict[int, Span]  # by message
    found: list[tuple[Passage, Span]]
    missing: list[Passage]  # not rendered, or not in full
    changed: list[tuple[Passage, str]]  # in full, but written otherwise, as by escaping
    results: list[Span]  # tools' results that an assistant's own message holds
    starts: dict[int, int]  # where each message's first passage begins


def locate(render: Render, marker: Marker, text: str, marked_text: str | None) -> Located:
    """Return where the turns and passages lie in `text`.

    `marked_text` is the rendering of the marked conversation, with turn marks, or None if the
    format refused it.
    """
    conversation = marker.conversation
    copy, marks = read_marks(marked_text or "")
    exact = copy == text
    turn_marks = _turn_marks(marks)
    if not exact:  # the template reacts to the marks, as by parsing or measuring a text
        real, turn_marks = read_marks(try_render(render, conversation, True) or "")
        if real != text:
            turn_marks = []
            copy, marks = read_marks(try_render(render, marker.marked) or "")
            exact = copy == text
        if [m.number for m in _turn_marks(marks)] != [m.number for m in turn_marks]:
            marks = []
    placed = list(_place(marker.passages, copy, marks, text, turn_marks))
    found = [(marker.passages[number], span) for number, span, _ in placed]
    results = [(a.position, b.position) for a, b in pairwise(turn_marks) if a.number == RESULT]
    of_messages = [mark for mark in turn_marks if mark.number != RESULT]
    turns = _turns(text, of_messages, found, conversation.roles)
    whole, changed = set(), []
    for number, _, written in placed:
        passage = marker.passages[number]
        if written == passage.text or non_whitespace(written) >= non_whitespace(passage.text):
            whole.add(number)
            if written != passage.text and written.split() != passage.text.split():
                changed.append((passage, written))
    missing = []
    for number, passage in enumerate(marker.passages):
        if number in whole or passage.text.isspace():
            continue
        start = -1 if exact else text.rfind(passage.text, *turns.get(passage.owner, (0, len(text))))
        if start < 0:
            missing.append(passage)
        else:
            found.append((passage, (start, start + len(passage.text))))
    starts = {passage.owner: span[0] for passage, span in sorted(found, key=lambda f: -f[1][0])}
    found = [(passage, passage.widened(text, *span)) for passage, span in found]
    return Located(turns, found, missing, changed, results, starts)


def _turn_marks(marks: list[FoundMark]) -> list[FoundMark]:
    return [mark for mark in marks if mark.kind == "t"]


def _place(
    passages: list[Passage],
    copy: str,
    marks: list[FoundMark],
    text: str,
    turn_marks: list[FoundMark],
) -> Iterator[tuple[int, Span, str]]:
    """Yield each marked passage's number, its span in `text`, and what was written for it.

    `copy` is the marked rendering without its marks. It can differ from `text`, so the two are
    lined up turn by turn.
    """
    inside: list[list[FoundMark]] = [[]]
    for mark in marks:
        if mark.kind == "t":
            inside.append([])
        elif mark.number is not None and mark.number < len(passages):
            inside[-1].append(mark)
    theirs = pairwise([0, *(mark.position for mark in _turn_marks(marks)), len(copy)])
    ours = pairwise([0, *(mark.position for mark in turn_marks), len(text)])
    for some, (first, last), (start, end) in zip(inside, theirs, ours, strict=False):
        if some:
            a, b = copy[first:last], text[start:end]
            moved = [FoundMark(kind, number, position - first) for kind, number, position in some]
            for number, (left, right), written in _fit(passages, a, moved, b):
                yield number, (start + left, start + right), written


def _fit(
    passages: list[Passage], copy: str, marks: list[FoundMark], text: str
) -> Iterator[tuple[int, Span, str]]:
    """Yield what `_place` does, within one turn.

    Positions carry over where the two texts agree. Where they differ, a passage is searched for, or
    else takes all that differs.
    """
    head = shared_start(copy, text)
    tail = 0 if copy == text else shared_end(copy[head:], text[head:])

    def carry(position: int, otherwise: int) -> int:
        if position <= head:
            return position
        return position + len(text) - len(copy) if position >= len(copy) - tail else otherwise

    for key, group in groupby(marks, lambda mark: mark.number):
        number, run = key or 0, list(group)
        passage = passages[number].text
        pairs = [(a.position, b.position) for a, b in pairwise(run) if a.kind + b.kind == "se"]
        for first, last in pairs:
            span = carry(first, head), carry(last, len(text) - tail)
            if copy != text and text[slice(*span)] != copy[first:last]:
                at = text.find(passage, span[0])
                span = span if at < 0 else (at, at + len(passage))
            yield number, span, copy[first:last]
        if not pairs:  # one end was cut off
            at = carry(run[0].position, head)
            if run[0].kind == "s":
                yield number, (at, at + shared_start(text[at : at + len(passage)], passage)), ""
            else:
                kept = shared_end(text[max(at - len(passage), 0) : at], passage)
                yield number, (at - kept, at), ""


def _turns(
    text: str, marks: list[FoundMark], found: list[tuple[Passage, Span]], roles: list[str]
) -> dict[int, Span]:
    """Return each message's turn.

    Several loops may pass over a message. Its turn is the pass that holds its text, or else the
    longest.
    """
    anchors = {passage.owner: span[0] for passage, span in reversed(found)}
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
    length: int, marks: list[FoundMark], found: list[tuple[Passage, Span]], count: int
) -> Iterator[tuple[int | None, int, int]]:
    """Yield the message, start and end of each stretch between turn marks.

    A message that the template copied has no index of its own, so it is told by the text in it.
    """
    passages = sorted((span[0], passage.owner) for passage, span in found if passage.owner != TOOLS)
    for (_, index, start), (_, _, end) in pairwise([*marks, FoundMark("t", None, length)]):
        if index is not None and index >= count:
            inside = passages[bisect_left(passages, (start,)) : bisect_left(passages, (end,))]
            index = max((owner for _, owner in inside), default=None)
        if start < end:
            yield index, start, end
