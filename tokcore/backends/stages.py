"""What each library tells about its stages."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol


class Chunk(NamedTuple):
    """A stretch that the model splits on its own, with the ids that the library gives it."""

    text: str  # readable
    spelling: str  # as the model reads it, which for a byte-level one is another alphabet
    ids: tuple[int, ...]
    whole: bool = False  # a special or added token, which the model never sees


class Step(NamedTuple):
    action: str
    value: int | float | None  # a rank or a score
    pieces: tuple[str, ...]  # the word after this step
    ids: tuple[int | None, ...]  # None for what is not in the vocabulary


class Stages(Protocol):
    @property
    def normalisers(self) -> Sequence[str]: ...

    @property
    def splitters(self) -> Sequence[str]: ...

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        """The normalised text in parts, each with where it starts in `text`."""

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]: ...

    def steps(self, chunk: Chunk) -> list[Step]:
        """The model's work on one chunk, done again in the open."""


WORD_START = "▁"


def words(chunk: Chunk, pieces: Sequence[str]) -> Iterator[Chunk]:
    """Cut a chunk before the tokens that start a word, for a model that reads a text whole.

    Nothing was merged or matched across a boundary between tokens, so each side can be
    explained without the other.
    """
    text = chunk.spelling
    marks = [n for n, character in enumerate(text) if character == WORD_START]
    if len(marks) != "".join(pieces).count(WORD_START):
        yield chunk
        return
    start = first = seen = 0
    for index, piece in enumerate(pieces):
        if index and piece.startswith(WORD_START) and not pieces[index - 1].endswith(WORD_START):
            word = text[start : marks[seen]]
            yield Chunk(word, word, chunk.ids[first:index])
            start, first = marks[seen], index
        seen += piece.count(WORD_START)
    yield Chunk(text[start:], text[start:], chunk.ids[first:]) if start else chunk
