"""Batches, and tokenizers of the families that no download here stands for."""

import json
import random
from functools import cache

import numpy as np
import pyarrow as pa
import tokenizers

import tokcore
from tests.support import tokenizers as real
from tests.support.data import FAMILIES, real_family
from tests.support.texts import AWKWARD, SPECIAL
from tokcore.backends.byte_level import SCHEMES
from tokcore.backends.config import Config
from tokcore.backends.huggingface.tokenizer import HuggingFace
from tokcore.backends.info import Info
from tokcore.operations.corpus.ranking import Ranking
from tokcore.ragged import Texts
from tokcore.reading import Batch


def flat(texts):
    return Texts(pa.array(texts, pa.large_string()))


def unflat(lists):
    return [some.tolist() for some in np.split(lists.values, lists.offsets[1:-1])]


def batch(texts, groups=None, continues=False, file="file"):
    groups = pa.array(groups if groups is not None else ["all"] * len(texts), pa.string())
    return Batch(flat(texts).array, groups, file, np.arange(len(texts)) + 1, continues)


def streamed(text, step):
    starts = range(0, len(text), step)
    return [batch([text[i : i + step]], continues=i + step < len(text)) for i in starts]


_PARTS = [
    *AWKWARD,
    *[" ", " ", " ", "\n", "\n", "\r\n", "\n\n", "\x0b", "\x0c", "\u3000", "\u2028", "\u180e"],
    *["The", "quick", "I'LL", "don't", "x", "7", "2024", "/", "//", ");", "{", "_", "-", "--"],
    *["中文", "字。字", "好，我", "。", "привет", "ภาษา", "ทำ", "e\u0301", "\u0340", "ﾞ", "\u0600"],
]


def generated(count, length=30, seed=0, special=True):
    parts = _PARTS * 4 + [*SPECIAL, "<mask>", "<eos>", "<think>", "<｜User｜>", "▁▁"] * special
    chosen = random.Random(seed)
    return ["".join(chosen.choices(parts, k=chosen.randint(1, length))) for _ in range(count)]


def _split(scheme):
    known = (patterns for patterns, name in SCHEMES.items() if name == scheme)
    steps = [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        for pattern in next(known, [scheme])
    ]
    steps.append(_PREFIXED | {"add_prefix_space": False, "use_regex": False})
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}


def _sequence(*steps):
    return {"type": "Sequence", "normalizers": steps}


_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
_METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
_PREFIXED = {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True, "use_regex": True}
# A real vocabulary, and the parts of its pipeline to swap for another family's.
VARIANTS = {
    "like Tekken": (real.GPT2, _split("nemotron")),
    "like Qwen 3.5": (real.GPT2, _split("qwen35") | {"normalizer": {"type": "NFC"}}),
    "with a new pattern": (real.GPT2, _split(r"(?i:'s)| ?\p{Lu}*\p{Ll}+|\p{N}{1,2}|\s+(?!\S)")),
    "with a prefix space": (real.GPT2, {"pre_tokenizer": _PREFIXED}),
    "like Llama 2": ("mixtral-8x7b", {}),
    "like Mistral": (
        "mixtral-8x7b",
        {
            "normalizer": None,
            "pre_tokenizer": _METASPACE | {"prepend_scheme": "first", "split": False},
        },
    ),
    "like E5": (
        real.T5,
        {
            "normalizer": _sequence(
                {"type": "NFKC"},
                {"type": "Strip", "strip_left": False, "strip_right": True},
                {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"},
            ),
            "pre_tokenizer": _METASPACE,
        },
    ),
    "split by Whitespace": (
        real.BERT_UNCASED,
        {
            "normalizer": _sequence(*({"type": t} for t in ("NFD", "Lowercase", "StripAccents"))),
            "pre_tokenizer": {"type": "Whitespace"},
        },
    ),
    "unfamiliar": (
        real.GPT2,
        {"normalizer": {"type": "Replace", "pattern": {"String": "a b"}, "content": ""}},
    ),
}


@cache
def load(name):
    if name in FAMILIES:
        return tokcore.load(real_family(name))
    if name not in VARIANTS:
        return real.load(name)
    base, changes = VARIANTS[name]
    if base == "mixtral-8x7b":
        from gigatoken._load.sentencepiece import sentencepiece_to_tokenizer_json

        spec = json.loads(sentencepiece_to_tokenizer_json(real.MIXTRAL_FILE.read_bytes()))
        steps = [_MARK | {"pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}]
        spec["decoder"] = {"type": "Sequence", "decoders": steps}
    else:
        spec = json.loads(real.native(base).to_str())
    native = tokenizers.Tokenizer.from_str(json.dumps(spec | changes))
    return HuggingFace(native, Config.read({}), Info(name, name, "", name))


def everything(results):
    """All that results hold, in a form that compares by value, without the engine's name."""
    report = Ranking(results)
    rows = [{**row, "engine": None} for row in report.rows()]
    details = [
        (c.worst, c.longest, c.lossy, c.lost_characters, list(c.used_tokens), list(c.rows or ()))
        for c in report.counts
    ]
    return rows, details, report.length_histogram()
