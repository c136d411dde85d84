"""The library's own tokenizer object, and what can be read from it."""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import tokenizers

from tokcore.backends.config import Json

_PARTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder", "encode_special_tokens")
NONCHARACTER = "\U0010fffe"  # no vocabulary holds it, and no decoder has a rule for it


def steps(part: Any) -> list[Json]:
    """Return the settings of a normaliser, pre-tokenizer or decoder, with sequences flattened."""

    def flatten(step: Json) -> list[Json]:
        if step["type"] != "Sequence":
            return [step]
        inner = next(value for value in step.values() if isinstance(value, list))
        return [leaf for item in inner for leaf in flatten(item)]

    return [] if part is None else flatten(json.loads(part.__getstate__()))


def types(found: list[Json]) -> list[str]:
    return [step["type"] for step in found]


class Pipeline:
    """`native` is never changed after this is made: a changed setting would race with others."""

    def __init__(self, native: tokenizers.Tokenizer) -> None:
        self.native = native
        self.model = model = native.model
        self.algorithm = type(model).__name__
        self.added: dict[int, tokenizers.AddedToken] = native.get_added_tokens_decoder()
        self.normalisers = steps(native.normalizer)
        self.splitters = steps(native.pre_tokenizer)
        self.decoders = steps(native.decoder)
        self.byte_level = "ByteLevel" in types(self.decoders + self.splitters)
        is_bpe = self.algorithm == "BPE"
        self.word_end: str = (is_bpe and model.end_of_word_suffix) or ""
        # Whether a BPE's pieces are spelled by their place in a chunk.
        self.marks_ends = bool(is_bpe and (model.continuing_subword_prefix or self.word_end))

    def __reduce__(self) -> tuple[Callable[..., "Pipeline"], tuple[object, ...]]:
        """The library's own pickle reads Unigram's scores back one bit off, which changes ids."""
        model = self.saved_model() if self.algorithm == "Unigram" else self.model
        # Not every step pickles by itself, so they go in a tokenizer that has nothing else.
        carrier = _assembled(tokenizers.models.BPE(), self.native, [])
        splits_special = self.native.encode_special_tokens  # which the library's pickle forgets
        return _unpickled, (model, carrier, self._added_in_order(), splits_special)

    def normalise(self, text: str) -> str:
        return str(self.native.normalizer.normalize_str(text)) if self.normalisers else text

    def saved_model(self) -> Json:
        """Return the model as a tokenizer.json holds it. It tells some things in no other way."""
        import orjson

        saved: Json = orjson.loads(self.model.__getstate__())
        return saved

    @cached_property
    def token_ids(self) -> Sequence[int]:
        own = range(self.native.get_vocab_size(with_added_tokens=False))
        # Copying a large vocabulary out of the library is slow, and only gaps call for it.
        if None in map(self.model.id_to_token, own):
            return sorted(set(self.native.get_vocab().values()))
        later = sorted(i for i in self.added if i not in own)
        whole = range(len(own) + len(later))
        return whole if not later or later[-1] in whole else [*own, *later]

    @cached_property
    def unknown(self) -> int | None:
        """The id that the model gives for what it cannot spell."""
        model = self.model
        if self.algorithm != "Unigram":
            unknown: int | None = model.token_to_id(model.unk_token) if model.unk_token else None
            return unknown
        # A Unigram model does not tell its unknown id, but gives it for an unassigned character.
        try:
            found = model.tokenize(NONCHARACTER)
        except Exception:  # the library's bare type, for a model that has no unknown token
            return None
        return int(found[0].id) if len(found) == 1 else self.native.token_to_id("<unk>")

    def twin(self, model: Any, without: Collection[int] = ()) -> tokenizers.Tokenizer:
        """Return these steps and added tokens around a model. Sharing a model costs no memory."""
        return _assembled(model, self.native, self._added_in_order(without))

    def reader(self, text: str, parse_special: bool) -> tokenizers.Tokenizer:
        """Return the object that encodes this text with this setting."""
        if parse_special:
            return self.native
        seen = self.normalise(text) if self.control_pieces else ""
        is_typed = any(piece in seen for piece in self.control_pieces.values())
        return self._masked if is_typed else self._literal

    @cached_property
    def control_pieces(self) -> dict[int, str]:
        """The special tokens that a Unigram model would match even with parsing off."""
        return {
            i: token.content
            for i, token in self.added.items()
            if self.algorithm == "Unigram"
            and token.special
            and len(token.content) > 1
            and self.model.id_to_token(i) == token.content
        }

    @cached_property
    def _literal(self) -> tokenizers.Tokenizer:
        literal = self.twin(self.model)
        literal.encode_special_tokens = True
        return literal

    @cached_property
    def _masked(self) -> tokenizers.Tokenizer:
        """A twin whose model cannot match control pieces, which is how SentencePiece reads them."""
        saved = self.saved_model()
        for i in self.control_pieces:
            saved["vocab"][i][0] = f"{NONCHARACTER}{i}\U0010ffff"
        masked = self.twin(_unigram(saved), without=self.control_pieces)
        masked.encode_special_tokens = True
        return masked

    def _added_in_order(self, without: Collection[int] = ()) -> list[tokenizers.AddedToken]:
        return [self.added[i] for i in sorted(self.added) if i not in without]


def _assembled(
    model: Any, like: tokenizers.Tokenizer, added: list[tokenizers.AddedToken]
) -> tokenizers.Tokenizer:
    native = tokenizers.Tokenizer(model)
    for name in _PARTS:
        setattr(native, name, getattr(like, name))
    native.add_tokens(added)
    return native


def _unigram(saved: Json) -> tokenizers.models.Unigram:
    scored = [(piece, score) for piece, score in saved["vocab"]]
    return tokenizers.models.Unigram(scored, saved["unk_id"], saved["byte_fallback"])


def _unpickled(
    model: Any, like: tokenizers.Tokenizer, added: list[tokenizers.AddedToken], splits_special: bool
) -> Pipeline:
    like.encode_special_tokens = splits_special
    return Pipeline(_assembled(_unigram(model) if isinstance(model, dict) else model, like, added))
