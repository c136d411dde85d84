"""A BPE tokenizer around a new model: converted from another library, longer, or begun afresh."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import tokenizers

from tokcore import memory
from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config, Json
from tokcore.backends.huggingface.extended import adopted, from_steps
from tokcore.backends.huggingface.pipeline import steps
from tokcore.backends.huggingface.saved_config import GENERIC_CLASS
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import library_errors

_PEAK_BYTES_PER_TOKEN = 1_000  # while a model is built; it then keeps a third of that


class Learned(NamedTuple):
    """A new token, as the vocabulary spells it. It is a missing character, or a merge."""

    piece: str
    parts: tuple[str, ...] = ()


def converted(original: Tokenizer) -> HuggingFace | None:
    """Return another library's BPE on this one, with the same ids; None if it is no BPE."""
    with _building(original):
        if (spec := original.as_tokenizer_json()) is None:
            return None
        model, info = spec.pop("model"), original.info
        added = [t for t in original.vocabulary() if t.kind in ("special", "unknown", "added")]
        native = from_steps(spec)
        native.model = _model(model, {token.piece: token.id for token in added})
        del model
    native.add_tokens(
        [tokenizers.AddedToken(t.piece, special=t.kind != "added", normalized=False) for t in added]
    )
    settings: Json = {"tokenizer_class": GENERIC_CLASS, **info.named_tokens}
    if info.context_window:
        settings["model_max_length"] = info.context_window
    return adopted(native, original, original.name, "converted", Config(settings))


def continued(base: HuggingFace, learned: Sequence[Learned], name: str) -> HuggingFace:
    """Return a copy with these tokens after its last id, and their merges after its last merge."""
    with _building(base):
        model = json.loads(base.pipeline.model.__getstate__())  # orjson takes twice the memory
        model["vocab"] |= {token.piece: i for i, token in enumerate(learned, base.id_limit)}
        model["merges"] += [token.parts for token in learned if token.parts]
        added = {token.content: i for i, token in base.pipeline.added.items()}
        native = base.pipeline.twin(_model(model, added))
        del model
    return adopted(native, base, name, learned, base.config)


def emptied(base: HuggingFace) -> HuggingFace:
    """Return the pipeline with no merges: only its added tokens, its bytes and its roles."""
    pipeline, info = base.pipeline, base.info
    kept = {*pipeline.added, *info.roles.values(), *info.stop_ids, *base.prefix, *base.suffix}
    pieces = [base.token(i).piece for i in sorted(kept)]
    if pipeline.byte_level:
        pieces += sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    elif pipeline.model.byte_fallback:
        pieces += [*(f"<0x{byte:02X}>" for byte in range(256)), "▁"]  # bytes cannot spell a mark
    else:
        pieces += ["a"]  # a vocabulary of nothing but added tokens would be refused
    vocab = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    ids = {i: vocab[base.token(i).piece] for i in kept}
    settings = {key: getattr(pipeline.model, key) for key in ("unk_token", "fuse_unk")}
    settings |= {"byte_fallback": pipeline.model.byte_fallback, "vocab": vocab, "merges": []}
    native = pipeline.twin(_model(settings, {}))
    if processors := steps(native.post_processor):
        renumbered = {"type": "Sequence", "processors": [_renumbered(p, ids) for p in processors]}
        native.post_processor = from_steps({"post_processor": renumbered}).post_processor
    return adopted(native, base, base.name, "emptied", base.config, ids)


def _renumbered(processor: Json, ids: Mapping[int, int]) -> Json:
    for token in processor.get("special_tokens", {}).values():
        token["ids"] = [ids[i] for i in token["ids"]]
    for key in processor.keys() & {"cls", "sep"}:  # RoBERTa's and BERT's kinds
        processor[key][1] = ids[processor[key][1]]
    return processor


def _building(tokenizer: Tokenizer) -> AbstractContextManager[None]:
    return memory.reserving(
        tokenizer.vocab_size * _PEAK_BYTES_PER_TOKEN,
        f"A copy of {tokenizer.name}",
        "Choose a smaller tokenizer, or try again later.",
    )


def _model(saved: Json, added: Mapping[str, int]) -> Any:
    """Return a model that has a token for every id.

    The library numbers an added token that its model lacks by the model's size, and transformers
    sizes an embedding by it. So added tokens join the model, and gaps get tokens that no text has.
    """
    vocab = saved["vocab"]
    vocab |= added
    vocab |= {f"<|unused_{i}|>": i for i in _gaps(vocab.values())}
    # The merges' own strings are let go before the library copies them all.
    shared = {piece: piece for piece in vocab}
    parts = [shared[part] for pair in saved.pop("merges") for part in pair]
    merges = list(zip(parts[::2], parts[1::2], strict=True))
    settings = ("unk_token", "fuse_unk", "byte_fallback", "ignore_merges")
    with library_errors("The tokenizer cannot be rebuilt", "Choose another."):
        return tokenizers.models.BPE(
            vocab, merges, **{key: saved[key] for key in settings if saved.get(key)}
        )


def _gaps(ids: Iterable[int]) -> list[int]:
    taken = set(ids)
    return [i for i in range(max(taken)) if i not in taken]
