"""A tokenizer's file with every step and added token, but hardly any vocabulary."""

import tokenizers

from tokcore.backends.huggingface.tokenizer import HuggingFace

_SETTINGS = (
    *("unk_token", "fuse_unk", "byte_fallback", "ignore_merges"),
    *("continuing_subword_prefix", "end_of_word_suffix"),
)
_KEPT = 1_000  # tokens, among which are the bytes and the unknown one


def skeleton(tokenizer: HuggingFace) -> bytes:
    """Return a BPE's skeleton as a tokenizer.json. What transformers rebuilds shows on it too."""
    model = tokenizer.pipeline.model
    settings = {name: value for name in _SETTINGS if (value := getattr(model, name)) is not None}
    pieces = filter(None, [*map(model.id_to_token, range(_KEPT)), model.unk_token])
    vocab = {piece: n for n, piece in enumerate(dict.fromkeys(pieces))}
    small = tokenizers.models.BPE(vocab, [], **settings)
    return str(tokenizer.pipeline.twin(small).to_str()).encode()
