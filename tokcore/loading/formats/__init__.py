"""The formats of tokenizer files. To add one, write its file and list it here."""

from collections.abc import Collection
from itertools import chain

from tokcore.backends.config import is_config
from tokcore.errors import LoadError
from tokcore.loading.formats import (
    gguf,
    rank_file,
    sentencepiece,
    tekken,
    tokenizer_json,
    vocab_files,
)
from tokcore.loading.formats.format import Format

# A file is of the first that recognises it.
FORMATS = (
    gguf.FORMAT,
    vocab_files.FORMAT,
    tekken.FORMAT,
    tokenizer_json.FORMAT,
    rank_file.FORMAT,
    sentencepiece.FORMAT,
)
# A name that ends so is a file's.
ENDINGS = tuple({ending for each in FORMATS for ending in each.endings})

_BEST_FIRST = sorted(FORMATS, key=lambda each: each.preference)
_LISTED = f"{', '.join(each.label for each in _BEST_FIRST[:-1])}, or {_BEST_FIRST[-1].label}"


def format_of(name: str, data: bytes) -> Format:
    for each in FORMATS:
        if each.recognises(name, data):
            return each
    raise LoadError(f"{name} is not a tokenizer. Give {_LISTED}.", "no-tokenizer")


def vocabulary_files(names: Collection[str], auto: bool = False) -> list[str]:
    """Return the files that hold the vocabulary, in the best format on offer.

    With `auto`, those of every format, since transformers makes its own choice.
    """
    offered = [each for each in _BEST_FIRST if any(each.among(names))]
    if auto and offered and not offered[0].self_contained:
        every = (
            found for each in offered if not each.self_contained for found in each.among(names)
        )
        return list(dict.fromkeys(chain.from_iterable(every)))
    return next(offered[0].among(names)) if offered else []


def tokenizer_files(names: Collection[str], place: str, auto: bool) -> list[str]:
    """Return the vocabulary's files, and the configuration beside them."""
    vocabulary = vocabulary_files([name for name in names if not is_config(name)], auto)
    if any(each.self_contained and any(each.among(vocabulary)) for each in FORMATS):
        return vocabulary
    if vocabulary:
        return [*vocabulary, *sorted(filter(is_config, names))]
    if "adapter_config.json" in names:
        advice = "It is an adapter: name its base model."
    else:
        advice = f"It needs {_LISTED}. Name a model that has one."
    raise LoadError(f"There is no tokenizer in {place}. {advice}", "no-tokenizer")


def companions(name: str) -> tuple[str, ...]:
    """Return the files that this one is of no use without, itself included; usually none."""
    layouts = (layout for each in FORMATS if each.needs_folder for layout in each.layouts)
    return next((layout for layout in layouts if name in layout), ())
