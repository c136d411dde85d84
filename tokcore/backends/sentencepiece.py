"""Google's SentencePiece library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as schema

from tokcore.backends.base import Backend
from tokcore.backends.config import Config
from tokcore.backends.structure import charsmap_growth, check_growth
from tokcore.tokenizer import Info
from tokcore.tokens import Kind, Token

_ALGORITHMS = {1: "Unigram", 2: "BPE", 3: "WordLevel", 4: "Character"}
_UNKNOWN, _CONTROL, _USER_DEFINED = 2, 3, 4


class SentencePiece(Backend):
    """The library never parses typed control tokens, so the text is split around them here.

    Each stretch between them is encoded on its own, as Mistral's and Meta's chat encoders do.
    """

    library = "sentencepiece"

    def __init__(self, data: bytes, config: Config, info: Info) -> None:
        self.native = native = sentencepiece.SentencePieceProcessor(model_proto=data)
        proto = schema.ModelProto.FromString(data)  # type: ignore[attr-defined]
        for spec in (proto.normalizer_spec, proto.denormalizer_spec):
            check_growth(charsmap_growth(spec.precompiled_charsmap))
        self.algorithm = _ALGORITHMS[proto.trainer_spec.model_type]
        types = [piece.type for piece in proto.pieces]
        self.user_defined = frozenset(i for i, type_ in enumerate(types) if type_ == _USER_DEFINED)
        own = {
            "bos": native.bos_id(),
            "eos": native.eos_id(),
            "pad": native.pad_id(),
            "unk": native.unk_id(),
        }
        special = [i for i, type_ in enumerate(types) if type_ in (_UNKNOWN, _CONTROL)]
        self.special: dict[str, int] = {native.IdToPiece(i): i for i in special}
        self._special_ids = frozenset(special)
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
            elif positions[0] and ids[positions[0] - 1] == unknown:
                # The text goes on after an unknown token, so its next space is a real one.
                parts.append(
                    self.native.Decode([unknown, *run]).removeprefix(self.native.Decode([unknown]))
                )
            else:
                parts.append(self.native.Decode(list(run)))
        return "".join(parts)

    def _trim(self, ids: list[int], surfaces: list[bytes]) -> None:
        super()._trim(ids, surfaces)
        control = self._special_ids - {self.native.unk_id()}
        if self.marks_word_start and not control.isdisjoint(ids):
            for index, previous in enumerate(ids[:-1], 1):
                if previous in control:
                    surfaces[index] = surfaces[index].removeprefix(b" ")

    def token_ids(self) -> Sequence[int]:
        return range(self.native.GetPieceSize())

    def _describe(self, token_id: int) -> Token | None:
        if token_id not in self.token_ids():
            return None
        piece = self.native.IdToPiece(token_id)
        if token_id in self._special_ids:
            kind: Kind = "unknown" if token_id == self.native.unk_id() else "special"
            return Token(token_id, piece, piece.encode(), kind)
        if self.native.IsByte(token_id):
            return Token(token_id, piece, bytes.fromhex(piece[3:5]), "byte")
        kind = "added" if token_id in self.user_defined else "normal"
        return Token(token_id, piece, piece.replace("▁", " ").encode(), kind)
