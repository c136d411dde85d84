"""How much memory loading a tokenizer takes at its peak, told before it is loaded."""

import sys

from tokcore.backends.config import is_config
from tokcore.limits import MB
from tokcore.loading.formats.format import JSON_START
from tokcore.loading.source import Source, read

# Measured on the real families. A parser holds each string of a JSON file several times over.
_PER_STRING, _PER_UNIGRAM_PIECE = 300, 1_500
_PER_BYTE, _TEKKEN_PER_BYTE = 28, 9
_OPENAI = 100 * MB  # the largest encoding
_TRANSFORMERS = 240 * MB  # importing it, with torch if that is installed
_CHILD = 60 * MB  # Python and the libraries, for a trial


def peak_bytes(source: Source) -> int:
    if source.kind == "openai":
        return _OPENAI
    names = [name for name in source.files if not is_config(name)]
    peak = _of_file(read(source.files[names[0]])) if names else 0
    # transformers reads the file in Python, and then builds it; so does tokcore, to compare.
    if source.auto or any(name.startswith("vocab.") for name in names[:1]):
        is_imported = "transformers" in sys.modules and source.vouched
        peak = 2 * peak + (0 if is_imported else _TRANSFORMERS)
    return peak if source.vouched else peak + _CHILD


def _of_file(data: bytes) -> int:
    if not JSON_START.match(data):
        return _PER_BYTE * len(data)
    if b'"token_bytes"' in data:
        return _TEKKEN_PER_BYTE * len(data)
    each = _PER_UNIGRAM_PIECE if b'"unk_id"' in data else _PER_STRING
    return max(each * data.count(b'"') // 2, 4 * len(data))
