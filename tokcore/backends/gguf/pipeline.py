"""A GGUF tokenizer on the `tokenizers` library."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import tokenizers

from tokcore.backends.config import Config
from tokcore.backends.description import Description
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.backends.gguf.vocabulary import GgufVocabulary
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Info

Spans = list[tuple[int, int]]


class GgufPipeline(Gguf, HuggingFace):
    """Its pipeline is the usual way to write such a tokenizer, and is shown and compared.

    llama.cpp parts from that on rare text, so the ids come from `_encode_untyped`.
    """

    def __init__(
        self, native: tokenizers.Tokenizer, vocabulary: GgufVocabulary, info: Info
    ) -> None:
        native.add_tokens(
            [
                tokenizers.AddedToken(
                    piece, special=special, lstrip=lstrip, rstrip=rstrip, normalized=False
                )
                for piece, _, special, lstrip, rstrip in vocabulary.typed.tokens
            ]
        )
        super().__init__(native, Config(), info)

    @abstractmethod
    def _encode_untyped(self, texts: list[str]) -> list[list[int]]:
        """Encode texts in which no control or user-defined token is looked for."""

    @abstractmethod
    def _untyped_offsets(self, text: str) -> Spans: ...

    def describe(self) -> Description:
        return replace(super().describe(), templates="")  # llama.cpp has no post-processor

    def _encode_many(self, texts: list[str], parse_special: bool) -> list[list[int]]:
        split = [list(self.stretches(text, parse_special)) for text in texts]
        untyped = [
            text[start:end]
            for text, stretches in zip(texts, split, strict=True)
            for start, end, token_id in stretches
            if token_id is None
        ]
        found = iter(self._encode_untyped(untyped))
        return [
            list(chain.from_iterable(next(found) if i is None else [i] for *_, i in stretches))
            for stretches in split
        ]

    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        spans = []
        for start, end, token_id in self.stretches(text, parse_special):
            own = self._untyped_offsets(text[start:end]) if token_id is None else [(0, end - start)]
            spans += [(start + first, start + last) for first, last in own]
        return spans
