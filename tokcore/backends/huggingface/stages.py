"""The stages of Hugging Face's `tokenizers`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import tokenizers

from tokcore.backends import algorithms
from tokcore.backends.algorithms import Merge, Vocabulary
from tokcore.backends.bounds import steps
from tokcore.backends.byte_level import from_byte_level
from tokcore.backends.cuts import Cuts
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.stages.pipeline import Chunk, Step, words
from tokcore.backends.traits import pipeline
from tokcore.text import readable


class _Tables(NamedTuple):
    """What a model tells only through its saved form."""

    ranks: dict[tuple[str, str], int]
    scores: dict[str, float]
    lowest: float
    byte_fallback: bool


_tables: WeakKeyDictionary[HuggingFace, _Tables] = WeakKeyDictionary()


@dataclass(frozen=True)
class Stages:
    tokenizer: HuggingFace

    @property
    def normalisers(self) -> Sequence[str]:
        return [step["type"] for step in steps(self.tokenizer.native.normalizer)]

    @property
    def splitters(self) -> Sequence[str]:
        return [step["type"] for step in steps(self.tokenizer.native.pre_tokenizer)]

    def _probe(self, parse_special: bool) -> tokenizers.Tokenizer:
        """The real pipeline on a model that knows nothing, and so hands back each chunk whole."""
        probe = self.tokenizer.twin(tokenizers.models.Unigram([("\U0010fffe" * 40, 0.0)], 0))
        probe.encode_special_tokens = not parse_special
        return probe

    def normalise(self, text: str, parse_special: bool) -> Iterator[tuple[int, str]]:
        if not self.normalisers:
            yield 0, text
            return
        yield from self._by_character(text) or self._in_context(text, parse_special)

    def _by_character(self, text: str) -> list[tuple[int, str]]:
        """Most texts are normalised as each of their characters is alone. Of others, nothing."""
        normalise = self.tokenizer.native.normalizer.normalize_str
        changed = {c: alone for c in set(text) if (alone := normalise(f"0{c}0")[1:-1]) != c}
        typed = any(token.content in text for token in self.tokenizer.added.values())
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
        normalise, end = self.tokenizer.native.normalizer.normalize_str, start
        while end < len(text) and normalise(f"0{text[end]}0") == normalise("00"):
            end += 1
        return end - start

    def chunks(self, text: str, parse_special: bool) -> Iterator[Chunk]:
        probe = self._probe(parse_special)
        added = {token.content: i for i, token in self.tokenizer.added.items()}
        contents = {i: token.content for i, token in probe.get_added_tokens_decoder().items()}
        model = self.tokenizer.reader(text, parse_special).model
        known = pipeline(self.tokenizer)
        # Other pipelines can be cut where no id changes, but a chunk would.
        kinds = known.cuts if known.family in ("byte-level", "words", "bert") else frozenset()
        pieces = Cuts(kinds).pieces(text)
        encodings = probe.encode_batch(pieces, add_special_tokens=False)

        @cache
        def split(probe_id: int, spelling: str) -> list[Chunk]:
            if probe_id in contents:
                return [Chunk(spelling, spelling, (added[contents[probe_id]],), whole=True)]
            tokens = model.tokenize(spelling)
            chunk = Chunk(self._label(spelling), spelling, tuple(token.id for token in tokens))
            if self.tokenizer.algorithm in ("BPE", "Unigram") and not self._marks_ends:
                return list(words(chunk, [token.value for token in tokens]))
            return [chunk]

        parts = chain.from_iterable(map(split, found.ids, found.tokens) for found in encodings)
        return chain.from_iterable(parts)

    @property
    def _marks_ends(self) -> bool:
        """Whether pieces are spelled by their place in a chunk, which cutting it would change."""
        model = self.tokenizer.native.model
        return self.tokenizer.algorithm == "BPE" and bool(
            model.continuing_subword_prefix or model.end_of_word_suffix
        )

    def _label(self, piece: str) -> str:
        return readable(from_byte_level(piece)) if self.tokenizer.byte_level else piece

    def _read_tables(self) -> _Tables:
        if self.tokenizer not in _tables:
            spec = json.loads(self.tokenizer.native.model.__getstate__())
            ranks = {(a, b): rank for rank, (a, b) in enumerate(spec.get("merges", ()))}
            scores = dict(spec["vocab"]) if self.tokenizer.algorithm == "Unigram" else {}
            lowest = min(scores.values(), default=0)
            _tables[self.tokenizer] = _Tables(ranks, scores, lowest, spec.get("byte_fallback"))
        return _tables[self.tokenizer]

    def steps(self, chunk: Chunk) -> list[Step]:
        tokenizer, model = self.tokenizer, self.tokenizer.native.model
        tables = self._read_tables()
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
            hidden = {p for i, p in tokenizer.control_pieces.items() if p in word}
            return algorithms.best_splits(
                vocabulary,
                word,
                [(tokenizer.token(i).piece, i) for i in chunk.ids],
                lambda piece: None if piece in hidden else tables.scores.get(piece),
                tables.lowest,
            )
        return [vocabulary.settled("Look the word up", None, [word])]

    def _merges(self, vocabulary: Vocabulary, word: str) -> list[Step]:
        model, ranks = self.tokenizer.native.model, self._read_tables().ranks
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
