"""Run inputs through two tokenizers, and shrink those on which they differ."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from tokcore.text import readable
from tokcore.tokenizer import Tokenizer

Kind = Literal["splits differently", "same pieces, other ids", "decodes differently"]

# For each source and kind. Past this, more inputs only repeat the causes already found.
MOST_SHRUNK = 200
_MOST_ATTEMPTS = 1_000
_PROGRESS_EVERY = 100_000  # characters


class Input(NamedTuple):
    text: str
    file: str = ""
    line: int = 0


class Example(NamedTuple):
    text: str
    kind: Kind
    a: list[int]
    b: list[int]
    a_tokens: list[str]  # for "decodes differently", the one decoded text
    b_tokens: list[str]
    found_in: str


class Checked(NamedTuple):
    what: str
    inputs: int
    split_differently: int
    other_ids: int


class Finder:
    def __init__(self, a: Tokenizer, b: Tokenizer, progress: Callable[[str], object]) -> None:
        self.checked: list[Checked] = []
        self._pair = a, b
        self._progress = progress
        self._examples: list[Example] = []
        self._seen: set[tuple[Kind, str]] = set()

    @property
    def found_split(self) -> bool:
        return any(part.split_differently for part in self.checked)

    def examples(self) -> list[Example]:
        """The gravest kind first, and then in the order of their sources."""
        return sorted(self._examples, key=lambda example: get_args(Kind).index(example.kind))

    def run(
        self, what: str, inputs: Iterable[Input], keep_words: bool = False, decode: bool = False
    ) -> None:
        """Examples that differ only in their letters count as one, unless `keep_words`."""
        kinds: Counter[Kind | None] = Counter()
        unreported = _PROGRESS_EVERY
        for given in inputs:
            if unreported >= _PROGRESS_EVERY:
                self._progress(what)
                unreported = 0
            unreported += len(given.text)
            kind = self._kind(given.text, decode)
            kinds[kind] += 1
            if kind and kinds[kind] <= MOST_SHRUNK:
                place = f"{given.file}:{given.line}" if given.line else given.file or what
                self._keep(given.text, kind, place, keep_words and kind == "splits differently")
        split, renumbered = kinds["splits differently"], kinds["same pieces, other ids"]
        self.checked.append(Checked(what, kinds.total(), split, renumbered))

    def _kind(self, text: str, decode: bool) -> Kind | None:
        a, b = self._pair
        ours, theirs = a.encode(text), b.encode(text)
        if ours == theirs:
            return "decodes differently" if decode and a.decode(ours) != b.decode(ours) else None
        if len(ours) == len(theirs) and _pieces(a, ours) == _pieces(b, theirs):
            return "same pieces, other ids"
        return "splits differently"

    def _keep(self, text: str, kind: Kind, place: str, keep_words: bool) -> None:
        decode = kind == "decodes differently"
        text = shrink(text, lambda shorter: self._kind(shorter, decode) == kind)
        shape = (kind, _shape(text))
        if ((kind, text) if keep_words else shape) in self._seen:
            return
        self._seen |= {(kind, text), shape}
        ids = [tokenizer.encode(text) for tokenizer in self._pair]
        shown = [
            [t.decode(own)] if decode else [readable(t.token(i).bytes) for i in own]
            for t, own in zip(self._pair, ids, strict=True)
        ]
        self._examples.append(Example(text, kind, ids[0], ids[1], shown[0], shown[1], place))


def shrink(text: str, holds: Callable[[str], bool]) -> str:
    """Cut out ever smaller stretches for as long as `holds` stays true."""
    size, attempts = max(len(text) // 2, 1), 0
    while size and attempts < _MOST_ATTEMPTS:
        before, start = len(text), 0
        while start < len(text) and attempts < _MOST_ATTEMPTS:
            shorter = text[:start] + text[start + size :]
            attempts += 1
            if shorter and holds(shorter):
                text = shorter
            else:
                start += size
        size = max(min(size, len(text)) // 2, len(text) < before)
    return text


def _pieces(tokenizer: Tokenizer, ids: list[int]) -> list[bytes | None]:
    """However the vocabulary spells them; the unknown token has many names."""
    return [None if t.kind == "unknown" else t.bytes for t in map(tokenizer.token, ids)]


def _shape(text: str) -> str:
    classes = (c if c.isspace() else unicodedata.category(c)[0] for c in text)
    return "".join(name for name, _ in groupby(classes))
