"""How many tokens a model takes, which its files say in several places and do not agree on."""

from collections.abc import Mapping
from typing import Any

_Settings = Mapping[str, Any]

_POSITIONS = (
    *("max_position_embeddings", "n_positions", "max_target_positions"),
    *("max_sequence_length", "max_seq_len", "seq_length"),
)
# These number their positions from 2, as RoBERTa does.
_TWO_UNUSED = (
    *("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet", "longformer"),
    *("data2vec-text", "xmod", "luke", "esm"),
)
# transformers writes 1e30 for "no limit".
_NO_LIMIT = 10**9


def context_window(
    model: _Settings, tokenizer: _Settings, sentences: _Settings | None
) -> int | None:
    """Return the limit that is enforced. The tokenizer's own figure is only the last resort."""
    positions, advised = _positions(model), _first(tokenizer, "model_max_length", "max_len")
    if sentences is None:
        return positions or advised
    # sentence-transformers cuts texts itself, and follows the tokenizer if it has no figure.
    return _first(sentences, "max_seq_length") or min(
        filter(None, (positions, advised)), default=None
    )


def _positions(model: _Settings) -> int | None:
    positions = _first(model, *_POSITIONS)
    if positions is None:
        return None
    if model.get("model_type") in _TWO_UNUSED:
        return max(positions - 2, 1)
    # YaRN is switched on by adding this setting alone, as Qwen's model cards advise.
    rope = model.get("rope_scaling") or model.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type")) != "yarn":
        return positions
    original = _first(rope, "original_max_position_embeddings") or 0
    return max(positions, int(original * (rope.get("factor") or 1)))


def _first(settings: _Settings, *keys: str) -> int | None:
    values = map(settings.get, keys)
    return next((n for n in values if isinstance(n, int) and 0 < n < _NO_LIMIT), None)
