"""Which of a folder's, repo's or upload's files make up its tokenizer."""

from collections.abc import Collection, Iterable

from tokcore import limits
from tokcore.backends.config import CONFIG_FILES
from tokcore.errors import LoadError

_MODEL_ENDINGS = (".model", ".tiktoken", ".spm")


def vocabulary_files(names: Collection[str], auto: bool = False) -> list[str]:
    """The files that hold the vocabulary, in the best form on offer."""
    models = sorted(
        name
        for name in names
        if name.endswith(_MODEL_ENDINGS) or name.startswith("tokenizer.model")
    )
    forms = [
        ["tokenizer.json"],
        ["tekken.json"],
        ["vocab.json", "merges.txt"],
        ["vocab.txt"],
        *([name] for name in models),
    ]
    present = [form for form in forms if all(name in names for name in form)]
    if auto:  # transformers makes its own choice
        return [name for form in present for name in form]
    return present[0] if present else []


def tokenizer_files(names: Collection[str], place: str, auto: bool) -> list[str]:
    """The vocabulary files and the configuration beside them."""
    vocabulary = vocabulary_files(names, auto)
    if vocabulary:
        return [*vocabulary, *(name for name in CONFIG_FILES if name in names)]
    if any(name.lower().endswith(".gguf") for name in names):
        advice = "GGUF files are not supported: name the model that it was converted from."
    elif "adapter_config.json" in names:
        advice = "It is an adapter: name its base model."
    else:
        advice = (
            "It needs tokenizer.json, tekken.json, a .model or .tiktoken file, vocab.txt, "
            "or vocab.json with merges.txt. Name a model that has one."
        )
    raise LoadError(f"There is no tokenizer in {place}. {advice}", "no-tokenizer")


def check_size(sizes: Iterable[int], name: str) -> None:
    limits.TOKENIZER_MB.check(
        sum(sizes) / limits.MB, f"The size of {name}", "Check that these are a tokenizer's files."
    )
