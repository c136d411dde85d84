"""A GGUF file's SentencePiece vocabulary, which llama.cpp calls the model `llama`."""

from dataclasses import replace

from sentencepiece import sentencepiece_model_pb2 as schema

from tokcore.backends.config import Config
from tokcore.backends.cuts import touched
from tokcore.backends.gguf.tokenizer import Gguf
from tokcore.backends.gguf.vocabulary import GgufVocabulary
from tokcore.backends.info import Info
from tokcore.backends.sentencepiece.model import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    USER_DEFINED,
    ModelProto,
)
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.traits import Traits

_BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


class GgufSentencePiece(Gguf, SentencePiece):
    """llama.cpp merges into a token of any type, so the library is told of no control tokens."""

    def __init__(self, vocabulary: GgufVocabulary, info: Info) -> None:
        roles = vocabulary.roles(unk=0, bos=1, eos=2)
        typed = vocabulary.typed.tokens
        self._types = {token.id: CONTROL if token.special else USER_DEFINED for token in typed}
        # The library wants one unknown token, though byte fallback means that it never gives it.
        unknown = roles["unk"] if roles["unk"] in self._types else next(iter(self._types), None)
        if unknown is None:
            raise ValueError("its tokenizer.ggml.token_type marks no unknown or control token")
        self._types[unknown] = UNKNOWN
        super().__init__(_model(vocabulary, unknown).SerializeToString(), Config(), info)
        self._adopt(vocabulary, roles, vocabulary.wrapping(roles, adds_bos=True))
        self._restarting = frozenset(self._types)

    def proto(self) -> ModelProto:
        """Return the model with its tokens' own types."""
        model = super().proto()
        for token_id, kind in self._types.items():
            model.pieces[token_id].type = kind
        return model

    def _find_traits(self) -> Traits:
        traits = super()._find_traits()
        stripping = [token.piece for token in self.typed.tokens if token.rstrip]
        reach = [piece + end for piece in stripping for end in ("\n", "\r\n")]
        return replace(traits, cuts=traits.cuts - touched(reach))


def _model(vocabulary: GgufVocabulary, unknown: int) -> ModelProto:
    if missing := [piece for piece in _BYTES if piece not in vocabulary.ids]:
        raise ValueError(f"it lacks {missing[0]}, and llama.cpp needs a token for every byte")
    model = schema.ModelProto()  # type: ignore[attr-defined]
    model.trainer_spec.model_type = model.trainer_spec.BPE
    model.trainer_spec.byte_fallback = True
    model.normalizer_spec.name = "identity"
    model.normalizer_spec.remove_extra_whitespaces = False
    model.normalizer_spec.add_dummy_prefix = vocabulary.switch("add_space_prefix", True)
    types = {vocabulary.ids[piece]: BYTE for piece in _BYTES} | {unknown: UNKNOWN}
    scores = vocabulary.per_token("scores", 0)
    for i, (piece, score) in enumerate(zip(vocabulary.pieces, scores, strict=True)):
        model.pieces.add(piece=piece, score=score, type=types.get(i, NORMAL))
    return model
