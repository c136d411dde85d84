"""Go on with a BPE's training: count the corpus's chunks, encode each once, and merge their ids.

The library's trainer merges characters, so each id is written as a character of its own. New merges
rank after the old, so they start from the old tokens, and each new token encodes to itself.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokcore import memory
from tokcore.backends.huggingface.extended import id_of
from tokcore.backends.huggingface.rebuilt import Learned
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.huggingface.training import ChunkEncoder, Chunker, learn_merges
from tokcore.counting.cut import Cutter
from tokcore.limits import MB
from tokcore.operations.extend.held_out import Documents
from tokcore.ragged import Integers, Lists, Mask, Texts, from_strings, strings, to_arrow, to_numpy

MOST_BYTES = 16 * MB  # of distinct chunks; past it, the rarer half is forgotten
_FRAGMENT_BYTES, _CHUNKS_AT_ONCE = 3 * MB, 20_000
_LONGEST_CHUNK = 1_000  # tokens; the trainer's time is quadratic in this
_RAREST_CHARACTER = 1e-6  # as a share of the tokens
_FIRST_SYMBOL = 0x10000  # every character from here on is valid, and takes four bytes
_PEAK_PER_BYTE, _PEAK_PER_ID = 20, 140  # bytes of memory, to count texts and to merge ids
_ADVICE = "Learn from less text, or without comparing methods."


class WeightedTexts(NamedTuple):
    """Distinct texts, and how often each occurs."""

    texts: pa.LargeStringArray
    counts: Integers

    @classmethod
    def summed(cls, parts: Sequence[tuple[pa.LargeStringArray, Integers]] = ()) -> "WeightedTexts":
        texts, counts = zip((from_strings([]), np.zeros(0)), *parts, strict=True)
        found = pa.concat_arrays(texts).dictionary_encode()
        totals = np.bincount(to_numpy(found.indices), np.concatenate(counts))
        return cls(found.dictionary, totals.astype(np.int64))

    def take(self, rows: Integers) -> "WeightedTexts":
        return WeightedTexts(self.texts.take(to_arrow(rows)), self.counts[rows])


def count_chunks(
    base: HuggingFace, text: Documents, progress: Callable[[float], object]
) -> tuple[WeightedTexts, bool]:
    """Return the chunks, and whether that is all of them.

    The library is slow, so it is given each distinct fragment of the text once.
    """
    chunker, complete = Chunker(base), True
    chunks = fragments = WeightedTexts.summed()
    for part in Cutter([base]).parts(text):
        progress(text.share_read)
        if part:
            found = _fragments(chunker.stretches(part.texts, part.resumed))
            fragments = WeightedTexts.summed([fragments, (found, np.ones(len(found), np.int64))])
        if fragments.texts.nbytes > _FRAGMENT_BYTES:
            chunks, fragments = _with_chunks(chunks, fragments, chunker), WeightedTexts.summed()
        if chunks.texts.nbytes > MOST_BYTES:
            commonest = np.argsort(-chunks.counts, kind="stable")[: len(chunks.counts) // 2]
            chunks, complete = chunks.take(commonest), False
    return _with_chunks(chunks, fragments, chunker), complete


def _fragments(texts: Texts) -> pa.LargeStringArray:
    """Return what lies between cuts that the usual pre-tokenizers all make.

    Those are before a space that follows anything else, and between an ASCII letter and a sign.
    """
    before, after = texts.data[:-1], texts.data[1:]
    is_letter = (texts.data | 0x20) - ord("a") < 26
    is_sign = ~is_letter[1:] & (after < 0x80) & (after != ord("'"))
    cuts = np.zeros(len(texts.data) + 1, np.bool_)
    cuts[1:-1] = ((before > ord(" ")) & (after == ord(" "))) | (is_letter[:-1] & is_sign)
    cuts[texts.offsets] = True
    return strings(texts.data, np.flatnonzero(cuts))


def _with_chunks(
    chunks: WeightedTexts, fragments: WeightedTexts, chunker: Chunker
) -> WeightedTexts:
    """Add the fragments' chunks. The library takes no weights, so it counts each binary digit's."""
    parts: list[tuple[pa.LargeStringArray, Integers]] = [chunks]
    with memory.reserving(fragments.texts.nbytes * _PEAK_PER_BYTE, "Counting words", _ADVICE):
        for digit in range(int(fragments.counts.max(initial=0)).bit_length()):
            chosen = fragments.take(np.flatnonzero(fragments.counts >> digit & 1))
            found = chunker.count(chosen.texts.to_pylist())
            parts.append((from_strings(found), np.fromiter(found.values(), np.int64) << digit))
        return WeightedTexts.summed(parts)


def learn(
    base: HuggingFace, chunks: WeightedTexts, count: int, progress: Callable[[float], object]
) -> list[Learned]:
    """Return up to `count` new tokens: the characters that the vocabulary lacks, then merges."""
    alphabet = map(chr, np.flatnonzero(np.bincount(Texts(chunks.texts).code_points().values)))
    missing = [character for character in alphabet if id_of(base, character) is None]
    encoder = ChunkEncoder(base, missing)
    with memory.reserving(chunks.texts.nbytes * _PEAK_PER_BYTE / 2, "Learning", _ADVICE):
        encoded = _EncodedChunks.of(encoder, chunks, lambda share: progress(share / 2))
    characters = _worth_a_token(base, encoded, {c: encoder.id_of(c) for c in missing})[:count]
    # No merge may take in the bytes of a character that stays missing.
    barred = [encoder.id_of(character) for character in {*missing} - {*characters}]
    wanted = count - len(characters) + count // 20 + 20  # some are dropped below
    with memory.reserving(len(encoded.ids) * _PEAK_PER_ID, "Learning", _ADVICE):
        merges = _merges(encoded, barred, wanted, lambda share: progress((1 + share) / 2))
    learned = list(map(Learned, characters))
    used = np.flatnonzero(np.bincount(encoded.ids)).tolist()
    pieces = {chr(_FIRST_SYMBOL + i): encoder.piece_of(i) for i in used}
    for left, right in merges:
        # An old token that no merge makes can turn up. It is dropped, with all that builds on it.
        if left in pieces and right in pieces:
            parts = pieces[left], pieces[right]
            if id_of(base, piece := "".join(parts)) is None:
                pieces[left + right] = piece
                learned.append(Learned(piece, parts))
    return learned[:count]


class _EncodedChunks(NamedTuple):
    """The ids of all distinct chunks in a row. Each array has an entry for each."""

    ids: NDArray[np.uint32]
    weights: Integers  # how often its chunk occurs
    is_last: Mask  # of its chunk

    @classmethod
    def of(
        cls, encoder: ChunkEncoder, chunks: WeightedTexts, progress: Callable[[float], object]
    ) -> "_EncodedChunks":
        texts, parts = chunks.texts, []
        for start in range(0, len(texts), _CHUNKS_AT_ONCE):
            progress(start / len(texts))
            parts.append(encoder.encode(texts[start : start + _CHUNKS_AT_ONCE].to_pylist()))
        lists = Lists.join(parts)
        is_last = np.zeros(len(lists.values), np.bool_)
        is_last[lists.offsets[1:] - 1] = True
        for row in np.flatnonzero(lists.lengths > _LONGEST_CHUNK):
            is_last[lists.offsets[row] : lists.offsets[row + 1] : _LONGEST_CHUNK] = True
        return cls(lists.values, chunks.counts.repeat(lists.lengths), is_last)


def _worth_a_token(base: HuggingFace, chunks: _EncodedChunks, missing: dict[str, int]) -> list[str]:
    """Return the missing characters, commonest first, but for the very rare."""
    uses = np.bincount(chunks.ids, chunks.weights)
    least = _RAREST_CHARACTER * uses.sum()
    # Among bytes, a line's end is one token already, and other texts keep their ids if it stays so.
    first = " " if base.pipeline.model.byte_fallback else ""
    worth = [c for c, i in missing.items() if uses[i] >= least and c >= first]
    return sorted(worth, key=lambda character: -uses[missing[character]])


def _merges(
    chunks: _EncodedChunks, barred: list[int], count: int, progress: Callable[[float], object]
) -> list[tuple[str, str]]:
    """Return the first merges, as pairs of symbols; fewer if no other pair occurs twice.

    A merge is no commoner than any pair of ids inside it. So cutting the chunks at pairs that are
    rarer than the last merge changes nothing, and leaves the trainer far fewer distinct words. How
    rare that is has to be guessed, and guessed again if the merges run out.
    """
    ids, weights, is_last = chunks
    usable = ~np.isin(ids, barred)
    joins = np.flatnonzero(~is_last[:-1] & usable[:-1] & usable[1:])
    _, pairs = np.unique(ids[joins].astype(np.int64) << 32 | ids[joins + 1], return_inverse=True)
    uses = np.bincount(pairs, weights[joins])
    ranked = np.sort(uses)[::-1]
    least = int(ranked[2 * count]) if 2 * count < len(ranked) else 2
    while True:
        least = max(least, 2)
        words = _words(chunks, joins[uses[pairs] >= least])
        merges = learn_merges(
            words.texts.to_pylist(), words.counts.tolist(), count, least, progress
        )
        if len(merges) == count or least == 2:
            return merges
        least //= 4


def _words(chunks: _EncodedChunks, joins: Integers) -> WeightedTexts:
    """Return the runs of ids that are joined to the next, with a symbol for each id."""
    joined, follows = np.zeros((2, len(chunks.ids)), np.bool_)
    joined[joins] = follows[joins + 1] = True
    kept = joined | follows
    text = (chunks.ids[kept] + _FIRST_SYMBOL).astype("<u4").tobytes().decode("utf-32-le")
    offsets = 4 * np.append(0, np.flatnonzero(~joined[kept]) + 1)
    words = strings(np.frombuffer(text.encode(), np.uint8), offsets)
    return WeightedTexts.summed([(words, chunks.weights[follows & ~joined])])
