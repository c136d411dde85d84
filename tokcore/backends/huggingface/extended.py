"""A private copy of a Hugging Face tokenizer with more tokens, and its files."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import tokenizers
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.backends.config import Config, Json
from tokcore.backends.huggingface.saved_config import saved_config
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.errors import TokcoreError, library_errors
from tokcore.memory import release, reserving

LONG_TEXT = 200_000  # characters
_SAVING_BYTES_PER_TOKEN = 500


class Encoding(Protocol):
    """Each read copies the whole list."""

    @property
    def ids(self) -> list[int]: ...

    @property
    def offsets(self) -> list[tuple[int, int]] | NDArray[np.int64]: ...


class LongEncoding:
    """The library's own offsets would double the memory that encoding a long text takes."""

    def __init__(self, tokenizer: HuggingFace, text: str) -> None:
        self._tokenizer, self._text = tokenizer, text
        self.ids = tokenizer.encode(text)
        release()

    @property
    def offsets(self) -> NDArray[np.int64]:
        found = self._tokenizer.aligned(self._text, self.ids, add_special=False, parse_special=True)
        return np.column_stack([found.starts, found.ends])


def extended(base: HuggingFace, texts: Sequence[str], whole_words: bool) -> HuggingFace:
    """As transformers' `add_tokens` makes it. Adding never changes the model, so that is shared."""
    for text in texts:
        if not base.pipeline.normalise(text):  # the library would match it everywhere, and panic
            raise TokcoreError(
                f"The normaliser of {base.name} deletes all of {text[:40]!r}, so it cannot be a "
                "token. Leave it out."
            )
    native = base.pipeline.twin(base.pipeline.model)
    known = {token.content for token in base.pipeline.added.values()}
    new = [tokenizers.AddedToken(t, single_word=whole_words) for t in texts if t not in known]
    with library_errors(f"{base.name} cannot take these tokens", "Check them, or add fewer."):
        native.add_tokens(new)
        return adopted(native, base, f"{base.name} (extended)", [texts, whole_words], base.config)


def adopted(
    native: tokenizers.Tokenizer,
    base: Tokenizer,
    name: str,
    change: object,
    config: Config,
    new_ids: Mapping[int, int] | None = None,
) -> HuggingFace:
    """Return a changed copy of `base` as a tokenizer, with the same roles, wrapping and templates.

    `change` tells it from other copies. `new_ids` says where the tokens with roles have moved.
    """

    def moved(ids: Iterable[int]) -> tuple[int, ...]:
        return tuple(new_ids[i] if new_ids else i for i in ids)

    info = base.info
    copy = HuggingFace(native, config, info)
    copy.info = replace(
        info,
        name=name,
        fingerprint=hashlib.sha256(json.dumps([info.fingerprint, change]).encode()).hexdigest(),
        roles=dict(zip(info.roles, moved(info.roles.values()), strict=True)),
        stop_ids=moved(info.stop_ids),
        maker=None,  # whose code runs only on its own library
    )
    if (wrapping := (moved(base.prefix), moved(base.suffix))) != (copy.prefix, copy.suffix):
        copy.prefix, copy.suffix = wrapping  # they came from a configuration, or another library
        native.post_processor = _wrapper(copy)
    return copy


def from_steps(spec: Json) -> tokenizers.Tokenizer:
    """Return the steps of a tokenizer.json around a model that is empty."""
    empty = {"type": "BPE", "vocab": {}, "merges": []}
    return tokenizers.Tokenizer.from_str(json.dumps(spec | {"model": empty}))


def _wrapper(tokenizer: HuggingFace) -> tokenizers.processors.PostProcessor:
    """Return a post-processor that wraps each text of a pair, as transformers would build it."""
    before, after = ([f"id{i}" for i in ids] for ids in (tokenizer.prefix, tokenizer.suffix))
    first, second = (
        [f"{name}:{type_id}" for name in (*before, text, *after)]
        for type_id, text in enumerate(("$A", "$B"))
    )
    special = [
        {"id": f"id{i}", "ids": [i], "tokens": [tokenizer.token(i).piece]}
        for i in {*tokenizer.prefix, *tokenizer.suffix}
    ]
    return tokenizers.processors.TemplateProcessing(first, first + second, special)


def id_of(tokenizer: HuggingFace, piece: str) -> int | None:
    token_id: int | None = tokenizer.native.token_to_id(piece)
    return token_id


def encode_all(tokenizer: HuggingFace, texts: Sequence[str]) -> Sequence[Encoding]:
    short = [text for text in texts if len(text) <= LONG_TEXT]
    with tokenizer.encoding_errors():
        found = iter(tokenizer.native.encode_batch(short, add_special_tokens=False))
    return [LongEncoding(tokenizer, t) if len(t) > LONG_TEXT else next(found) for t in texts]


def decode_all(tokenizer: HuggingFace, ids: Sequence[list[int]]) -> list[str]:
    """The library's own decoding, which is what the downloaded tokenizer will do."""
    texts: list[str] = tokenizer.native.decode_batch(ids, skip_special_tokens=False)
    return texts


def files(tokenizer: HuggingFace) -> dict[str, bytes]:
    """What `AutoTokenizer.from_pretrained` needs to give this tokenizer's ids."""
    config = json.dumps(saved_config(tokenizer), indent=2, ensure_ascii=False)
    with reserving(tokenizer.vocab_size * _SAVING_BYTES_PER_TOKEN, "Saving", "Try again later."):
        saved = tokenizer.native.to_str().encode()
    return {"tokenizer.json": saved, "tokenizer_config.json": config.encode()}
