"""What happens between a text and its ids, read from each library."""

from importlib import import_module

from tokcore.backends.stages.pipeline import Pipeline
from tokcore.tokenizer import Library, Tokenizer

# Imported on use, so that a tokenizer does not wait for the other two libraries.
_MODULES: dict[Library, str] = {
    "tokenizers": "huggingface",
    "sentencepiece": "sentencepiece",
    "tiktoken": "tiktoken",
}


def pipeline(tokenizer: Tokenizer) -> Pipeline:
    found: Pipeline = import_module(f"{__name__}.{_MODULES[tokenizer.library]}").Stages(tokenizer)
    return found
