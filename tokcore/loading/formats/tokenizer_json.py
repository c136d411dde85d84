"""The one file of Hugging Face's `tokenizers`."""

from tokcore.backends.base import Tokenizer
from tokcore.loading.formats.format import JSON_START, Contents, Format


def _build(contents: Contents) -> Tokenizer:
    from tokcore.backends.huggingface.file import from_json

    return from_json(contents.data, contents.config, contents.info)


FORMAT = Format(
    "tokenizer.json",
    preference=1,
    layouts=(("tokenizer.json",),),
    recognises=lambda name, data: bool(JSON_START.match(data)),
    build=_build,
)
