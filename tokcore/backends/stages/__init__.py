"""What happens between a text and its ids, read from each library."""

from tokcore.backends.huggingface import HuggingFace
from tokcore.backends.sentencepiece import SentencePiece
from tokcore.backends.stages.huggingface import HuggingFacePipeline
from tokcore.backends.stages.pipeline import Pipeline
from tokcore.backends.stages.sentencepiece import SentencePiecePipeline
from tokcore.backends.stages.tiktoken import TiktokenPipeline
from tokcore.backends.tiktoken import Tiktoken
from tokcore.errors import TokcoreError
from tokcore.tokenizer import Tokenizer


def pipeline(tokenizer: Tokenizer) -> Pipeline:
    if isinstance(tokenizer, HuggingFace):
        return HuggingFacePipeline(tokenizer)
    if isinstance(tokenizer, SentencePiece):
        return SentencePiecePipeline(tokenizer)
    if isinstance(tokenizer, Tiktoken):
        return TiktokenPipeline(tokenizer)
    raise TokcoreError("This tokenizer's stages are unknown. Use one from tokcore.load.")
