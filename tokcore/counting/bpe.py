"""BPE on gigatoken or, for a pattern that it does not know, on fastokens."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import pyarrow.compute as pc

from tokcore.backends.traits import Bpe, BpeFile, PlainToken
from tokcore.counting.reference import Reference
from tokcore.memory import release
from tokcore.ragged import Lists, Lookup, Mask, Texts, from_strings, to_numpy

Encode = Callable[[Texts], Lists]

# An engine's cache of words only grows, so it is built afresh after this many bytes of text.
LIFETIME = 160_000_000
_WIDE_WEIGHT = 15  # text beyond ASCII has longer and more varied words, which fill it sooner
# Characters whose class has changed between versions of Unicode.
_RECLASSED = {0x0295, 0x180E, 0x1171E}

_is_digit = Lookup(lambda point: unicodedata.category(chr(point))[0] == "N", np.bool_)


@cache
def _unsettled(knows: Callable[[str], bool]) -> Lookup:
    """The engine and a library know different versions of Unicode, so may split differently."""

    def is_unsettled(point: int) -> bool:
        is_recent = not knows(chr(point)) or unicodedata.category(chr(point)) == "Cn"
        return is_recent or point in _RECLASSED

    return Lookup(is_unsettled, np.bool_)


class BpeEngine:
    def __init__(self, reference: Reference, shortcut: Bpe) -> None:
        """Raises ValueError for a vocabulary that it cannot run exactly."""
        self.name = "gigatoken" if shortcut.familiar else "fastokens"
        self._shortcut = shortcut
        self._lossy_bytes = reference.tokenizer.traits.lossy_bytes or b""
        self._parallel = reference.threads > 1
        parse_special = reference.parse_special
        self._tokens = [t for t in shortcut.plain_tokens if parse_special or not t.special]
        self.matches = frozenset(token.content for token in self._tokens)
        if probes := self._renew():
            texts = Texts(from_strings(probes))
            if not (self._encode(texts).equal(reference.encode(texts)) | self.doubts(texts)).all():
                raise ValueError("it gives other ids")

    def _renew(self) -> Sequence[str]:
        """Build the engine afresh, and return the texts to try it on. Its file is not kept."""
        release()
        file = self._shortcut.file()
        if self._shortcut.familiar:
            self._encode = _on_gigatoken(file, self._tokens, self._parallel)
        else:
            self._encode = _on_fastokens(file, self._tokens)
        probes, self._age = file.probes, 0
        del file
        release()
        return probes

    def doubts(self, texts: Texts) -> Mask:
        doubted = texts.having(self._lossy_bytes)
        positions, points = texts.wide
        if self._shortcut.knows and len(points):
            doubted[texts.holding(positions[_unsettled(self._shortcut.knows)(points)])] = True
            if self._shortcut.composes:  # the engine runs without the normaliser
                changed = pc.not_equal(pc.utf8_normalize(texts.array, "NFC"), texts.array)
                doubted |= to_numpy(changed)
        return doubted

    def encode(self, texts: Texts) -> tuple[Lists, None]:
        if self._age > LIFETIME:
            del self._encode
            self._renew()
        self._age += len(texts.data) + _WIDE_WEIGHT * len(texts.wide[0])
        if not self._shortcut.splits_digits:
            return self._encode(texts), None
        split, bounds = texts.isolating(_is_digit)
        return self._encode(split).merged(bounds), None


def _as_json(file: BpeFile, tokens: list[PlainToken]) -> bytes:
    assert isinstance(file.data, dict)
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip"), False)
    return orjson.dumps(file.data | {"added_tokens": [t._asdict() | flags for t in tokens]})


def _on_gigatoken(file: BpeFile, tokens: list[PlainToken], parallel: bool) -> Encode:
    import awkward as ak  # type: ignore[import-untyped]
    import gigatoken

    real_ids = None
    if not isinstance(file.data, bytes):
        loaded = gigatoken.Tokenizer.from_json(_as_json(file, tokens))
    elif file.form == "sentencepiece":
        loaded = gigatoken.Tokenizer.from_sentencepiece(file.data)
    else:
        real_ids = np.array([*file.ids, *(token.id for token in tokens)], np.uint32)
        special = {token.content: n for n, token in enumerate(tokens, len(file.ids))}
        with TemporaryDirectory(prefix="tokcore-") as folder:
            (path := Path(folder, "ranks")).write_bytes(file.data)
            loaded = gigatoken.Tokenizer.from_tiktoken(path, file.scheme, special)
    native = gigatoken.Tokenizer(loaded.backend)  # without the file, which `loaded` holds on to

    def encode(texts: Texts) -> Lists:
        characters = ak.contents.NumpyArray(texts.data, parameters={"__array__": "char"})
        layout = ak.contents.ListOffsetArray(
            ak.index.Index64(texts.offsets), characters, parameters={"__array__": "string"}
        )
        # With None it uses every core, except after a fork, where its threads are gone.
        found = native.encode_batch(ak.Array(layout), parallel=None if parallel else False).layout
        ids = found.content.data if real_ids is None else real_ids.take(found.content.data)
        return Lists(ids, found.offsets.data)

    return encode


def _on_fastokens(file: BpeFile, tokens: list[PlainToken]) -> Encode:
    import fastokens

    native = fastokens.Tokenizer.from_json_str(_as_json(file, tokens).decode())

    def encode(texts: Texts) -> Lists:
        ids, offsets = native.encode_batch_flat(texts.array.to_pylist())
        return Lists(np.frombuffer(ids, np.uint32), np.frombuffer(offsets, np.int64))

    return encode
