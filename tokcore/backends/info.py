"""What is known of a tokenizer beyond its vocabulary."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple


class Maker(NamedTuple):
    """Whose own chat format goes with a vocabulary, wherever its file was found."""

    name: str  # llama-3, llama-4 or mistral
    version: str = ""  # Mistral's, such as "v3"
    settings: Mapping[str, Any] | None = None  # a tekken.json's `model_settings_builder`


@dataclass(frozen=True)
class Info:
    """Where a tokenizer came from, and what its model's configuration says."""

    name: str  # as typed
    origin: str  # the package, hub repo or path
    revision: str  # a package version, commit or content hash
    fingerprint: str  # equal only for the same name and files: a key for caches
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    roles: Mapping[str, int] = field(default_factory=dict)  # bos, eos, pad, unk, cls, sep, mask
    # What a chat template sees as `bos_token` and the like; None where the file says null.
    named_tokens: Mapping[str, str | None] = field(default_factory=dict)
    stop_ids: tuple[int, ...] = ()  # where generation stops, if the model says
    stops_unset: bool = False  # generation_config.json names none, so nothing stops generation
    context_window: int | None = None
    model_vocab_size: int | None = None  # rows of the model's embedding
    embedding_width: int | None = None
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # the usual one is "default"
    maker: Maker | None = None  # its format is used where there is no template
    # The files that it was read from, which no output may replace and no visitor may see.
    paths: tuple[Path, ...] = field(default=(), repr=False)

    @classmethod
    def of_object(cls, name: str, library: str, state: bytes) -> "Info":
        """Return it for a caller's own object. `state` is whatever tells it from another."""
        revision = f"sha256:{hashlib.sha256(state).hexdigest()}"
        return cls(name, library, revision, f"{name}@{revision}")

    def noting(self, *notes: str) -> "Info":
        return replace(self, notes=(*self.notes, *notes))
