"""A table of piece and id pairs, in which either side may have been edited."""

from collections.abc import Iterable
from typing import NamedTuple

from tokcore.backends.base import Tokenizer
from tokcore.operations.decode import Decoded
from tokcore.text import visible
from tokcore.tokens import Token

SPACE = "␣"


class Pair(NamedTuple):
    piece: str | None
    id: int | None


class EditedPairs(NamedTuple):
    """What each column of an edited table decodes to."""

    from_pieces: Decoded
    from_ids: Decoded
    notes: list[str]


def spelling(token: Token) -> str:
    """Return a piece as it can be typed in a cell, and unlike any other piece."""
    piece = token.piece if token.kind == "byte" else token.piece.replace("\\", "\\\\")
    return visible(piece).replace(SPACE, "\\u2423").replace(" ", SPACE)


def pairs(decoded: Decoded) -> list[Pair]:
    """Return the table's rows for a sequence, before any edit."""
    return [
        Pair(spelling(token) if token else None, token_id)
        for token_id, token in zip(decoded.ids, decoded.tokens, strict=True)
    ]


def read_pairs(tokenizer: Tokenizer, rows: Iterable[Pair]) -> EditedPairs:
    """Read each column on its own. An empty cell is skipped."""
    of_pieces, ids, notes = [], [], {}
    for piece, token_id in rows:
        if token_id is not None:
            ids.append(token_id)
        if not piece:
            continue
        found = _find(tokenizer, piece.replace(" ", SPACE), token_id)
        if found is None:
            as_text = tokenizer.encode(piece.replace(SPACE, " "))
            notes[piece] = f"Left out “{piece}”, which is not one piece. As text it is {as_text}."
        else:
            of_pieces.append(found)
    return EditedPairs(Decoded(tokenizer, of_pieces), Decoded(tokenizer, ids), list(notes.values()))


def _find(tokenizer: Tokenizer, piece: str, beside: int | None) -> int | None:
    # An untouched row needs no index, which takes a pass over the whole vocabulary.
    if beside is not None and beside in tokenizer and spelling(tokenizer.token(beside)) == piece:
        return beside
    return tokenizer.derived(_ids_by_spelling).get(piece)


def _ids_by_spelling(tokenizer: Tokenizer) -> dict[str, int]:
    tokens = list(tokenizer.vocabulary())
    # Few keyboards have Ġ or ▁, so a token's text finds it too, unless that is another's piece.
    by_text = {spelling(t._replace(piece=t.text)): t.id for t in tokens}
    return by_text | {spelling(t): t.id for t in tokens}
