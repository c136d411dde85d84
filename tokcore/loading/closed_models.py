"""The names of models whose weights are not public, which are no use on the hub."""

import re
from typing import NamedTuple

from tokcore.backends.info import Info
from tokcore.backends.tiktoken import openai
from tokcore.errors import LoadError
from tokcore.loading.catalogue import Entry, catalogue

# With the prefixes of the makers' APIs, of Bedrock and of routers.
_CLAUDE = re.compile(r"(?:(?:\w+\.)?anthropic[./])?claude(?:[-_ .\d][^/]*)?")
_GEMINI = re.compile(r"(?:models/|google/)?(gemini(?:[-_ ][^/]*)?)")


class ApiModel(NamedTuple):
    provider: str  # openai or google
    name: str


def api_model(info: Info) -> ApiModel | None:
    """Return the model that a tokenizer was named after, if it is one of OpenAI's or Google's."""
    name = info.name.strip().lower()
    if name != info.origin and openai.encoding_name(name) == info.origin:
        return ApiModel("openai", name)
    gemini = _GEMINI.fullmatch(name)
    return ApiModel("google", gemini[1]) if gemini and gemini[1] in catalogue().models else None


def counted_by(target: str) -> Entry | None:
    """Return the entry that counts a closed model's text. Raise if it is known that none does."""
    name, models = target.lower(), catalogue().models
    if _CLAUDE.fullmatch(name):
        raise LoadError(
            f"{target} has no public tokenizer: Anthropic has released none for Claude 3 or later. "
            "For a true count, use the count_tokens call of its API.",
            "no-tokenizer",
        )
    gemini = _GEMINI.fullmatch(name)
    if gemini and gemini[1] not in models:
        known = [model for model in models if model.startswith("gemini")][:8]
        raise LoadError(
            f"Google's SDK names no tokenizer for {target}. Use the countTokens call of its API, "
            f"or a model that it does know, such as {', '.join(known)}.",
            "no-tokenizer",
        )
    return models.get(gemini[1] if gemini else name)
