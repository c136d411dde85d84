"""BPE on gigatoken."""

import json
import unicodedata
from binascii import b2a_base64
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory

import awkward as ak  # type: ignore[import-untyped]
import gigatoken
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers
from gigatoken._load.sentencepiece import sentencepiece_to_tokenizer_json

from tokcore.backends.base import Backend
from tokcore.backends.bounds import steps
from tokcore.backends.byte_level import BYTE_OF_CHARACTER
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.sentencepiece.tokenizer import SentencePiece
from tokcore.backends.tiktoken.tokenizer import Tiktoken, unassigned
from tokcore.backends.traits import pipeline
from tokcore.memory import release
from tokcore.ragged import (
    Lists,
    Lookup,
    Mask,
    Texts,
    from_bytes,
    from_strings,
    places,
    strings,
    to_arrow,
    to_numpy,
)

# Its cache of words only grows, so it is built afresh after this many bytes of text.
LIFETIME = 160_000_000
_WIDE_WEIGHT = 15  # text beyond ASCII has longer and more varied words, which fill it sooner
# Characters whose class has changed between versions of Unicode.
_RECLASSED = {0x0295, 0x180E, 0x1171E}
# Drops the characters that this library's version of Unicode does not have.
_TOKENIZERS_KNOWS = tokenizers.normalizers.Replace(tokenizers.Regex(r"\p{Cn}"), "").normalize_str


def _is_unsettled(point: int) -> bool:
    """The libraries know different versions of Unicode, so may split around it differently."""
    character = chr(point)
    known = not unassigned(character) and _TOKENIZERS_KNOWS(character)
    return not known or point in _RECLASSED or unicodedata.category(character) == "Cn"


_unsettled = Lookup(_is_unsettled, np.bool_)
_is_digit = Lookup(lambda point: unicodedata.category(chr(point))[0] == "N", np.bool_)


class Gigatoken:
    name = "gigatoken"

    def __init__(self, tokenizer: Backend, threads: int) -> None:
        """Raises ValueError for a vocabulary that it cannot run exactly."""
        self._pipeline = pipeline(tokenizer)
        self._parallel = threads > 1
        self._ids = None
        self._build: Callable[[], gigatoken.Tokenizer]
        if isinstance(tokenizer, Tiktoken) and self._pipeline.scheme != "olmo3":
            # It wants ranks from 0 without gaps.
            ids = np.sort(np.fromiter(tokenizer.ranks.values(), np.uint32))
            self._ids = ids if ids[-1] != len(ids) - 1 else None
            self._build = partial(_from_ranks, tokenizer.ranks, self._pipeline.scheme)
        else:
            self._build = partial(gigatoken.Tokenizer.from_json, _as_json(tokenizer))
        self._renew()
        if isinstance(tokenizer, SentencePiece):
            _check_ties(tokenizer, self._native)

    def _renew(self) -> None:
        release()
        self._native, self._age = self._build(), 0
        release()

    def doubts(self, texts: Texts) -> Mask:
        doubted = texts.having(self._pipeline.lossy_bytes or b"")
        positions, points = texts.wide
        if self._pipeline.family == "byte-level" and len(points):
            doubted[texts.holding(positions[_unsettled(points)])] = True
            if self._pipeline.composes:  # the engine runs without the normaliser
                changed = pc.not_equal(pc.utf8_normalize(texts.array, "NFC"), texts.array)
                doubted |= to_numpy(changed)
        return doubted

    def encode(self, texts: Texts) -> tuple[Lists, None]:
        if self._age > LIFETIME:
            del self._native
            self._renew()
        self._age += len(texts.data) + _WIDE_WEIGHT * len(texts.wide[0])
        if not self._pipeline.splits_digits:
            return self._encode(texts), None
        split, bounds = texts.isolating(_is_digit)
        return self._encode(split).merged(bounds), None

    def _encode(self, texts: Texts) -> Lists:
        characters = ak.contents.NumpyArray(texts.data, parameters={"__array__": "char"})
        layout = ak.contents.ListOffsetArray(
            ak.index.Index64(texts.offsets), characters, parameters={"__array__": "string"}
        )
        found = self._native.encode_batch(ak.Array(layout), parallel=self._parallel).layout
        ids = found.content.data if self._ids is None else self._ids.take(found.content.data)
        return Lists(ids, found.offsets.data)


def _from_ranks(ranks: dict[bytes, int], scheme: str | None) -> gigatoken.Tokenizer:
    tokens = enumerate(sorted(ranks, key=ranks.__getitem__))
    with TemporaryDirectory(prefix="tokcore-") as folder:
        path = Path(folder, "ranks")
        with path.open("wb") as file:
            file.writelines(b"%s %d\n" % (b2a_base64(t, newline=False), n) for n, t in tokens)
        return gigatoken.Tokenizer.from_tiktoken(path, scheme, {})


def _as_json(tokenizer: Backend) -> bytes:
    if isinstance(tokenizer, SentencePiece):
        return sentencepiece_to_tokenizer_json(tokenizer.native.serialized_model_proto()).encode()
    if isinstance(tokenizer, Tiktoken):
        return _llama_json(tokenizer)
    assert isinstance(tokenizer, HuggingFace)
    return _plain_json(tokenizer)


def _llama_json(tokenizer: Tiktoken) -> bytes:
    """gigatoken's reader of rank files panics on Llama 3's, which was added to after training.

    So this says what tiktoken does: take a word whole, or merge any two parts that make a token.
    Arrow writes the long lists, since `json` would hold the GIL while other engines could run.
    """
    ordered = sorted(tokenizer.ranks, key=tokenizer.ranks.__getitem__)
    tokens = Texts(from_bytes(ordered).view(pa.large_binary()))
    characters = sorted(BYTE_OF_CHARACTER, key=BYTE_OF_CHARACTER.__getitem__)
    spellings = from_strings(json.dumps(chr(c), ensure_ascii=False)[1:-1] for c in characters)
    spelled = Texts(spellings.take(to_arrow(tokens.data)))
    pieces = strings(spelled.data, spelled.offsets[tokens.offsets])
    ids = to_arrow(np.sort(np.fromiter(tokenizer.ranks.values(), np.int64))).cast(pa.large_string())
    # A copy of each token for each place inside it, seen as the two parts.
    inside = np.delete(np.arange(len(tokens.data)), tokens.offsets[:-1])
    owners = tokens.holding(inside)
    copies = tokens.take(owners)
    bounds = copies.offsets.repeat(2)[:-1]
    bounds[1::2] += inside - tokens.offsets[owners]
    parts = strings(copies.data, bounds).view(pa.large_binary())
    pairs = places(parts, tokens.array).reshape(-1, 2)
    lefts, rights = (pieces.take(to_arrow(side)) for side in pairs[(pairs >= 0).all(1)].T)
    splitters = [
        {"type": "Split", "pattern": {"Regex": tokenizer.pattern}},
        {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False},
    ]
    return b'{"pre_tokenizer":%s,"model":{"type":"BPE","ignore_merges":true,%s}}' % (
        json.dumps({"type": "Sequence", "pretokenizers": splitters}).encode(),
        b'"vocab":{%s},"merges":[%s]'
        % (_listed('"', pieces, '":', ids), _listed('"', lefts, " ", rights, '"')),
    )


def _listed(*parts: str | pa.Array) -> bytes:
    """Each row's parts in turn, with commas between the rows."""
    columns = (from_strings([p])[0] if isinstance(p, str) else p for p in (*parts, ",", ""))
    return Texts(pc.binary_join_element_wise(*columns)).data[:-1].tobytes()


def _plain_json(tokenizer: HuggingFace) -> bytes:
    """Without the steps that `doubts` and `encode` stand in for. The model is slow to parse."""
    known, native = pipeline(tokenizer), tokenizer.native
    normalizer, splitter, model = (
        b"null" if part is None else part.__getstate__()
        for part in (native.normalizer, native.pre_tokenizer, native.model)
    )
    if known.composes:
        normalizer = b"null"
    if known.splits_digits:
        splitter = json.dumps(steps(native.pre_tokenizer)[-1]).encode()
    # It wants a token for every byte. Texts with these are doubted, so the ids never show.
    missing = [c for c, byte in BYTE_OF_CHARACTER.items() if byte in (known.lossy_bytes or b"")]
    spare = "".join(f"{json.dumps(chr(c))}:{known.id_limit + n}," for n, c in enumerate(missing))
    model = model.replace(b'"vocab":{', b'"vocab":{' + spare.encode(), 1)
    return b'{"normalizer":%s,"pre_tokenizer":%s,"model":%s}' % (normalizer, splitter, model)


def _check_ties(tokenizer: SentencePiece, engine: gigatoken.Tokenizer) -> None:
    """Of merges with equal scores SentencePiece takes the leftmost, and gigatoken the longest.

    So only runs of spaces may tie, and those are tried.
    """
    native = tokenizer.native
    every = list(range(tokenizer.vocab_size))
    ordinary = set(every).difference(
        tokenizer.special.values(), tokenizer.user_defined, compress(every, native.IsByte(every))
    )
    found = zip(every, native.GetScore(every), native.IdToPiece(every), strict=True)
    merged = [(score, piece) for i, score, piece in found if i in ordinary and len(piece) > 1]
    scores = Counter(score for score, _ in merged)
    runs = [f"a{' ' * length}a" for length in range(130)]
    if (
        any(scores[score] > 1 and piece.strip("▁") for score, piece in merged)
        or any(native.IsUnused(every))
        or engine.encode_batch_list(runs, parallel=False) != list(map(native.Encode, runs))
    ):
        raise ValueError("its merges have no single order")
