"""Why a text is split as it is: the stages from the text to its ids, and one word's steps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import chain, groupby
from typing import NamedTuple

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.backends.stages import Chunk, Step
from tokcore.errors import TokcoreError, library_errors
from tokcore.loading import TokenizerLike, as_tokenizer
from tokcore.result import JsonObject, Result, Table
from tokcore.table import Row
from tokcore.text import clean, counted
from tokcore.tokens import Change, ChangeKind, Token, Tokenization

_RULES = {
    "BPE": "BPE merges the best neighbouring pair (lowest rank, or highest score) until no pair "
    "is left to merge.",
    "Unigram": "Unigram adds up the pieces' scores (log probabilities) for every possible split. "
    "These are the best, with the highest last.",
    "WordPiece": "WordPiece takes the longest piece that starts the word, then does the same with "
    "the rest.",
}

_LONGEST_DIFF = 100  # comparing costs the square of the length


class WordSteps(NamedTuple):
    """One chunk, with the steps that turn it into its tokens."""

    chunk: Chunk
    steps: list[Step]


@dataclass(frozen=True, repr=False)
class Steps(Table):
    """How a word became its tokens. The last step of each chunk is its real tokens."""

    algorithm: str
    words: list[WordSteps]  # several where the pre-tokenizer cuts what was asked for

    columns = ("step", "action", "rank_or_score", "pieces", "ids")

    def __repr__(self) -> str:
        return f"<Steps of {self.algorithm} for {self.word[:40]!r}: {len(self.rows())}>"

    @property
    def word(self) -> str:
        return "".join(word.chunk.text for word in self.words)

    @property
    def rule(self) -> str:
        return _RULES.get(self.algorithm, "This model looks each unit up in its vocabulary.")

    def rows(self) -> list[Row]:
        return [
            {
                "step": number,
                "action": step.action,
                "rank_or_score": step.value,
                "pieces": " ".join(f"[{piece}]" for piece in step.pieces),
                "ids": " ".join("?" if i is None else str(i) for i in step.ids),
            }
            for word in self.words
            for number, step in enumerate(word.steps, 1)
        ]


def _replay(tokenizer: Tokenizer, chunks: Sequence[Chunk]) -> Steps:
    length = sum(len(chunk.text) for chunk in chunks)
    limits.WORD_CHARACTERS.check(
        length, f"A word of {counted(length, 'character')}", "Choose a shorter one."
    )
    return Steps(tokenizer.algorithm, [WordSteps(c, _steps(tokenizer, c)) for c in chunks])


def _steps(tokenizer: Tokenizer, chunk: Chunk) -> list[Step]:
    if chunk.whole:
        action = "A special or added token: matched whole, before the model runs"
        return [Step(action, None, (chunk.text,), chunk.ids)]
    steps = tokenizer.stages.steps(chunk)
    if steps[-1].ids != chunk.ids:
        raise TokcoreError(
            f"{tokenizer.name} splits this word by a rule that tokcore cannot replay, so the "
            "steps would be wrong. Its tokens are right; choose another word."
        )
    return steps


class Stage(NamedTuple):
    """One stage from text to ids, with the parts that the text is in after it."""

    name: str
    summary: str
    parts: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """The stages of a text's split. Its table has a row for each chunk."""

    tokenizer: Tokenizer
    text: str
    ids: list[int]  # without the added special tokens
    add_special: bool
    parse_special: bool
    chunks: list[Chunk]
    prefix: list[Token]  # the special tokens that were added before the text
    suffix: list[Token]

    columns = ("chunk", "text", "tokens", "pieces", "ids")

    def __repr__(self) -> str:
        sizes = (len(self.changes), len(self.chunks), self.tokenization.count)
        return f"<Explanation: {', '.join(map(counted, sizes, ('change', 'chunk', 'token')))}>"

    @cached_property
    def tokenization(self) -> Tokenization:
        return self.tokenizer.aligned(self.text, self.ids, self.add_special, self.parse_special)

    @cached_property
    def _normal_parts(self) -> list[tuple[int, str]]:
        with _replaying(self.tokenizer):
            return list(self.tokenizer.stages.normalise(clean(self.text)[0], self.parse_special))

    @cached_property
    def normalised(self) -> str:
        return "".join(part for _, part in self._normal_parts)

    @cached_property
    def changes(self) -> list[Change]:
        """What the normaliser did, in order."""
        return list(_changes(clean(self.text)[0], self._normal_parts))

    def rows(self) -> list[Row]:
        distinct: dict[Chunk, Row] = {
            chunk: {
                "text": chunk.text,
                "tokens": len(chunk.ids),
                "pieces": " ".join(f"[{self.tokenizer.token(i).piece}]" for i in chunk.ids),
                "ids": " ".join(map(str, chunk.ids)),
            }
            for chunk in set(self.chunks)
        }
        return [{"chunk": number, **distinct[chunk]} for number, chunk in enumerate(self.chunks)]

    @property
    def notes(self) -> list[str]:
        return self.tokenization.notes

    def to_dict(self, word: str | int | None = None) -> JsonObject:
        """Return the tokens and their stages, with the steps of `why(word)`."""
        steps = self.why(word)
        stages = {
            "normalised": self.normalised,
            "changes": self.change_rows(),
            "chunks": [{"text": chunk.text, "ids": list(chunk.ids)} for chunk in self.chunks],
            "prefix": [token.id for token in self.prefix],
            "suffix": [token.id for token in self.suffix],
            "word": steps.word,
            "steps": [
                {**step._asdict(), "pieces": list(step.pieces), "ids": list(step.ids)}
                for each in steps.words
                for step in each.steps
            ],
        }
        return {**self.tokenization.to_dict(), "stages": stages}

    def change_rows(self) -> list[Row]:
        text = clean(self.text)[0]
        return [
            {"start": start, "end": end, "before": text[start:end], "after": result}
            for _, start, end, result in self.changes
        ]

    @cached_property
    def stages(self) -> list[Stage]:
        tokenizer, stages = self.tokenizer, self.tokenizer.stages
        normalising = "none; this tokenizer has no normaliser"
        if stages.normalisers:
            normalising = f"{counted(len(self.changes), 'change')} by {_names(stages.normalisers)}"
        splitting = f"{counted(len(self.chunks), 'chunk')} by {_names(stages.splitters)}"
        if not stages.splitters:
            splitting = "none; the model reads the text whole, shown here cut at word starts"
        own = self.ids
        tokens = map(tokenizer.token, set(own))
        shown = {token.id: token.text if self._in_bytes else token.piece for token in tokens}
        added = [token.piece for token in (*self.prefix, *self.suffix)]
        adding = f"{len(self.prefix)} before the text and {len(self.suffix)} after"
        if not added:
            adding = "none; adding is off" if tokenizer.prefix + tokenizer.suffix else "none"
        return [
            Stage("Normalisation", normalising, [self.normalised]),
            Stage("Pre-tokenizer chunks", splitting, [chunk.text for chunk in self.chunks]),
            Stage("Tokens", f"{len(own):,} by {tokenizer.algorithm}", [shown[i] for i in own]),
            Stage("Added special tokens", adding, added),
        ]

    @cached_property
    def _in_bytes(self) -> bool:
        """Whether pieces are in a byte-level alphabet, which people cannot read."""
        return any(chunk.text != chunk.spelling for chunk in self.chunks)

    @property
    def example(self) -> int | None:
        """The chunk that makes the best example: a long, plain word that is split."""

        def interest(chunk: Chunk) -> tuple[bool, int, bool, int]:
            normal = sum(self.tokenizer.token(i).kind == "normal" for i in chunk.ids)
            plain = chunk.text[1:].isalpha()  # after a space or a word-start mark
            return len(chunk.text.encode()) <= 24, min(normal, 2), plain, len(chunk.text)

        longest = limits.WORD_CHARACTERS.value
        fitting = [chunk for chunk in dict.fromkeys(self.chunks) if len(chunk.text) <= longest]
        return self.chunks.index(max(fitting, key=interest)) if fitting else None

    def why(self, word: str | int | None = None) -> Steps:
        """Return the steps for a word of the text or a chunk's number, or else a telling word."""
        if isinstance(word, str):
            return _replay(self.tokenizer, list(self._chunks_of(word)))
        number = self.example if word is None else word
        if number is not None and not 0 <= number < len(self.chunks):
            raise TokcoreError(
                f"There is no chunk {number}. Choose one of the {len(self.chunks):,}, from 0."
            )
        return _replay(self.tokenizer, [] if number is None else [self.chunks[number]])

    def _chunks_of(self, word: str) -> Iterator[Chunk]:
        text = self.tokenization.text
        # Where it stands alone, if it does: "in" should not find "tokenizing".
        found = re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)
        start = found.start() if found else text.find(word)
        if start < 0 or not word:
            raise TokcoreError(f"The text does not have “{word}”. Choose a word from it.")
        inside = (self.tokenization.starts < start + len(word)) & (self.tokenization.ends > start)
        first = len(self.prefix)
        for chunk in self.chunks:
            if inside[first : first + len(chunk.ids)].any():
                yield chunk
            first += len(chunk.ids)


def _names(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def explain(
    tokenizer: TokenizerLike, text: str, add_special: bool = False, parse_special: bool = True
) -> Explanation:
    """Return the stages of a text's split. `.why(word)` gives one word's steps."""
    loaded = as_tokenizer(tokenizer)
    ids = loaded.encode(text, parse_special=parse_special)
    with _replaying(loaded):
        chunks = list(loaded.stages.chunks(clean(text)[0], parse_special))
        if [i for chunk in chunks for i in chunk.ids] != ids:
            raise ValueError("replaying them gives other ids")
    sides = (loaded.prefix, loaded.suffix) if add_special else ((), ())
    prefix, suffix = (list(map(loaded.token, side)) for side in sides)
    return Explanation(loaded, text, ids, add_special, parse_special, chunks, prefix, suffix)


def _replaying(tokenizer: Tokenizer) -> AbstractContextManager[None]:
    return library_errors(
        f"The stages of {tokenizer.name} cannot be shown", "Its tokens are still right."
    )


def _changes(text: str, parts: Iterable[tuple[int, str]]) -> Iterator[Change]:
    """Yield where the parts differ from the text that they came from, joining neighbours."""
    narrowed = cache(lambda before, after: list(_narrowed(before, after)))
    made: dict[int, str] = {0: ""}
    latest = 0
    for start, part in parts:
        latest = max(latest, start)
        made[latest] = made.get(latest, "") + part
    ends = chain(list(made)[1:], [len(text)])
    spans = ((start, end, part) for (start, part), end in zip(made.items(), ends, strict=True))
    for same, group in groupby(spans, lambda span: text[span[0] : span[1]] == span[2]):
        if same:
            continue
        run = list(group)
        start, end, after = run[0][0], run[-1][1], "".join(part for *_, part in run)
        for kind, first, last, result in narrowed(text[start:end], after):
            yield Change(kind, start + first, start + last, result)


def _narrowed(before: str, after: str) -> Iterator[Change]:
    """Yield only what changed. Libraries pin an insertion on a neighbour that did not."""
    edits: Sequence[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) < _LONGEST_DIFF and not set(before).isdisjoint(after):
        edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for edit, start, end, first, last in edits:
        if edit != "equal":
            kind: ChangeKind = "rewritten" if first < last else "dropped"
            yield Change(kind, start, end, after[first:last])
