"""The `tokenizer_config.json` that goes with a changed copy of a Hugging Face tokenizer.

A model's own class in transformers can rebuild the pipeline, so the copy names the generic class,
which reads `tokenizer.json` as it is. What the model's class would have supplied is written out:
BERT's configuration, for one, does not name its mask token.
"""

import inspect
import sys
from collections.abc import Collection, Iterator

from tokcore import limits, memory
from tokcore.backends.config import Config, Json, content
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.child import Child, Reply

GENERIC_CLASS = "PreTrainedTokenizerFast"
# These lead to the original's files or code, or repeat what tokenizer.json holds.
_LEFT_OUT = ("_file", "auto_map", "name_or_path", "init_inputs", "added_tokens_decoder")
_CLASS_ATTRIBUTES = ("padding_side", "truncation_side", "model_input_names")
# A file that came with no configuration is read as one of these if it has all of their tokens.
_MASKED_MODELS = ("BertTokenizer", "RobertaTokenizer")
_CHILD_BYTES = 130 * limits.MB


def saved_config(tokenizer: HuggingFace) -> Json:
    """Return the settings with which `AutoTokenizer` loads the copy as it does the original."""
    info = tokenizer.info
    added = sorted(tokenizer.pipeline.added.items())
    special = {i: token.content for i, token in added if token.special}
    roles = {f"{role}_token": special[i] for role, i in info.roles.items() if i in special}
    settings = roles | _implied(tokenizer, special.values()) | _stated(tokenizer.config)
    # transformers would give a new id to a named token that the vocabulary lacks.
    named = {key: text for key, text in settings.items() if _names_a_token(key, text)}
    for key, text in named.items():
        if tokenizer.native.token_to_id(text) is None:
            del settings[key]
    if not settings.get("additional_special_tokens") and not isinstance(
        settings.get("extra_special_tokens"), list
    ):  # some classes make this list themselves, as T5's does of its sentinels
        settings["additional_special_tokens"] = [
            text for text in special.values() if text not in named.values()
        ]
    for role, wrapping in (("bos", tokenizer.prefix), ("eos", tokenizer.suffix)):
        if f"add_{role}_token" in settings:  # other programs follow it, not the post-processor
            settings[f"add_{role}_token"] = info.roles.get(role) in wrapping
    if templates := info.chat_templates:
        listed = [{"name": name, "template": text} for name, text in templates.items()]
        settings["chat_template"] = templates["default"] if [*templates] == ["default"] else listed
    return settings | {"tokenizer_class": GENERIC_CLASS}


def _names_a_token(key: str, value: object) -> bool:
    return key.endswith("_token") and isinstance(value, str)


def _stated(config: Config) -> Json:
    """Return what the original's files say, with each token as its text."""

    def as_text(value: object) -> object:
        if isinstance(value, list):
            return list(map(as_text, value))
        if isinstance(value, dict):
            return content(value) or {name: as_text(token) for name, token in value.items()}
        return value

    return {
        key: as_text(value) if key.endswith(("_token", "_tokens")) else value
        for key, value in config.tokenizer.items()
        if not key.endswith(_LEFT_OUT)
    }


def _implied(tokenizer: HuggingFace, special: Collection[str]) -> Json:
    """Return the settings that the original gets from its class, where its files are silent."""
    config = tokenizer.config
    if config.tokenizer.get("tokenizer_class") == GENERIC_CLASS and not config.model:
        return {}
    question = config, tokenizer.pipeline.byte_level, list(special)
    if "transformers.models.auto.tokenization_auto" in sys.modules:
        return _of_class(*question)
    # Importing that, with torch, would take seconds and keep 200 MB for good.
    with memory.reserving(_CHILD_BYTES, "Saving", "Try again later."), Child(__name__) as child:
        answer: Json = child.ask(question)
    return answer


def serve(requests: Iterator[tuple[Config, bool, list[str]]], reply: Reply) -> None:
    """In the child, reply with a class's settings."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    reply(_of_class(*next(requests)))


def _of_class(config: Config, byte_level: bool, special: Collection[str]) -> Json:
    if name := _class_name(config, byte_level):
        return _defaults(name)
    for defaults in map(_defaults, _MASKED_MODELS):
        if all(text in special for key, text in defaults.items() if _names_a_token(key, text)):
            return defaults
    return {}


def _class_name(config: Config, byte_level: bool) -> str | None:
    """Return the class that `AutoTokenizer` picks, which is not always the one that is named."""
    from transformers.models.auto import tokenization_auto as auto

    named = config.tokenizer.get("tokenizer_class") or config.model.get("tokenizer_class")
    model_type = str(config.model.get("model_type"))
    usual: str | None = auto.TOKENIZER_MAPPING_NAMES.get(model_type)
    if not named or (usual and model_type in auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS):
        return usual
    if usual in ("TokenizersBackend", "MistralCommonBackend") or (
        byte_level and str(named).startswith("LlamaTokenizer")  # as DeepSeek's is
    ):
        return GENERIC_CLASS
    return str(named)


def _defaults(class_name: str) -> Json:
    """Return a class's own tokens and settings; none if transformers has no such tokenizer."""
    from transformers import PreTrainedTokenizerBase
    from transformers.models.auto.tokenization_auto import tokenizer_class_from_name

    found = tokenizer_class_from_name(class_name)
    if not (isinstance(found, type) and issubclass(found, PreTrainedTokenizerBase)):
        return {}
    # A subclass may only pass its arguments on.
    lineage = [c for c in reversed(found.__mro__) if issubclass(c, PreTrainedTokenizerBase)]
    tokens = {
        name: parameter.default
        for ancestor in lineage
        for name, parameter in inspect.signature(ancestor).parameters.items()
        if _names_a_token(name, parameter.default)
    }
    return tokens | {name: getattr(found, name) for name in _CLASS_ATTRIBUTES}
