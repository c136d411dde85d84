"""Whether `apply_chat_template` would give other ids, because `AutoTokenizer` rebuilds pipelines.

Finding out imports transformers, so it is a step of its own.
"""

from dataclasses import replace

from tokcore.backends.base import Tokenizer
from tokcore.loading import Source
from tokcore.operations.chat.result import Chat
from tokcore.text import counted


def auto_source(source: Source) -> Source | None:
    """The `auto:` reading of the same files; None where there is no other."""
    if source.auto or "tokenizer.json" not in source.files or len(source.files) == 1:
        return None
    return replace(source, auto=True)


def difference(result: Chat, auto: Tokenizer) -> str | None:
    ids = auto.encode(result.text)
    if ids == result.ids:
        return None
    pairs = enumerate(zip(ids, result.ids, strict=False))
    first = next((n for n, (a, b) in pairs if a != b), min(len(ids), result.count))
    return (
        f"transformers' AutoTokenizer (auto:) splits this text differently, from token {first:,} "
        f"on: apply_chat_template gives {counted(len(ids), 'id')}, where the tokenizer's own file "
        f"gives these {result.count:,}."
    )
