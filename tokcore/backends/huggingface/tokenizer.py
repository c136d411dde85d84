"""A tokenizer that runs on the `tokenizers` library."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import tokenizers

from tokcore.backends import bounds
from tokcore.backends.base import Tokenizer
from tokcore.backends.byte_level import from_byte_level, kind_of_bytes
from tokcore.backends.config import Config
from tokcore.backends.description import Description
from tokcore.backends.huggingface.description import describe
from tokcore.backends.huggingface.pipeline import NONCHARACTER, Pipeline, types
from tokcore.backends.huggingface.stages import HuggingFaceStages
from tokcore.backends.info import Info
from tokcore.backends.stages import Stages
from tokcore.backends.traits import Traits
from tokcore.tokens import MAX_ID, UNKNOWN_BYTE, Entries, Kind, Token

_FALLBACK_BYTE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# transformers' `clean_up_tokenization_spaces` takes the spaces out of these, in this order.
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")


def _make_deterministic(native: tokenizers.Tokenizer) -> list[str]:
    """Switch off the saved settings that make counts wrong, and say which were on."""
    found = []
    if native.truncation:
        found.append(f"truncation at {native.truncation['max_length']} tokens")
        native.no_truncation()
    if native.padding:
        found.append("padding")
        native.no_padding()
    model = native.model
    if isinstance(model, tokenizers.models.BPE) and model.dropout:
        found.append("BPE dropout")
        model.dropout = None
    if not found:
        return []
    return [f"It sets {' and '.join(found)}: switched off, so that counts are exact."]


def _check(pipeline: Pipeline) -> None:
    ids = pipeline.token_ids
    if all(i in pipeline.added for i in ids):
        raise ValueError("its vocabulary is empty")
    bounds.check_ids(ids[-1], len(ids))
    bounds.check_pipeline(pipeline.normalisers + pipeline.splitters)
    bounds.check_pipeline(pipeline.decoders)
    if pipeline.native.num_special_tokens_to_add(False) > bounds.MAX_WRAPPING:
        raise ValueError(f"it adds over {bounds.MAX_WRAPPING} tokens to every text")
    is_wordpiece = pipeline.algorithm == "WordPiece"
    if is_wordpiece and pipeline.model.max_input_chars_per_word > bounds.MAX_WORD:
        raise ValueError(f"its max_input_chars_per_word is above {bounds.MAX_WORD:,}")


class HuggingFace(Tokenizer):
    library = "tokenizers"
    bytes_per_second = 2_000_000

    def __init__(
        self, native: tokenizers.Tokenizer, config: Config, info: Info, cleans_spaces: bool = False
    ) -> None:
        """With `cleans_spaces`, decoding tidies the text as transformers can be set to."""
        self.cleans_spaces = cleans_spaces
        self.config = config.with_sides(native.padding, native.truncation)
        notes = _make_deterministic(native)
        self.pipeline = pipeline = Pipeline(native)
        _check(pipeline)
        self.algorithm = pipeline.algorithm
        self.resident_bytes_per_token = 1_300 if self.algorithm == "Unigram" else 550  # its trie
        decoding = set(types(pipeline.decoders))
        self._byte_fallback = "ByteFallback" in decoding or (
            self.algorithm == "BPE" and pipeline.model.byte_fallback
        )
        self._space_mark = pipeline.decoders[0]["replacement"] if decoding == {"Metaspace"} else ""
        self.implies_spaces = "WordPiece" in decoding or not (decoding or pipeline.byte_level)
        self.marks_word_end = bool(pipeline.word_end)
        self.joins_bytes = decoding == {"ByteLevel"} and not (pipeline.word_end or cleans_spaces)
        roles = {} if pipeline.unknown is None else {"unk": pipeline.unknown}
        info = config.describe(
            replace(info.noting(*notes), roles=roles),
            native.token_to_id,
            lambda i: 0 <= i <= MAX_ID and bool(native.id_to_token(i)),
        )
        super().__init__(info, *self._wrapping())

    @property
    def native(self) -> tokenizers.Tokenizer:
        return self.pipeline.native

    def describe(self) -> Description:
        return describe(self.pipeline, self.cleans_spaces)

    @cached_property
    def stages(self) -> Stages:
        return HuggingFaceStages(self, self.pipeline)

    def _find_traits(self) -> Traits:
        from tokcore.backends.huggingface.traits import traits  # a short text needs none

        return traits(self.pipeline)

    def _wrapping(self) -> tuple[list[int], list[int]]:
        """Return the ids that the post-processor puts before and after a text."""
        for probe in ("a", *filter(None, map(self.native.id_to_token, range(300)))):
            encoding = self.native.encode(probe)
            own = [n for n, added in enumerate(encoding.special_tokens_mask) if not added]
            if own:
                return encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]
        raise ValueError("it encodes every text to nothing")

    # The batch calls release the GIL; the single ones would stall every other visitor.
    def _encode(self, text: str, parse_special: bool) -> list[int]:
        return self._encode_many([text], parse_special)[0]

    def _encode_many(self, texts: list[str], parse_special: bool) -> list[list[int]]:
        reader = self.native if parse_special else self.pipeline.reader("\n".join(texts), False)
        return [found.ids for found in reader.encode_batch_fast(texts, add_special_tokens=False)]

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        reader = self.pipeline.reader(before + after, parse_special)
        left, whole = reader.encode_batch([before, before + after], add_special_tokens=False)
        return len(set(whole.word_ids[len(left) - 1 : len(left) + 1])) == 2

    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        reader = self.pipeline.reader(text, parse_special)
        spans: list[tuple[int, int]] = reader.encode_batch([text], add_special_tokens=False)[
            0
        ].offsets
        return spans

    def _decode(self, ids: list[int]) -> str:
        if self.pipeline.byte_level and (self.pipeline.word_end or not self.pipeline.decoders):
            # The library would leave its own spelling in the text.
            text = b"".join(self._tokens[i].bytes for i in ids).decode()
            return text.removesuffix(" ") if self.pipeline.word_end else text
        decoded: str = self.native.decode_batch([ids], skip_special_tokens=False)[0]
        return _cleaned(decoded.encode()).decode() if self.cleans_spaces else decoded

    def token_ids(self) -> Sequence[int]:
        return self.pipeline.token_ids

    def _has(self, token_id: int) -> bool:
        return self.native.id_to_token(token_id) is not None

    def _entries(self, ids: Sequence[int]) -> Entries:
        pieces = cast("list[str]", list(map(self.native.id_to_token, ids)))
        kinds: list[Kind] = ["normal"] * len(ids)
        if self.pipeline.byte_level:
            data = list(
                map(self._spelled_bytes if self.pipeline.word_end else from_byte_level, pieces)
            )
            kinds = list(map(kind_of_bytes, data))
        else:
            data = [self._mid_text(piece).encode() for piece in pieces]
        for n, token_id in enumerate(ids):
            if token_id == self.pipeline.unknown:
                data[n], kinds[n] = pieces[n].encode(), "unknown"
            elif token_id in self.pipeline.added:
                added = self.pipeline.added[token_id]
                pieces[n], data[n] = added.content, added.content.encode()
                kinds[n] = "special" if added.special else "added"
            elif self._byte_fallback and (match := _FALLBACK_BYTE.fullmatch(pieces[n])):
                data[n], kinds[n] = bytes.fromhex(match[1]), "byte"
        return Entries(ids, pieces, data, kinds)

    def _spelled_bytes(self, piece: str) -> bytes:
        word = piece.removesuffix(self.pipeline.word_end)
        return from_byte_level(word) + (b" " if word != piece else b"")

    def _mid_text(self, piece: str) -> str:
        if self._space_mark:  # the usual decoder of large vocabularies, without a call for each
            return piece.replace(self._space_mark, " ")
        if not self.pipeline.decoders:
            return f" {piece}"  # with no decoder, the library joins pieces with spaces
        # Neighbours keep the decoder from treating it as first or last. They must hold text:
        # Llama's decoder joins the pieces first, and then strips a space from the start.
        decoded: str = self.native.decoder.decode([NONCHARACTER, piece, NONCHARACTER])
        decoded = decoded.removeprefix(NONCHARACTER).removesuffix(NONCHARACTER)
        return decoded.removesuffix(" ") if self.implies_spaces else decoded

    def surface(self, token: Token) -> bytes:
        if token.kind == "unknown":
            return b" " + UNKNOWN_BYTE if self.implies_spaces else UNKNOWN_BYTE
        if token.id in self.pipeline.added and self.pipeline.decoders:
            # The decoder treats an added token as any other piece, which can garble it.
            return self._mid_text(self.native.id_to_token(token.id) or "").encode()
        return token.bytes

    def _trim(self, ids: list[int], surfaces: list[bytes]) -> None:
        super()._trim(ids, surfaces)
        if surfaces and self.pipeline.word_end:
            surfaces[-1] = surfaces[-1].removesuffix(b" ")
        if self.cleans_spaces:
            cleaned, position = _cleaned(b"".join(surfaces)), 0
            for index, surface in enumerate(surfaces):
                if not cleaned.startswith(surface, position):
                    surfaces[index] = surface.replace(b" ", b"")
                position += len(surfaces[index])


def _cleaned(text: bytes) -> bytes:
    for spaced in _SPACED:
        text = text.replace(spaced.encode(), spaced.strip().encode())
    return text
