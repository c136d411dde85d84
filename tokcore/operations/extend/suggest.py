"""Rank the words of a corpus by what adding them would save.

Every distinct run of non-spaces is encoded once, so a round costs far less than a pass over the
corpus. These figures only choose the words: `measure` gives the counts that are reported.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex
from icu4py.breakers import WordBreaker

from tokcore import memory
from tokcore.backends.huggingface.extended import encode_all, id_of
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.counting.cut import Cutter
from tokcore.operations.extend.held_out import Documents
from tokcore.operations.extend.trial import Trial

_RUN = regex.compile(r" ?\S{1,80}")
_WORD = regex.compile(r" ?\w+")
_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(r"[\p{Line_Break=Complex_Context}\p{Han}\p{Hiragana}\p{Katakana}]")
_MOST_RUNS = 100_000
_LONGEST_WORD = 40
_ROUNDS = 6
_PEAK_PER_BYTE = 25


class Suggester:
    """The words of a corpus, each with the tokens that adding it is thought to save."""

    def __init__(
        self,
        base: HuggingFace,
        corpus: Documents,
        given: Sequence[str],
        whole_words: bool,
        progress: Callable[[float], object],
    ) -> None:
        self._base, self._given, self._whole_words = base, given, whole_words
        self._progress = progress
        runs = _count_runs(base, corpus, progress)
        self._runs = {_mid_text(run): count for run, count in runs.items()}
        self._worth = self._estimates(runs)
        self._tried: set[str] = set()

    def drop(self, words: Iterable[str]) -> None:
        for word in words:
            self._worth.pop(word, None)

    def best(self, count: int) -> list[str]:
        """Return the words that save most. Estimates run high, so the leaders are tried out."""
        for number in range(_ROUNDS):
            self._progress(number / _ROUNDS)
            if self._tried.issuperset(self._leaders(count)):
                break
            self._try(self._leaders(count + count // 4 + 10))
        return self._leaders(count)

    def _leaders(self, count: int) -> list[str]:
        return heapq.nlargest(count, self._worth, key=self._worth.__getitem__)

    def _try(self, words: list[str]) -> None:
        trial = Trial(self._base, [*self._given, *words], self._whole_words)
        saved: Counter[str] = Counter()
        breaking = set()
        effects = trial.effects(list(self._runs))
        for count, effect in zip(self._runs.values(), effects, strict=True):
            for use in effect.uses:
                saved[use.word] += count * use.saved
            if effect.broken and len(suspects := {use.word for use in effect.uses}) == 1:
                breaking |= suspects
        self._worth |= {word: saved[word] for word in words}
        self._tried.update(words)
        self.drop(word for word in words if saved[word] <= 0 or word in breaking)

    def _estimates(self, runs: Counter[str]) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for run, count in runs.items():
            for word in _words(run):
                counts[word] += count
        words = [w for w in counts if counts[w.strip()] + counts[f" {w.strip()}"] > 1]
        encodings = encode_all(self._base, list(map(_mid_text, words)))
        lead = len(self._base.encode("a"))
        # A space can be part of a token, unless the tokenizer drops it or looks for whole words.
        with_space = not (self._base.implies_spaces or self._whole_words)
        worth: Counter[str] = Counter()
        for word, encoding in zip(words, encodings, strict=True):
            spaced = word.startswith(" ")
            extra = len(encoding.ids) - lead * spaced - 1
            if spaced and with_space:
                worth[word] += counts[word] * extra
            # Added bare, it leaves the space before it as a token of its own.
            alone = spaced and not self._base.implies_spaces
            worth[word.strip()] += counts[word] * (extra - alone)
        return {
            word: saved
            for word, saved in worth.items()
            if saved > 0
            and word not in self._given
            and id_of(self._base, word) is None
            and self._base.pipeline.normalise(word)
        }


def _count_runs(
    base: HuggingFace, corpus: Documents, progress: Callable[[float], object]
) -> Counter[str]:
    runs: Counter[str] = Counter()
    for part in filter(None, Cutter([base]).parts(corpus)):
        progress(corpus.share_read)
        size = len(part.texts.data) * _PEAK_PER_BYTE
        with memory.reserving(size, "Finding words", "Use less text."):
            runs.update(_RUN.findall("\n".join(part.texts.array.to_pylist())))
        if len(runs) > 5 * _MOST_RUNS:
            runs = Counter(dict(runs.most_common(2 * _MOST_RUNS)))
    return Counter(dict(runs.most_common(_MOST_RUNS)))


def _mid_text(run: str) -> str:
    """Return a run as it stands inside a text, since a text's first space is often special."""
    return f"a{run}" if run.startswith(" ") else run


def _words(run: str) -> Iterator[str]:
    for found in _WORD.findall(run):
        for word in WordBreaker(found, "en") if _UNSPACED.search(found) else [found]:
            if len(word) <= _LONGEST_WORD and _LETTER.search(word):
                yield word
