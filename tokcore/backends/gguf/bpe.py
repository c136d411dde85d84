"""A GGUF file's merges: over bytes, which llama.cpp calls the model `gpt2`, or Gemma 4's."""

import copy
import re
from collections import UserList
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import tokenizers
from tokenizers import decoders, normalizers, pre_tokenizers

from tokcore.backends.gguf import rules
from tokcore.backends.gguf.pipeline import GgufPipeline, Spans
from tokcore.backends.gguf.rules import Pre
from tokcore.backends.gguf.vocabulary import GgufVocabulary, required, unmatched
from tokcore.backends.info import Info
from tokcore.backends.traits import Bpe, Traits
from tokcore.tokens import Token

_FALLBACK_ID = 11  # llama.cpp's BOS and EOS, for a file that names none
# No two such tokens can overlap, so it does not matter which is looked for first.
_BRACKETED = re.compile(r"<[^<>\[\]]*>|\[[^<>\[\]]*\]")


class _GgufMerges(GgufPipeline):
    @cached_property
    def _untyped(self) -> tokenizers.Tokenizer:
        return self.pipeline.twin(self.pipeline.model, without=self.pipeline.added)

    def _encode_untyped(self, texts: list[str]) -> list[list[int]]:
        return [found.ids for found in self._untyped.encode_batch_fast(texts)]

    def _untyped_offsets(self, text: str) -> Spans:
        spans: Spans = self._untyped.encode_batch([text])[0].offsets
        return spans

    def _find_traits(self) -> Traits:
        """An engine runs the usual pipeline, so it gets no text on which llama.cpp differs."""
        traits = super()._find_traits()
        if not isinstance(usual := traits.shortcut, Bpe):
            return traits
        tokens = [token for token in usual.plain_tokens if _BRACKETED.fullmatch(token.content)]
        knows = usual.knows and rules.is_read_alike
        return replace(traits, shortcut=replace(usual, plain_tokens=tokens, knows=knows))


class GgufByteLevel(_GgufMerges):
    def __init__(self, vocabulary: GgufVocabulary, info: Info) -> None:
        name = vocabulary.stated.pre
        if (pre := rules.find_pre(name)) is None:
            raise unmatched(info.name, "pre", name)
        if name is None:
            vocabulary.notes.append(
                "It has no tokenizer.ggml.pre, so llama.cpp splits text by a default pattern that "
                "fits few models. To see the effect, diff it with the original."
            )
        self.pre = pre
        native = tokenizers.Tokenizer(_model(vocabulary, ignore_merges=pre.whole_words))
        native.pre_tokenizer, native.decoder = _as_usually_written(pre), decoders.ByteLevel()
        super().__init__(native, vocabulary, info)
        roles = vocabulary.roles()
        fallback = vocabulary.roles(bos=_FALLBACK_ID, eos=_FALLBACK_ID)
        self._adopt(vocabulary, roles, vocabulary.wrapping(fallback, pre.adds_bos))

    def splitting_as(self, pre: Pre) -> "GgufByteLevel":
        """Return a copy that encodes with other patterns, and is good for nothing else."""
        other = copy.copy(self)
        other.pre = pre
        return other

    @cached_property
    def _untyped(self) -> tokenizers.Tokenizer:
        model = self.pipeline.model
        steps = [_isolating(rules.exactly(pattern)) for pattern in self.pre.patterns]
        steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
        # Both drop a byte that has no token, but the library would merge across the gap.
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        if missing := [rf"\x{{{ord(c):X}}}" for c in alphabet if model.token_to_id(c) is None]:
            steps.append(pre_tokenizers.Split(tokenizers.Regex(f"[{''.join(missing)}]"), "removed"))
        untyped = tokenizers.Tokenizer(model)
        untyped.pre_tokenizer = pre_tokenizers.Sequence(steps)
        return untyped

    def surface(self, token: Token) -> bytes:
        return token.bytes  # llama.cpp leaves a user-defined token as it is written


class GgufGemma(_GgufMerges):
    """It merges characters, with `▁` for a space, and never across the edge of a line break."""

    def __init__(self, vocabulary: GgufVocabulary, info: Info) -> None:
        native = tokenizers.Tokenizer(_model(vocabulary, byte_fallback=True))
        breaks = [piece for piece in vocabulary.pieces if "\n" in piece]
        native.normalizer = normalizers.Replace(" ", "▁")
        if any(piece.strip("\n") for piece in breaks):
            native.pre_tokenizer = _isolating(r"\n+")
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
        native.decoder = decoders.Sequence(steps)
        super().__init__(native, vocabulary, info)
        roles = vocabulary.roles()
        _, after = vocabulary.wrapping(roles, adds_bos=True)
        # llama.cpp adds this BOS whatever the file says.
        self._adopt(vocabulary, roles, ([required(roles, "bos")], after))
        # It also takes a run of line breaks whole if that is a token.
        if any(len(self.encode(run)) > 1 for run in breaks if not run.strip("\n")):
            raise ValueError("its merges do not join its runs of line breaks, as Gemma's do")


def _model(vocabulary: GgufVocabulary, **settings: bool) -> tokenizers.models.BPE:
    listed = vocabulary.header.texts("tokenizer.ggml.merges")
    if listed is None:
        raise ValueError("it has no tokenizer.ggml.merges")
    # Of a merge that is listed twice, llama.cpp keeps the first rank, and the library the last.
    return tokenizers.models.BPE(vocabulary.ids, _Pairs([*dict.fromkeys(listed)]), **settings)


class _Pairs(UserList[Any]):
    """Merges as the library takes them, split one at a time: all at once would take 100 MB."""

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return (merge.partition(" ")[::2] for merge in self.data)


def _as_usually_written(pre: Pre) -> pre_tokenizers.PreTokenizer:
    """Return the steps that a tokenizer.json has for these patterns."""
    is_built_in = pre.patterns[-1] == rules.GPT2_PATTERN
    steps = [
        pre_tokenizers.Digits(True) if pattern == rules.DIGIT_PATTERN else _isolating(pattern)
        for pattern in (pre.patterns[:-1] if is_built_in else pre.patterns)
    ]
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=is_built_in)
    return pre_tokenizers.Sequence([*steps, last])


def _isolating(pattern: str) -> pre_tokenizers.PreTokenizer:
    return pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
