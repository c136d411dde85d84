"""A tokenizer that runs on the SentencePiece library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as schema

from tokcore.backends.base import Tokenizer
from tokcore.backends.bounds import charsmap_growth, check_growth
from tokcore.backends.config import Config, Json
from tokcore.backends.description import Description
from tokcore.backends.info import Info
from tokcore.backends.sentencepiece import model
from tokcore.backends.sentencepiece.stages import SentencePieceStages
from tokcore.backends.stages import Stages
from tokcore.backends.traits import Traits
from tokcore.tokens import Entries, Kind

_KINDS: dict[int, Kind] = {
    model.UNKNOWN: "unknown",
    model.CONTROL: "special",
    model.USER_DEFINED: "added",
    model.BYTE: "byte",
}


class SentencePiece(Tokenizer):
    """The library never parses typed control tokens, so the text is split around them here.

    Each stretch between them is encoded on its own, as Mistral's and Meta's chat encoders do.
    """

    library = "sentencepiece"
    resident_bytes_per_token = 320
    bytes_per_second = 4_000_000

    def __init__(self, data: bytes, config: Config, info: Info) -> None:
        self.native = native = sentencepiece.SentencePieceProcessor(model_proto=data)
        proto = self.proto()
        for spec in (proto.normalizer_spec, proto.denormalizer_spec):
            check_growth(charsmap_growth(spec.precompiled_charsmap))
        self.algorithm = model.ALGORITHMS[proto.trainer_spec.model_type]
        self._kinds = [_KINDS.get(piece.type, "normal") for piece in proto.pieces]
        own = {
            "bos": native.bos_id(),
            "eos": native.eos_id(),
            "pad": native.pad_id(),
            "unk": native.unk_id(),
        }
        special = [i for i, kind in enumerate(self._kinds) if kind in ("unknown", "special")]
        self.special: dict[str, int] = {native.IdToPiece(i): i for i in special}
        self._special_ids = frozenset(special)
        # The tokens after which a text starts afresh.
        self._restarting = self._special_ids - {native.unk_id()}
        longest_first = sorted(self.special, key=len, reverse=True)
        self._typed_special = re.compile("|".join(map(re.escape, longest_first)))
        roles = {role: i for role, i in own.items() if i >= 0}
        # A model's config numbers tokens as its conversion does, so only pieces are trusted.
        info = config.describe(
            replace(info, roles=roles), self.special.get, self._special_ids.__contains__
        )
        info = replace(info, roles={**info.roles, **roles})
        # The file does not say what wraps a text: BOS as in Llama, or failing that EOS as in T5.
        prefix = [roles["bos"]] if "bos" in roles else []
        suffix = [roles["eos"]] if "eos" in roles and not prefix else []
        super().__init__(info, *config.wrap(prefix, suffix, info))

    def proto(self) -> model.ModelProto:
        """Return the model's file, parsed."""
        return schema.ModelProto.FromString(self.native.serialized_model_proto())  # type: ignore[attr-defined]

    def describe(self) -> Description:
        return model.describe(self.proto())

    def as_tokenizer_json(self) -> Json | None:
        return model.as_tokenizer_json(self.proto()) if self.algorithm == "BPE" else None

    @cached_property
    def stages(self) -> Stages:
        return SentencePieceStages(self, self.native, self.stretches)

    def _find_traits(self) -> Traits:
        return model.traits(self.proto())

    def stretches(self, text: str, parse_special: bool) -> Iterator[tuple[int, int, int | None]]:
        """The start and end of each stretch of text, or of a typed special token with its id."""
        position = 0
        for match in self._typed_special.finditer(text) if parse_special else ():
            yield position, match.start(), None
            yield *match.span(), self.special[match[0]]
            position = match.end()
        yield position, len(text), None

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        ids: list[int] = []
        for start, end, special in self.stretches(text, parse_special):
            ids += self.native.Encode(text[start:end]) if special is None else [special]
        return ids

    def _offsets(self, text: str, parse_special: bool) -> Sequence[tuple[int, int]]:
        spans = []
        for start, end, special in self.stretches(text, parse_special):
            if special is None:
                found = self.native.EncodeAsOffsetMapping(text[start:end])["offsets"]
                spans += [(start + first, start + last) for first, last in found]
            else:
                spans.append((start, end))
        return spans

    def _decode(self, ids: list[int]) -> str:
        unknown = self.native.unk_id()
        parts = []
        for is_special, group in groupby(enumerate(ids), lambda item: item[1] in self._special_ids):
            positions, run = zip(*group, strict=True)
            if is_special:
                parts += self.native.IdToPiece(list(run))
            elif positions[0]:
                # The library drops a text's first space, so something must stand before this one.
                parts.append(
                    self.native.Decode([unknown, *run]).removeprefix(self.native.Decode([unknown]))
                )
            else:
                parts.append(self.native.Decode(list(run)))
        return "".join(parts)

    def _as_typed(self, ids: list[int]) -> list[bytes]:
        """Each stretch gets a word-start mark, as a text's start does: no one typed that space."""
        surfaces = super()._as_typed(ids)
        if self.marks_word_start and not self._restarting.isdisjoint(ids):
            for index, previous in enumerate(ids[:-1], 1):
                if previous in self._restarting:
                    surfaces[index] = surfaces[index].removeprefix(b" ")
        return surfaces

    def token_ids(self) -> Sequence[int]:
        return range(self.native.GetPieceSize())

    def _has(self, token_id: int) -> bool:
        return token_id < len(self._kinds)

    def _entries(self, ids: Sequence[int]) -> Entries:
        pieces, kinds = self.native.IdToPiece(list(ids)), [self._kinds[i] for i in ids]
        return Entries(ids, pieces, list(map(_bytes, pieces, kinds)), kinds)


def _bytes(piece: str, kind: Kind) -> bytes:
    if kind == "byte":
        return bytes.fromhex(piece[3:5])
    return (piece if kind in ("unknown", "special") else piece.replace("▁", " ")).encode()
