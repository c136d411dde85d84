"""A tokenizer's settings in words, for its card and for comparing two."""

import hashlib
import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from tokcore.backends.config import Json

SPLITTER, DECODER = "Pre-tokenizer", "Decoder"
# These move offsets, but never ids or decoded text.
_NO_EFFECT = ("type", "trim_offsets")


@dataclass(frozen=True)
class Description:
    """Every setting that bears on ids or decoded text, with equivalent ones written alike."""

    normalisers: list[Json]
    splitters: list[Json]
    model: Json
    decoders: list[Json]
    spells_bytes: bool  # whether it can fall back on single bytes
    # How each token that the model does not choose is found in a text.
    matching: Mapping[str, str] = field(default_factory=dict)
    # What the post-processor makes of one text and of a pair, where the library has one.
    templates: str = ""
    # Where the vocabulary alone does not decide the splits: each merge or score with its
    # token's id, and the same as bytes, which is quicker to compare.
    rules: Callable[[], list[tuple[int, Hashable]]] = list
    saved_rules: Callable[[], bytes] = bytes

    @property
    def steps(self) -> list[Json]:
        return [*self.normalisers, *self.splitters, self.model, *self.decoders]

    @property
    def stages(self) -> dict[str, str]:
        return {
            "Normaliser": _in_words(self.normalisers),
            SPLITTER: _in_words(self.splitters),
            "Model": _in_words([self.model]),
            DECODER: _in_words(self.decoders),
        }

    def rules_hash(self) -> str:
        saved = self.saved_rules()
        return _hash(saved) if saved else "none"


def _in_words(steps: list[Json]) -> str:
    described = []
    for step in steps:
        settings = ", ".join(
            f"{key}={_setting(key, value)}"
            for key, value in step.items()
            if key not in _NO_EFFECT and value is not None
        )
        described.append(f"{step['type']}({settings})" if settings else step["type"])
    return " → ".join(described) or "none"


def _setting(key: str, value: object) -> str:
    if key == "precompiled_charsmap":
        return _hash(str(value).encode())
    return json.dumps(value, ensure_ascii=False)


def _hash(data: bytes) -> str:
    return f"hash {hashlib.sha256(data).hexdigest()[:12]}"
