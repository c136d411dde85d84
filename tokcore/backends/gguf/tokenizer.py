"""What the tokenizers of all GGUF files share."""

from abc import ABC
from collections.abc import Iterator

from tokcore.backends.base import Tokenizer
from tokcore.backends.gguf.typed import Stretch, TypedTokens
from tokcore.backends.gguf.vocabulary import GgufVocabulary, Stated


class Gguf(Tokenizer, ABC):
    """It comes before one of the other backends among a class's bases."""

    stated: Stated
    typed: TypedTokens

    def _adopt(
        self,
        vocabulary: GgufVocabulary,
        roles: dict[str, int],
        wrapping: tuple[list[int], list[int]],
    ) -> None:
        """Take from the header what the other backend would from a configuration."""
        self.stated, self.typed = vocabulary.stated, vocabulary.typed
        self.info = vocabulary.describe(self.info, roles)
        self.prefix, self.suffix = map(tuple, wrapping)

    def stretches(self, text: str, parse_special: bool) -> Iterator[Stretch]:
        return self.typed.stretches(text, parse_special)
