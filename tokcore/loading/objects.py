"""The libraries' own tokenizer objects. They are told by their classes, so nothing is imported."""

from pathlib import Path
from typing import Any

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config
from tokcore.backends.info import Info
from tokcore.backends.tiktoken import openai
from tokcore.backends.tiktoken.tokenizer import Tiktoken
from tokcore.errors import LoadError, library_errors
from tokcore.loading.build import build
from tokcore.loading.source import Source, content_hash


def from_object(given: Any) -> Tokenizer:
    """Return a tokenizer that behaves as the object does now, whatever is later done to that."""
    what, classes = type(given).__name__, _classes(given)
    if "transformers.ProcessorMixin" in classes:
        return from_object(getattr(given, "tokenizer", None))
    with library_errors(f"This {what} cannot be read", "Pass its name or path instead.", LoadError):
        if "transformers.TokenizersBackend" in classes:
            from tokcore.backends.huggingface.objects import from_transformers

            return from_transformers(given)
        if "transformers.MistralCommonBackend" in classes:
            return _from_file(given._tokenizer_path, given.name_or_path or what)
        if "tokenizers.BaseTokenizer" in classes:  # such as ByteLevelBPETokenizer
            return from_object(given._tokenizer)
        if "tokenizers.Tokenizer" in classes:
            from tokcore.backends.huggingface.objects import from_tokenizers

            return from_tokenizers(given)
        if "tiktoken.Encoding" in classes:
            return _from_tiktoken(given)
        if "sentencepiece.SentencePieceProcessor" in classes:
            return _from_sentencepiece(given)
    if "transformers.PreTrainedTokenizerBase" in classes:
        raise LoadError(
            f"A {what} runs on its own Python code, whose tokens' bytes and spans cannot be known. "
            "Pass one that runs on the tokenizers library, or the path of its vocabulary file."
        )
    raise LoadError(
        f"A {what} is not a tokenizer. Pass a name such as llama-3 or owner/name, a path, or a "
        "transformers, tokenizers, tiktoken or SentencePiece object."
    )


def _classes(given: object) -> set[str]:
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(given).__mro__}


def _from_file(path: Path, name: str) -> Tokenizer:
    """Mistral's class can take neither tokens nor a template, so its file is all there is to it."""
    files = {path.name: path}
    return build(Source(str(name), "path", "transformers", content_hash(files), files))


def _from_tiktoken(given: Any) -> Tokenizer:
    """An encoding cannot be changed, so it is shared."""
    state = repr((given._pat_str, given._special_tokens, given._mergeable_ranks)).encode()
    return Tiktoken(given, openai.ROLES, Config(), Info.of_object(given.name, "tiktoken", state))


def _from_sentencepiece(given: Any) -> Tokenizer:
    from tokcore.backends.sentencepiece.tokenizer import SentencePiece

    data = given.serialized_model_proto()
    # One that was made to add neither gets what its file would, when special tokens are asked for.
    adds = {"add_bos_token": given._add_bos, "add_eos_token": given._add_eos}
    config = Config(adds if any(adds.values()) else {})
    info = Info.of_object("SentencePiece model", "sentencepiece", data + repr(adds).encode())
    return SentencePiece(data, config, info)
