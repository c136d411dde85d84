"""Hugging Face's `tokenizers` library."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import tokenizers

from tokcore.backends import bounds as structure
from tokcore.backends.base import MAX_ID, UNKNOWN_BYTE, Backend, kind_of_bytes
from tokcore.backends.bounds import steps
from tokcore.backends.byte_level import from_byte_level
from tokcore.backends.config import Config, Json, content
from tokcore.backends.info import Info
from tokcore.tokens import Entries, Kind, Token

_FALLBACK_BYTE = re.compile(r"<0x([0-9A-Fa-f]{2})>")
_NEIGHBOUR = "\U0010fffe"  # a noncharacter, which no decoder has a rule for
# transformers' `clean_up_tokenization_spaces` takes the spaces out of these, in this order.
_SPACED = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
_TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def from_json(data: bytes, config: Config, info: Info) -> "HuggingFace":
    """A tokenizer.json, with the added tokens and BOS/EOS settings of its configuration."""
    native = tokenizers.Tokenizer.from_str(data.decode("utf-8-sig"))
    notes = _add_configured_tokens(native, config)
    tokenizer = HuggingFace(native, config, replace(info, notes=(*info.notes, *notes)))
    prefix, suffix = config.wrap([*tokenizer.prefix], [*tokenizer.suffix], tokenizer.info)
    tokenizer.prefix, tokenizer.suffix = tuple(prefix), tuple(suffix)
    return tokenizer


def _add_configured_tokens(native: tokenizers.Tokenizer, config: Config) -> list[str]:
    present = {token.content: token for token in native.get_added_tokens_decoder().values()}
    named = {content(token): token for token in config.special_tokens()}
    declared = {int(i): t for i, t in config.tokenizer.get("added_tokens_decoder", {}).items()}
    wanted = []
    for token in [*(declared[i] for i in sorted(declared)), *named.values()]:
        text = content(token) or ""
        flags = {
            key: token[key] for key in _TOKEN_FLAGS if isinstance(token, dict) and key in token
        }
        if text in named:
            flags["special"] = True
        known = present.get(text)
        is_declared = token is not named.get(text) and len(flags) > 1
        if text and (known is None or (is_declared and _differs(known, flags))):
            present[text] = tokenizers.AddedToken(text, **flags)
            wanted.append(present[text])
    native.add_tokens(wanted)
    moved = [i for i, token in declared.items() if native.token_to_id(token["content"]) != i]
    if not moved:
        return []
    return [
        f"The configuration and tokenizer.json disagree on the ids of added tokens, from id "
        f"{min(moved)} on. The ids here are the ones that transformers would give."
    ]


def _differs(token: tokenizers.AddedToken, flags: Json) -> bool:
    return any(getattr(token, key) != value for key, value in flags.items())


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
    return [f"The file sets {' and '.join(found)}: switched off, so that counts are exact."]


def _token_ids(native: tokenizers.Tokenizer, added: Collection[int]) -> Sequence[int]:
    if isinstance(native.model, tokenizers.models.Unigram):  # a list, so it has no gaps
        return range(max([native.get_vocab_size(with_added_tokens=False) - 1, *added]) + 1)
    ids = sorted(set(native.get_vocab().values()))
    return range(len(ids)) if ids and ids[-1] == len(ids) - 1 else ids


def _check(native: tokenizers.Tokenizer, ids: Sequence[int], added: Collection[int]) -> None:
    if all(i in added for i in ids):
        raise ValueError("its vocabulary is empty")
    structure.check_ids(ids[-1], len(ids))
    structure.check_pipeline(steps(native.normalizer) + steps(native.pre_tokenizer))
    structure.check_pipeline(steps(native.decoder))
    if native.num_special_tokens_to_add(False) > structure.MAX_WRAPPING:
        raise ValueError(f"it adds over {structure.MAX_WRAPPING} tokens to every text")
    model = native.model
    if isinstance(model, tokenizers.models.WordPiece) and (
        model.max_input_chars_per_word > structure.MAX_WORD
    ):
        raise ValueError(f"its max_input_chars_per_word is above {structure.MAX_WORD:,}")


class HuggingFace(Backend):
    library = "tokenizers"

    def __init__(
        self, native: tokenizers.Tokenizer, config: Config, info: Info, cleans_spaces: bool = False
    ) -> None:
        """With `cleans_spaces`, decoding tidies the text as transformers can be set to."""
        self.native = native
        self.cleans_spaces = cleans_spaces
        self.algorithm = type(native.model).__name__
        self.config = config.with_sides(native.padding, native.truncation)
        notes = _make_deterministic(native)
        self.added: dict[int, tokenizers.AddedToken] = native.get_added_tokens_decoder()
        self._token_ids = _token_ids(native, self.added)
        _check(native, self._token_ids, self.added)
        self._decoder = native.decoder
        decoding = {step["type"] for step in steps(self._decoder)}
        splitting = {step["type"] for step in steps(native.pre_tokenizer)}
        self.byte_level = "ByteLevel" in decoding | splitting
        self._byte_fallback = "ByteFallback" in decoding or (
            self.algorithm == "BPE" and native.model.byte_fallback
        )
        self._word_end: str = (self.algorithm == "BPE" and native.model.end_of_word_suffix) or ""
        self.implies_spaces = "WordPiece" in decoding or not (decoding or self.byte_level)
        self._space_mark = (
            steps(self._decoder)[0]["replacement"] if decoding == {"Metaspace"} else ""
        )
        self.joins_bytes = decoding == {"ByteLevel"} and not (self._word_end or cleans_spaces)
        self._unknown = self._find_unknown()
        info = replace(
            info,
            notes=(*info.notes, *notes),
            roles={} if self._unknown is None else {"unk": self._unknown},
        )
        info = config.describe(
            info, native.token_to_id, lambda i: 0 <= i <= MAX_ID and bool(native.id_to_token(i))
        )
        super().__init__(info, *self._wrapping())

    def _find_unknown(self) -> int | None:
        model = self.native.model
        if self.algorithm != "Unigram":
            unknown: int | None = model.token_to_id(model.unk_token) if model.unk_token else None
            return unknown
        # A Unigram model does not tell its unknown id, but gives it for an unassigned character.
        try:
            found = model.tokenize("\U0010fffe")
        except Exception:  # the library's bare type, for a model that has no unknown token
            return None
        return int(found[0].id) if len(found) == 1 else self.native.token_to_id("<unk>")

    def _wrapping(self) -> tuple[list[int], list[int]]:
        """The ids that the post-processor puts before and after a text."""
        for probe in ("a", *filter(None, map(self.native.id_to_token, range(300)))):
            encoding = self.native.encode(probe)
            own = [n for n, added in enumerate(encoding.special_tokens_mask) if not added]
            if own:
                return encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]
        raise ValueError("it encodes every text to nothing")

    def twin(self, model: Any) -> tokenizers.Tokenizer:
        """This pipeline without special-token parsing. Flipping the flag would race with others."""
        twin = tokenizers.Tokenizer(model)
        twin.normalizer = self.native.normalizer
        twin.pre_tokenizer = self.native.pre_tokenizer
        twin.add_tokens([self.added[i] for i in sorted(self.added)])
        twin.encode_special_tokens = True
        return twin

    @cached_property
    def _literal(self) -> tokenizers.Tokenizer:
        return self.twin(self.native.model)  # shares the model, so it costs no memory

    @cached_property
    def control_pieces(self) -> dict[int, str]:
        """Special tokens that a Unigram model would match even with parsing off."""
        model = self.native.model
        return {
            i: token.content
            for i, token in self.added.items()
            if self.algorithm == "Unigram"
            and token.special
            and len(token.content) > 1
            and model.id_to_token(i) == token.content
        }

    @cached_property
    def _masked(self) -> tokenizers.Tokenizer:
        """A twin whose model cannot match control pieces, which is how SentencePiece reads them."""
        spec = json.loads(self.native.to_str())
        for i in self.control_pieces:
            spec["model"]["vocab"][i][0] = f"\U0010fffe{i}\U0010ffff"
        spec["added_tokens"] = [
            t for t in spec["added_tokens"] if t["id"] not in self.control_pieces
        ]
        masked = tokenizers.Tokenizer.from_str(json.dumps(spec))
        masked.encode_special_tokens = True
        return masked

    def reader(self, text: str, parse_special: bool) -> tokenizers.Tokenizer:
        if parse_special:
            return self.native
        if self.control_pieces:
            normalizer = self.native.normalizer
            seen = normalizer.normalize_str(text) if normalizer else text
            if any(piece in seen for piece in self.control_pieces.values()):
                return self._masked
        return self._literal

    # The batch calls release the GIL; the single ones would stall every other visitor.
    def _encode(self, text: str, parse_special: bool) -> list[int]:
        return self._encode_many([text], parse_special)[0]

    def _encode_many(self, texts: list[str], parse_special: bool) -> list[list[int]]:
        reader = self.native if parse_special else self.reader("\n".join(texts), parse_special)
        return [found.ids for found in reader.encode_batch_fast(texts, add_special_tokens=False)]

    def _splits_between(self, before: str, after: str, parse_special: bool) -> bool:
        reader = self.reader(before + after, parse_special)
        left, whole = reader.encode_batch([before, before + after], add_special_tokens=False)
        return len(set(whole.word_ids[len(left) - 1 : len(left) + 1])) == 2

    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        reader = self.reader(text, parse_special)
        spans: list[tuple[int, int]] = reader.encode_batch([text], add_special_tokens=False)[
            0
        ].offsets
        return spans

    def _decode(self, ids: list[int]) -> str:
        if self.byte_level and (self._word_end or self._decoder is None):
            # The library would leave its own spelling in the text.
            text = b"".join(self._tokens[i].bytes for i in ids).decode()
            return text.removesuffix(" ") if self._word_end else text
        decoded: str = self.native.decode_batch([ids], skip_special_tokens=False)[0]
        return _cleaned(decoded.encode()).decode() if self.cleans_spaces else decoded

    def token_ids(self) -> Sequence[int]:
        return self._token_ids

    def _has(self, token_id: int) -> bool:
        return self.native.id_to_token(token_id) is not None

    def _describe(self, ids: Sequence[int]) -> Entries:
        pieces = cast("list[str]", list(map(self.native.id_to_token, ids)))
        kinds: list[Kind] = ["normal"] * len(ids)
        if self.byte_level:
            data = list(map(self._spelled_bytes if self._word_end else from_byte_level, pieces))
            kinds = list(map(kind_of_bytes, data))
        else:
            data = [self._mid_text(piece).encode() for piece in pieces]
        for n, token_id in enumerate(ids):
            if token_id == self._unknown:
                data[n], kinds[n] = pieces[n].encode(), "unknown"
            elif token_id in self.added:
                added = self.added[token_id]
                pieces[n], data[n] = added.content, added.content.encode()
                kinds[n] = "special" if added.special else "added"
            elif self._byte_fallback and (match := _FALLBACK_BYTE.fullmatch(pieces[n])):
                data[n], kinds[n] = bytes.fromhex(match[1]), "byte"
        return Entries(ids, pieces, data, kinds)

    def _spelled_bytes(self, piece: str) -> bytes:
        word = piece.removesuffix(self._word_end)
        return from_byte_level(word) + b" " * (word != piece)

    def _mid_text(self, piece: str) -> str:
        if self._space_mark:  # the usual decoder of large vocabularies, without a call for each
            return piece.replace(self._space_mark, " ")
        if self._decoder is None:
            return f" {piece}"  # with no decoder, the library joins pieces with spaces
        # Neighbours keep the decoder from treating it as first or last. They must hold text:
        # Llama's decoder joins the pieces first, and then strips a space from the start.
        decoded: str = self._decoder.decode([_NEIGHBOUR, piece, _NEIGHBOUR])
        decoded = decoded.removeprefix(_NEIGHBOUR).removesuffix(_NEIGHBOUR)
        return decoded.removesuffix(" ") if self.implies_spaces else decoded

    def surface(self, token: Token) -> bytes:
        if token.kind == "unknown":
            return b" " * self.implies_spaces + UNKNOWN_BYTE
        if token.id in self.added and self._decoder is not None:
            # The decoder treats an added token as any other piece, which can garble it.
            return self._mid_text(self.native.id_to_token(token.id) or "").encode()
        return token.bytes

    def _trim(self, ids: list[int], surfaces: list[bytes]) -> None:
        super()._trim(ids, surfaces)
        if surfaces and self._word_end:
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
