"""The stages of Hugging Face's `tokenizers`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

import tokenizers

from tokcore.backends import algorithms
from tokcore.backends.algorithms import Merge, Vocabulary
from tokcore.backends.base import Tokenizer
from tokcore.backends.byte_level import from_byte_level
from tokcore.backends.cuts import Cuts
from tokcore.backends.huggingface.pipeline import NONCHARACTER, Pipeline, types
from tokcore.backends.stages import Chunk, Step, words
from tokcore.text import readable


class _Tables(NamedTuple):
    """What a model tells only through its saved form."""

    ranks: dict[tuple[str, str], int]
    scores: dict[str, float]
    lowest: float
    byte_fallback: bool


@dataclass
class HuggingFaceStages:
    tokenizer: Tokenizer
    pipeline: Pipeline

    @property
    def normalisers(self) -> Sequence[str]:
        return types(self.pipeline.normalisers)

    @property
    def splitters(self) -> Sequence[str]:
        return types(self.pipeline.splitters)

    def _probe(self, parse_special: bool) -> tokenizers.Tokenizer:
        """The real pipeline on a model that knows nothing, and so hands back each chunk whole."""
        probe = self.pipeline.twin(tokenizers.models.Unigram([(NONCHARACTER * 40, 0.0)], 0))
        probe.post_processor = None  # it would trim offsets
        probe.encode_special_tokens |= not parse_special
        return probe

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        if not self.normalisers:
            yield 0, text
            return
        yield from self._by_character(text) or self._in_context(text, parse_special)

    def _by_character(self, text: str) -> list[tuple[int, str]]:
        """Most texts are normalised as each of their characters is alone. Of others, nothing."""
        normalise = self.pipeline.normalise
        changed = {c: alone for c in set(text) if (alone := normalise(f"0{c}0")[1:-1]) != c}
        typed = any(token.content in text for token in self.pipeline.added.values())
        if typed or text.translate(str.maketrans(changed)) != normalise(text):
            return []
        chosen = re.escape("".join(changed))
        parts = re.finditer(f"[{chosen}]|[^{chosen}]+" if changed else "(?s).+", text)
        return [(part.start(), changed.get(part[0], part[0])) for part in parts]

    def _in_context(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        probe = self._probe(parse_special)
        probe.pre_tokenizer = tokenizers.pre_tokenizers.FixedLength(1)
        encoding = probe.encode_batch([text], add_special_tokens=False)[0]
        shift = None
        for added, part, span in zip(encoding.ids, encoding.tokens, encoding.offsets, strict=True):
            if added:
                shift = None
            elif shift is None:
                shift = self._deleted_at(text, span[0])
            yield span[0] + (shift or 0), part

    def _deleted_at(self, text: str, start: int) -> int:
        """After deleting a stretch's first characters, the library's offsets are that far short."""
        normalise, end = self.pipeline.normalise, start
        while end < len(text) and normalise(f"0{text[end]}0") == normalise("00"):
            end += 1
        return end - start

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        probe = self._probe(parse_special)
        added = {token.content: i for i, token in self.pipeline.added.items()}
        contents = {i: token.content for i, token in probe.get_added_tokens_decoder().items()}
        model = self.pipeline.reader(text, parse_special).model
        traits = self.tokenizer.traits
        # Pieces use every core. Other pipelines can be cut where no id changes, but a chunk would.
        splits = traits.shortcut and not traits.reads_whole
        pieces = Cuts(traits.cuts).pieces(text) if splits else [text]
        encodings = probe.encode_batch(pieces, add_special_tokens=False)

        @cache
        def split(probe_id: int, spelling: str) -> list[Chunk]:
            if probe_id in contents:
                return [Chunk(spelling, spelling, (added[contents[probe_id]],), whole=True)]
            tokens = model.tokenize(spelling)
            chunk = Chunk(self._label(spelling), spelling, tuple(token.id for token in tokens))
            if self.tokenizer.algorithm in ("BPE", "Unigram") and not self.pipeline.marks_ends:
                return list(words(chunk, [token.value for token in tokens]))
            return [chunk]

        parts = chain.from_iterable(map(split, found.ids, found.tokens) for found in encodings)
        return chain.from_iterable(parts)

    def _label(self, piece: str) -> str:
        return readable(from_byte_level(piece)) if self.pipeline.byte_level else piece

    @cached_property
    def _tables(self) -> _Tables:
        saved = self.pipeline.saved_model()
        ranks = {(a, b): rank for rank, (a, b) in enumerate(saved.get("merges", ()))}
        scores = dict(saved["vocab"]) if self.pipeline.algorithm == "Unigram" else {}
        lowest = min(scores.values(), default=0)
        return _Tables(ranks, scores, lowest, bool(saved.get("byte_fallback")))

    def steps(self, chunk: Chunk) -> list[Step]:
        tokenizer, model = self.tokenizer, self.pipeline.model
        tables = self._tables
        unknown = tokenizer.info.roles.get("unk")
        vocabulary = Vocabulary(
            model.token_to_id,
            self._label,
            None if unknown is None else (tokenizer.token(unknown).piece, unknown),
            tokenizer.algorithm != "BPE" or model.fuse_unk,
            lambda piece: model.token_to_id(piece) if tables.byte_fallback else None,
        )
        word = chunk.spelling
        if tokenizer.algorithm == "BPE":
            return self._merges(vocabulary, word)
        if tokenizer.algorithm == "WordPiece":
            prefix, longest = model.continuing_subword_prefix, model.max_input_chars_per_word
            return algorithms.longest_matches(vocabulary, word, prefix, longest)
        if tokenizer.algorithm == "Unigram":
            # With parsing off, these are hidden from the model.
            hidden = {p for i, p in self.pipeline.control_pieces.items() if p in word}
            return algorithms.best_splits(
                vocabulary,
                word,
                [(tokenizer.token(i).piece, i) for i in chunk.ids],
                lambda piece: None if piece in hidden else tables.scores.get(piece),
                tables.lowest,
            )
        return [vocabulary.settled("Look the word up", None, [word])]

    def _merges(self, vocabulary: Vocabulary, word: str) -> list[Step]:
        model, ranks = self.pipeline.model, self._tables.ranks
        prefix = model.continuing_subword_prefix or ""

        def merge(left: str, right: str) -> Merge | None:
            rank = ranks.get((left, right))
            return None if rank is None else Merge(rank, left + right[len(prefix) :], rank)

        symbols = [word[0], *(prefix + character for character in word[1:])]
        symbols[-1] += model.end_of_word_suffix or ""
        start = [vocabulary.step("Start", None, symbols), *vocabulary.replace_missing(symbols)]
        known = [piece for piece, _ in vocabulary.settle(symbols)]
        merged, pieces = algorithms.merges(vocabulary, known, merge)
        whole = algorithms.whole_word(vocabulary, word, pieces) if model.ignore_merges else []
        return [*start, *merged, *whole]
