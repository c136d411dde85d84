"""What happens between a text and its ids, read from each library."""

from importlib import import_module

from tokcore.backends.info import Library, Tokenizer
from tokcore.backends.stages.pipeline import Pipeline

# Imported on use, so that a tokenizer does not wait for the other two libraries.
_MODULES: dict[Library, str] = {
    "tokenizers": "huggingface",
    "sentencepiece": "sentencepiece",
    "tiktoken": "tiktoken",
}


def pipeline(tokenizer: Tokenizer) -> Pipeline:
    found: Pipeline = import_module(
        f"tokcore.backends.{_MODULES[tokenizer.library]}.stages"
    ).Stages(tokenizer)
    return found
