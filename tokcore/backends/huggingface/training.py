"""The library's own trainers: one counts a pipeline's chunks, and the other learns merges."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import cast

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from tokcore.backends.huggingface.extended import from_steps
from tokcore.backends.huggingface.pipeline import NONCHARACTER
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.ragged import Lists, Mask, Texts

# SentencePiece's trainer keeps words, digits, signs and runs of spaces apart, though its encoder
# reads a text whole. This does the same for a pipeline that is not byte-level.
_WORDS = (
    r"[▁ ]?[\p{L}\p{M}\x{200C}\x{200D}]+|%s|[▁ ]?[^▁ \p{L}\p{M}\p{N}\n]+|[▁ ]+(?![^▁ \n])|[▁ ]+"
)
_DIGIT, _NUMBER = r"\p{N}", r"[▁ ]?\p{N}+"
_END, _ROW = NONCHARACTER, 40  # what ends each text of a row, and how many make one
_NO_START_MARK = {"add_prefix_space": False, "prepend_scheme": "never"}


class Chunker:
    """Cuts texts into the chunks that no merge crosses, as the vocabulary spells them.

    It does nothing special at a text's start, so it can be given any stretch of a text.
    """

    def __init__(self, tokenizer: HuggingFace) -> None:
        pipeline = tokenizer.pipeline
        normalisers = [s for s in pipeline.normalisers if not _acts_on_ends(s)]
        splitters = [*pipeline.splitters]
        if splitters:
            splitters[0] = {key: _NO_START_MARK.get(key, v) for key, v in splitters[0].items()}
        prepends = any(step["type"] == "Prepend" for step in pipeline.normalisers)
        self._start = " " if prepends or splitters != pipeline.splitters else ""
        if not pipeline.byte_level:
            digits = _DIGIT if pipeline.model.token_to_id("10") is None else _NUMBER
            split = {"type": "Split", "behavior": "Isolated", "invert": False}
            splitters.append(split | {"pattern": {"Regex": _WORDS % digits}})
        self._native = from_steps(
            {
                "normalizer": {"type": "Sequence", "normalizers": normalisers},
                "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
            }
        )
        self._native.model = tokenizers.models.WordLevel()
        self._native.add_tokens([tokenizers.AddedToken(_END, normalized=False)])
        added = sorted((token.content for token in pipeline.added.values()), key=len, reverse=True)
        self._added = "|".join(map(re.escape, added))

    def stretches(self, texts: Texts, resumed: Mask) -> Texts:
        """Return what lies between added tokens. There is one more than there are of those.

        Each text that is not `resumed` after a cut gets the mark of a start, if there is one.
        """
        texts = texts.after(self._start, ~resumed)
        if not self._added:
            return texts
        found: pa.LargeStringArray = pc.split_pattern_regex(texts.array, self._added).values
        return Texts(found)

    def count(self, stretches: Sequence[str]) -> dict[str, int]:
        """Return how often each chunk occurs. Only the trainer's saved state tells."""
        trainer = tokenizers.trainers.WordLevelTrainer(vocab_size=1, show_progress=False)
        self._native.train_from_iterator(_rows(stretches), trainer)
        counts: dict[str, int] = orjson.loads(trainer.__getstate__())["WordLevelTrainer"]["words"]
        counts.pop(_END, None)
        return counts


def _rows(texts: Sequence[str]) -> list[str]:
    """Return the texts joined in rows, since starting a text costs the library more than a word."""
    return [_END.join(texts[at : at + _ROW]) + _END for at in range(0, len(texts), _ROW)]


def _acts_on_ends(normaliser: Mapping[str, object]) -> bool:
    return normaliser["type"] in ("Prepend", "Strip") or r"\\A" in str(normaliser.get("pattern"))


class ChunkEncoder:
    """Encodes chunks with a model alone. Each `missing` character is given an id of its own."""

    def __init__(self, tokenizer: HuggingFace, missing: Iterable[str]) -> None:
        self._native = native = tokenizers.Tokenizer(tokenizer.pipeline.model)
        native.add_tokens([tokenizers.AddedToken(t, normalized=False) for t in (_END, *missing)])
        self.id_of = cast("Callable[[str], int]", native.token_to_id)
        self.piece_of = cast("Callable[[int], str]", native.id_to_token)

    def encode(self, chunks: Sequence[str]) -> Lists:
        """Return each chunk's ids."""
        found = self._native.encode_batch_fast(_rows(chunks), add_special_tokens=False)
        ids = Lists.of([encoding.ids for encoding in found]).values
        is_end = ids == self.id_of(_END)
        return Lists(ids, np.append(0, np.flatnonzero(is_end) + 1)).where(~is_end)


def learn_merges(
    words: Sequence[str],
    counts: Sequence[int],
    most: int,
    least: int,
    progress: Callable[[float], object],
) -> list[tuple[str, str]]:
    """Return at `most` so many merges of the words' characters, of pairs at `least` so common.

    The trainer takes no counts, so it is given each word that often.
    """

    def text() -> Iterable[str]:
        line: list[str] = []
        size = 0
        for number, (word, times) in enumerate(zip(words, counts, strict=True)):
            while times:
                now = min(times, 1_000)
                line.append(f"{word} " * now)
                times, size = times - now, size + len(line[-1])
                if size > 5_000:
                    progress(number / len(words))
                    yield "".join(line)
                    line, size = [], 0
        yield "".join(line)

    native = tokenizers.Tokenizer(tokenizers.models.BPE())
    native.pre_tokenizer = tokenizers.pre_tokenizers.CharDelimiterSplit(" ")
    alphabet = set("".join(words))
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=len(alphabet) + min(most, sum(map(len, words))),
        min_frequency=least,
        show_progress=False,
    )
    native.train_from_iterator(text(), trainer)
    return list(map(tuple, orjson.loads(native.model.__getstate__())["merges"]))
