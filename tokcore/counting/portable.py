"""A loaded tokenizer as bytes, for a machine that has neither its files nor the user's login."""

from dataclasses import dataclass

import tiktoken
import tokenizers

from tokcore.backends.base import Backend
from tokcore.backends.config import Config
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Info
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken


@dataclass(frozen=True)
class Portable:
    """Enough to encode with no special tokens added."""

    info: Info
    model: str | bytes | tuple[str, dict[bytes, int], dict[str, int]]

    @classmethod
    def of(cls, tokenizer: Backend) -> "Portable":
        if isinstance(tokenizer, Tiktoken):
            return cls(tokenizer.info, (tokenizer.pattern, tokenizer.ranks, tokenizer.special))
        if isinstance(tokenizer, SentencePiece):
            return cls(tokenizer.info, tokenizer.native.serialized_model_proto())
        assert isinstance(tokenizer, HuggingFace)
        return cls(tokenizer.info, tokenizer.native.to_str())

    def build(self) -> Backend:
        if isinstance(self.model, str):
            return HuggingFace(
                tokenizers.Tokenizer.from_str(self.model), Config.read({}), self.info
            )
        if isinstance(self.model, bytes):
            return SentencePiece(self.model, Config.read({}), self.info)
        pattern, ranks, special = self.model
        native = tiktoken.Encoding(
            self.info.name, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special
        )
        return Tiktoken(native, {}, self.info)
