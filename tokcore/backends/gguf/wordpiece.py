"""A GGUF file's WordPiece vocabulary, which llama.cpp calls the model `bert`.

The file marks the tokens that start a word with `▁`. They are shown as BERT's own files have
them, with `##` on the others. No normaliser of the library does what llama.cpp's does, so the
words are found and matched here.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

import regex
import tokenizers

from tokcore.backends import bounds
from tokcore.backends.cuts import USUAL_CUTS
from tokcore.backends.description import Description
from tokcore.backends.gguf import rules
from tokcore.backends.gguf.pipeline import GgufPipeline, Spans
from tokcore.backends.gguf.vocabulary import GgufVocabulary, numbered, required
from tokcore.backends.huggingface.stages import HuggingFaceStages
from tokcore.backends.info import Info
from tokcore.backends.stages import WORD_START, Chunk, Stages
from tokcore.backends.traits import ByWords, Traits

_NORMALISER = "llama.cpp's lower case, with each character cut to its base"
_SPLITTER = "spaces, punctuation and Han characters"
_SPACE = regex.compile(r"\p{White_Space}")
_DROPPED = regex.compile(r"[\p{Cc}\p{Cf}\p{Co}\ufffd]")
_PUNCTUATION = regex.compile(r"[\p{P}$+<=>^`|~]")
_HAN = re.compile(
    r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    r"\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)


@lru_cache(maxsize=65_536)
def _folded(character: str) -> str:
    """Return what a character becomes, between spaces if it is a word of its own."""
    base = character
    if not rules.is_newer(character):
        base = unicodedata.normalize("NFD", character)[0].lower()
        if _SPACE.match(base):
            return " "
        if _DROPPED.match(base):
            return ""
        if _PUNCTUATION.match(base):
            return f" {base} "
    return f" {base} " if _HAN.match(base) else base


def _words(text: str) -> list[str]:
    return "".join(map(_folded, text)).split()


class GgufWordPiece(GgufPipeline):
    def __init__(self, vocabulary: GgufVocabulary, info: Info) -> None:
        roles = vocabulary.roles(pad=0, unk=100, bos=101, sep=102, mask=103)
        wrapping = [required(roles, "bos")], [required(roles, "sep")]
        roles["cls"] = roles.pop("bos")
        self._ids, self._unknown = vocabulary.ids, required(roles, "unk")
        self._longest = max(map(len, vocabulary.pieces))
        typed = {token.piece for token in vocabulary.typed.tokens}
        pieces = [piece if piece in typed else _in_berts_form(piece) for piece in vocabulary.pieces]
        model = tokenizers.models.WordPiece(
            numbered(pieces),
            unk_token=pieces[self._unknown],
            max_input_chars_per_word=bounds.MAX_WORD,
        )
        native = tokenizers.Tokenizer(model)
        native.decoder = tokenizers.decoders.WordPiece()
        super().__init__(native, vocabulary, info)
        vocabulary.stops.clear()  # it generates nothing
        self._adopt(vocabulary, roles, wrapping)

    def describe(self) -> Description:
        usual = super().describe()
        model = usual.model | {"max_input_chars_per_word": None}
        steps = [{"type": _NORMALISER}], [{"type": _SPLITTER}]
        return replace(usual, normalisers=steps[0], splitters=steps[1], model=model)

    @cached_property
    def stages(self) -> Stages:
        return _WordPieceStages(self, self.pipeline)

    def _encode_untyped(self, texts: list[str]) -> list[list[int]]:
        return [[i for word in _words(text) for i in self.match(word)] for text in texts]

    def _untyped_offsets(self, text: str) -> Spans:
        parts = list(map(_folded, text))
        sources = [n for n, part in enumerate(parts) for _ in part]
        return [
            (sources[word.start()], sources[word.end() - 1] + 1)
            for word in re.finditer(r"\S+", "".join(parts))
            for _ in self.match(word[0])
        ]

    def match(self, word: str) -> list[int]:
        """Return a word's longest tokens, or the unknown one if any of it is left over."""
        marked, start, ids = WORD_START + word, 0, []
        while start < len(marked):
            for end in range(min(len(marked), start + self._longest), start, -1):
                if (token_id := self._ids.get(marked[start:end])) is not None:
                    break
            else:
                return [self._unknown]
            ids.append(token_id)
            start = end
        return ids

    def _find_traits(self) -> Traits:
        typed = tuple(token.piece for token in self.typed.tokens)
        if any(character.isspace() for piece in typed for character in piece):
            return Traits(typed)
        by_words = ByWords(isolates=None, starts_word=None, opens_word=bool)
        return Traits(typed, USUAL_CUTS, shortcut=by_words)


class _WordPieceStages(HuggingFaceStages):
    tokenizer: GgufWordPiece
    normalisers = (_NORMALISER,)
    splitters = (_SPLITTER,)

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        for start, end, token_id in self.tokenizer.stretches(text, parse_special):
            if token_id is not None:
                yield start, text[start:end]
                continue
            for position, part in enumerate(map(_folded, text[start:end]), start):
                yield position, part.strip() or part

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        for start, end, token_id in self.tokenizer.stretches(text, parse_special):
            stretch = text[start:end]
            if token_id is not None:
                yield Chunk(stretch, stretch, (token_id,), whole=True)
                continue
            for word in _words(stretch):
                yield Chunk(word, word, tuple(self.tokenizer.match(word)))


def _in_berts_form(piece: str) -> str:
    if piece.startswith(WORD_START) and piece != WORD_START:
        return piece.removeprefix(WORD_START)
    return piece if piece.startswith("[") and piece.endswith("]") else f"##{piece}"
