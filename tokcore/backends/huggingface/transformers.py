"""`AutoTokenizer`'s reading of a tokenizer's files.

transformers opens any path that a configuration names, and can run a repo's code. So it sees
only a private folder, which holds the vocabulary files and the settings listed here.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokcore.backends.config import ROLES, Config, Json, is_config
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Info
from tokcore.errors import LoadError

# Switches and numbers cannot name a file, so those all pass. Of other values, only these do.
_TEXT_SETTINGS = {
    "tokenizer_class",
    "added_tokens_decoder",
    "additional_special_tokens",
    "extra_special_tokens",
    "errors",
    "language",
    "task",
    "src_lang",
    "tgt_lang",
    "never_split",
    "prepend_scheme",
    "replacement",
}
_NEVER = ("_file", "trust_remote_code", "vocab", "merges", "split_special_tokens")


def load(
    files: Mapping[str, bytes], config: Config, repo: str, info: Info, auto: bool
) -> HuggingFace:
    """With `auto`, it decodes as transformers does too."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found"
    from transformers import AutoTokenizer, TokenizersBackend
    from transformers.models.auto.tokenization_auto import MODEL_IDS_TO_TOKENIZERS_BACKEND

    settings = {key: value for key, value in config.tokenizer.items() if _allowed(key, value)}
    keys = ("model_type", "model_name", "tokenizer_class", "transformers_version")
    model = {key: config.model[key] for key in keys if isinstance(config.model.get(key), str)}
    if "tokenizer_class" not in settings | model and "model_type" not in model:
        guessed, note = _guess_class(files)
        settings = guessed | settings
        info = info.noting(note) if note else info
    staged = {name: data for name, data in files.items() if not is_config(name)}
    staged["tokenizer_config.json"] = json.dumps(settings).encode()
    staged["config.json"] = json.dumps(model).encode()
    # AutoTokenizer treats some repos specially by name, which the folder hides from it.
    by_name = any(fnmatch(repo.lower(), pattern) for pattern in MODEL_IDS_TO_TOKENIZERS_BACKEND)
    reader = TokenizersBackend if by_name else AutoTokenizer
    with TemporaryDirectory(prefix="tokcore-") as folder:
        for name, data in staged.items():
            Path(folder, name).write_bytes(data)
        loaded = reader.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    if not isinstance(loaded, TokenizersBackend):
        raise LoadError(
            f"transformers reads {info.name} with {type(loaded).__name__}, which does not run on "
            "the tokenizers library. Name its tokenizer file instead, as owner/name:file."
        )
    if "tokenizer.json" not in files:  # which numbers tokens beside the model's own
        own = loaded.backend_tokenizer.model.token_to_id
        info = info.noting(*config.new_token_notes(lambda text: own(text) is not None))
    roles = {f"{role}_token": getattr(loaded, f"{role}_token") for role in ROLES}
    config = replace(config, tokenizer=config.tokenizer | roles)
    return HuggingFace(loaded.backend_tokenizer, config, info, auto and cleans_spaces(loaded))


def cleans_spaces(loaded: Any) -> bool:
    """transformers ignores the setting for BPE, unless a second one insists."""
    is_bpe = type(loaded.backend_tokenizer.model).__name__ == "BPE"
    insists = loaded.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output
    return bool(loaded.clean_up_tokenization_spaces and (insists or not is_bpe))


def _allowed(key: str, value: object) -> bool:
    if key.endswith(_NEVER):
        return False
    is_plain = value is None or isinstance(value, bool | int | float)
    return is_plain or key in _TEXT_SETTINGS or key.endswith("_token")


def _guess_class(files: Mapping[str, bytes]) -> tuple[Json, str | None]:
    """Settings for vocabulary files that came with no configuration."""
    if "tokenizer.json" in files:
        return {"tokenizer_class": "TokenizersBackend"}, None
    if "merges.txt" in files:
        return {
            "tokenizer_class": "GPT2Tokenizer"
        }, "No configuration names its class: read as GPT-2's."
    # BERT lower-cases by default, which would silently hide half of a cased vocabulary.
    pieces = files["vocab.txt"].decode().split()
    cased = any(piece.isascii() and piece.isalpha() and not piece.islower() for piece in pieces)
    return (
        {"tokenizer_class": "BertTokenizer", "do_lower_case": not cased},
        f"No configuration names its class: read as BERT's, {'cased' if cased else 'uncased'} "
        "like its vocabulary.",
    )
