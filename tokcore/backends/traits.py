"""Which shortcuts are safe for a tokenizer. Of an unfamiliar one, nothing is assumed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from tokcore.backends.config import Json
from tokcore.backends.cuts import CHECKABLE, SEAM, USUAL_CUTS, Cut, spanned, touched


class BpeFile(NamedTuple):
    """A BPE tokenizer without its added tokens, in a form that an engine reads."""

    form: Literal["tokenizer.json", "ranks", "sentencepiece"]
    data: Json | bytes  # the first form is JSON that is not yet written
    scheme: str | None = None  # a rank file's pattern
    ids: Sequence[int] = ()  # the real id of each of a rank file's ranks
    probes: Sequence[str] = ()  # texts on which the engine must be tried first


class PlainToken(NamedTuple):
    """An added token that is matched just as it is written, whatever stands beside it."""

    id: int
    content: str
    special: bool
    normalized: bool = False  # such a token is looked for after the others


@dataclass(frozen=True)
class Bpe:
    """A BPE engine gives this tokenizer's ids."""

    file: Callable[[], BpeFile]  # raises ValueError for a vocabulary that no engine runs exactly
    plain_tokens: Sequence[PlainToken] = ()  # an engine can match these by itself
    # Where a pattern splits the text: whether the library's version of Unicode has a character.
    knows: Callable[[str], bool] | None = None
    composes: bool = False  # the file leaves out an NFC normaliser
    splits_digits: bool = False  # and a step that sets each digit apart before the pattern runs
    familiar: bool = True  # false where the engine must run a pattern that it has no name for


@dataclass(frozen=True)
class ByWords:
    """The pipeline splits at whitespace and drops it, so a word's ids are its own."""

    # Whether it also splits around a character. Only BERT's is known to, and nowhere else.
    isolates: Callable[[str], bool] | None
    starts_word: Callable[[int], bool] | None  # of an id, where tokens tell
    opens_word: Callable[[str], bool]  # whether a first character makes sure of such a token


@dataclass(frozen=True)
class Traits:
    # The special and added tokens, as they are written and as the library matches them.
    typed: tuple[str, ...]
    cuts: frozenset[Cut] = frozenset()  # where cutting a text changes no id
    seams: frozenset[Cut] = frozenset()  # where it may not, so that a check is worth trying
    # Whether the model reads a text whole, but no token spans a seam. If not, the
    # pre-tokenizer must cut at the seam too.
    reads_whole: bool = False
    # Put before a text that follows a cut, this takes the mark that a text's start would get.
    lead: str = ""
    # The only bytes that can make a text lose anything; None if any can.
    lossy_bytes: bytes | None = None
    shortcut: Bpe | ByWords | None = None

    def with_pattern(self, scheme: str, shortcut: Bpe) -> "Traits":
        """Return the traits of a byte-level BPE that splits by one of the known patterns."""
        # GPT-2's pattern keeps "\r\n" together at the end of a text, but not before a word.
        cuts = USUAL_CUTS - {"after-crlf"} if scheme == "gpt2" else USUAL_CUTS
        return replace(self, cuts=cuts, shortcut=shortcut)

    def with_byte_fallback(self, pieces: list[str], marks_start: bool, shortcut: Bpe) -> "Traits":
        """Return those of a BPE over the whole text: no merge crosses what no token spans."""
        unspanned = (USUAL_CUTS | CHECKABLE) - spanned(pieces)
        # The lead must stay a token of its own, and must not make the text start afresh.
        if marks_start and any("\n" in piece for piece in {*pieces} - {"\n"} | {*self.typed}):
            unspanned = frozenset()
        return replace(
            self,
            cuts=unspanned & USUAL_CUTS,
            seams=unspanned & CHECKABLE,
            reads_whole=True,
            lead="\n" if marks_start else "",
            lossy_bytes=b"",
            shortcut=shortcut,
        )

    def clear_of_added_tokens(self) -> "Traits":
        too_long_to_see = any(len(token.encode()) > SEAM for token in self.typed)
        seams = frozenset() if too_long_to_see else self.seams
        return replace(self, cuts=self.cuts - touched(self.typed), seams=seams)
