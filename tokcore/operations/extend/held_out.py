"""The text to learn from, and the unseen text to measure on.

A document is held out by its hash, so its copies all fall on one side, in whatever order they come.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal, TypeAlias
from zlib import crc32

import numpy as np

from tokcore.errors import TokcoreError
from tokcore.limits import MB
from tokcore.ragged import from_strings, to_arrow
from tokcore.reading import Batch, Corpus, Options
from tokcore.text import counted
from tokcore.wording import option

_SHARE = 0.1
_MOST_HELD_OUT = 5 * MB  # more would take time, and change no figure
_LONGEST = 100_000  # characters in a document that stays whole
_FEW = 20  # documents
_HASHES = 2**32
_REPEATS = (
    "The corpus repeats a few texts, so what was held out was also learned from, and the saving "
    "flatters. Measure on other text" + option("eval") + "."
)

MeasuredOn = Literal["held-out", "evaluation", "corpus"]
Progress = Callable[[str, float], object]  # what is being done, and the share that is done


@dataclass(frozen=True)
class CorpusSide:
    """The documents of a corpus whose hashes are in a range. It is read as the corpus is."""

    corpus: Corpus
    longest: int
    hashes: range = range(_HASHES)
    by_place: bool = False  # hash each one's number too

    @property
    def share_read(self) -> float:
        return self.corpus.share_read

    def __iter__(self) -> Iterator[Batch]:
        for batch, texts, rows, hashes in self.hashed():
            kept = [n for n, own in enumerate(hashes) if own in self.hashes]
            chosen = np.array(rows, np.int64)[kept]
            yield replace(
                batch,
                texts=from_strings(texts[n] for n in kept),
                groups=batch.groups.take(to_arrow(chosen)),
                lines=batch.lines[chosen],
                continues=False,
            )

    def hashed(self) -> Iterator[tuple[Batch, list[str], list[int], list[int]]]:
        """Yield each batch with its documents, their rows and their hashes.

        A long document counts as several, each a passage that ends with a line if one is near.
        """
        passage = re.compile(rf"(?s).{{1,{self.longest // 20}}}(?:[^\n]{{0,2000}}\n|\S{{0,2000}})")
        places = count()
        for batch in self.corpus:
            texts, rows = [], []
            for row, text in enumerate(batch.texts.to_pylist()):
                passages = passage.findall(text) if len(text) > self.longest else [text]
                texts += passages
                rows += [row] * len(passages)
            hashes = [
                crc32(text.strip().encode(), next(places) if self.by_place else 0) for text in texts
            ]
            yield batch, texts, rows, hashes


Documents: TypeAlias = Corpus | CorpusSide


@dataclass(frozen=True)
class Split:
    """A corpus, the part of it to learn from, and the text to measure on."""

    corpus: Corpus
    learning: Documents
    unseen: Documents
    measured_on: MeasuredOn

    def notes(self) -> list[str]:
        """Return what there is to say of the text, once it has been read."""
        notes = self.corpus.report.notes(groups=False)
        if isinstance(self.unseen, CorpusSide):
            return [*notes, _REPEATS] if self.unseen.by_place else notes
        if self.unseen is not self.corpus:
            notes += ["Evaluation text: " + n for n in self.unseen.report.notes(groups=False)]
            if both := _files(self.corpus) & _files(self.unseen):
                notes.append(
                    f"The corpus has {counted(len(both), 'file')} of the evaluation text too, so "
                    "the saving flatters. Measure on text that is not learned from."
                )
        return notes


def _files(corpus: Corpus) -> set[tuple[str, int]]:
    return {(os.path.realpath(file.name), file.size) for file in corpus.files}


def split(corpus: Corpus, evaluation: Corpus | None) -> Split:
    """Return the whole corpus and the evaluation text or, without that, two sides of the corpus."""
    if evaluation:
        ungrouped = corpus.with_options(replace(corpus.options, group_by=None))
        learning = _fitted(ungrouped, evaluation)
        return Split(learning, learning, _fitted(evaluation, corpus), "evaluation")
    size = 0
    for batch in corpus:
        if (size := size + sum(map(len, batch.texts.to_pylist()))) > _FEW * _LONGEST:
            break
    whole = CorpusSide(corpus, min(max(size // _FEW, 400), _LONGEST))
    hashes = _first_hashes(whole)
    if 2 * len(set(hashes)) <= min(len(hashes), _FEW):
        whole = replace(whole, by_place=True)
        hashes = _first_hashes(whole)
    if len(set(hashes)) < 2:
        raise TokcoreError(
            "The corpus is too small to hold a part of it out. Give more text, or other text to "
            "measure on" + option("eval") + "."
        )
    share = min(_SHARE, _MOST_HELD_OUT / max(corpus.size, size))
    bound = min(max(int(share * _HASHES), min(hashes) + 1), max(hashes))  # neither side is empty
    sides = replace(whole, hashes=range(bound, _HASHES)), replace(whole, hashes=range(bound))
    return Split(corpus, *sides, "held-out")


def _first_hashes(whole: CorpusSide) -> list[int]:
    found: list[int] = []
    for *_, hashes in whole.hashed():
        found += hashes
        if len(set(found)) > 50 * _FEW or len(found) > 5_000 * _FEW:
            break
    return found


def _fitted(corpus: Corpus, other: Corpus) -> Corpus:
    """Return the corpus without the reading options that only the other one can use."""
    names = ("unit", "encoding", "header", "as_text")
    unused = [name for name in names if other.takes(name) and not corpus.takes(name)]
    if _has_columns(other) and not _has_columns(corpus):
        unused += ["text_columns", "group_by"]
    defaults = {name: getattr(Options(), name) for name in unused}
    return corpus.with_options(replace(corpus.options, **defaults))


def _has_columns(corpus: Corpus) -> bool:
    return bool(corpus.first_table()) if corpus.files else not corpus.takes("unit")
