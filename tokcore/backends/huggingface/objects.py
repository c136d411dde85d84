"""Copies of a caller's own `tokenizers` and transformers objects, which are never changed."""

import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any

import tokenizers

from tokcore.backends.config import MODEL_FILES, ROLES, Config, Json, named_templates
from tokcore.backends.huggingface.pipeline import Pipeline
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.huggingface.transformers import cleans_spaces
from tokcore.backends.info import Info

_ATTRIBUTES = (
    *("model_max_length", "padding_side", "truncation_side", "model_input_names"),
    *("clean_up_tokenization_spaces", "split_special_tokens"),
)


def from_tokenizers(given: tokenizers.Tokenizer) -> HuggingFace:
    native, state = _copied(given)
    # The copy is told of these only so that it says that it has switched them off.
    if given.truncation:
        native.enable_truncation(**given.truncation)
    if given.padding:
        native.enable_padding(**given.padding)
    name = f"{type(native.model).__name__} tokenizer"
    return HuggingFace(native, Config(), Info.of_object(name, "tokenizers", state))


def from_transformers(given: Any) -> HuggingFace:
    """Its backend's padding and truncation are only what its last call asked for."""
    native, state = _copied(given.backend_tokenizer)
    native.encode_special_tokens = given.split_special_tokens
    own, saved = _settings(given), _saved_config(given.name_or_path)
    config = replace(saved, tokenizer=own, templates=named_templates(given.chat_template))
    if saved.role_tokens.get("eos", given.eos_token) != given.eos_token:
        # Training makes a new EOS the model's too, so the saved ones no longer hold.
        config = replace(config, generation={"eos_token_id": given.eos_token_id})
    name = given.name_or_path or type(given).__name__
    info = Info.of_object(str(name), "transformers", state + repr(config).encode())
    return HuggingFace(native, config, info, cleans_spaces(given))


def _copied(native: tokenizers.Tokenizer) -> tuple[tokenizers.Tokenizer, bytes]:
    """Return an exact copy, which a trip through JSON is not, and its saved state."""
    state = pickle.dumps(Pipeline(native))
    return pickle.loads(state).native, state


def _settings(given: Any) -> Json:
    """Return what the object's tokenizer_config.json would say now."""
    switches = {key: value for key, value in given.init_kwargs.items() if isinstance(value, bool)}
    return {
        **switches,
        **{name: getattr(given, name) for name in _ATTRIBUTES},
        **{f"{role}_token": None for role in ROLES},
        **given.special_tokens_map,
        "additional_special_tokens": list(map(str, given.extra_special_tokens)),
        "tokenizer_class": type(given).__name__,
    }


def _saved_config(name: str) -> Config:
    """Return what is on this machine of the model's files, which have its window and stops."""
    from huggingface_hub import errors, try_to_load_from_cache

    def find(file: str) -> Path | None:
        if Path(name).is_dir():
            return Path(name, file)
        try:
            cached = try_to_load_from_cache(name, file)
        except errors.HFValidationError:  # a folder that has since gone
            return None
        return Path(cached) if isinstance(cached, str) else None

    paths = {file: find(file) for file in MODEL_FILES} if name else {}
    return Config.read({file: p.read_bytes() for file, p in paths.items() if p and p.is_file()})
