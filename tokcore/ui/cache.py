"""Every cache that visitors share: the loaded tokenizers, bounded by memory."""

import gc
import threading
from collections import OrderedDict
from weakref import WeakKeyDictionary

import streamlit as st

from tokcore import limits, memory
from tokcore.backends.base import Tokenizer
from tokcore.loading import Source, build, trial
from tokcore.loading.catalogue import default_tokenizers
from tokcore.loading.footprint import peak_bytes

_ADVICE = "Remove another tokenizer, or try again later."

_lock = threading.RLock()
_recent: OrderedDict[str, None] = OrderedDict()  # fingerprints, least recently used first
# Megabytes. A tokenizer that the cache has let go takes memory for as long as a page holds it.
_alive: WeakKeyDictionary[Tokenizer, float] = WeakKeyDictionary()


def tokenizer(source: Source) -> Tokenizer:
    """Holding a `Source` is the proof that a visitor may have this tokenizer."""
    if source.scope:
        return _private(source.fingerprint, source)
    loaded = _shared(source.fingerprint, source)
    with _lock:
        _recent[source.fingerprint] = None
        _recent.move_to_end(source.fingerprint)
    return loaded


@st.cache_resource(show_spinner=False)
def _shared(fingerprint: str, _source: Source) -> Tokenizer:
    """Streamlit makes visitors who ask at once wait for the one load."""
    return _load(_source)


@st.cache_resource(show_spinner=False, scope="session", max_entries=limits.TOKENIZERS.value)
def _private(fingerprint: str, _source: Source) -> Tokenizer:
    return _load(_source)


def auto_may_differ(source: Source, loaded: Tokenizer) -> bool:
    return _auto_may_differ(source.fingerprint, source, loaded)


@st.cache_resource(show_spinner=False, max_entries=1_000)
def _auto_may_differ(fingerprint: str, _source: Source, _loaded: Tokenizer) -> bool:
    return trial.auto_may_differ(_source, _loaded)


def _load(source: Source) -> Tokenizer:
    with _lock:
        held = next((t for t in _alive if t.info.fingerprint == source.fingerprint), None)
    if held is not None:
        return held
    with memory.reserving(peak_bytes(source), f"Loading {source.name}", _ADVICE):
        if not source.vouched:
            trial.try_out(source)
        loaded = build(source)
    size = _megabytes(loaded, source)
    with _lock:
        if not _make_room(size) and source.name not in default_tokenizers():
            raise limits.CACHE_MB.error(
                f"With {source.name}, the memory that tokenizers in use take", _ADVICE
            )
        _alive[loaded] = size
    return loaded


def _make_room(size: float) -> bool:
    while sum(_alive.values()) + size > limits.CACHE_MB.value:
        if not _evict():
            return False
        gc.collect()  # a tokenizer refers to itself
    return True


def _evict() -> bool:
    """Let go of the least recently used tokenizer, and return whether there was one."""
    with _lock:
        oldest = _recent.popitem(last=False)[0] if _recent else None
    if oldest:
        _shared.clear(oldest, None)
    return oldest is not None


def _shrink() -> bool:
    with _lock:
        loaded = list(_alive)
    return any(each.shrink() for each in loaded)


memory.evictors.extend([_shrink, _evict])


def _megabytes(loaded: Tokenizer, source: Source) -> float:
    each = loaded.resident_bytes_per_token
    # Few but long tokens show in the files' size instead. Unigram's trie is the outlier.
    growth = 30 if loaded.algorithm == "Unigram" else 4
    return max(loaded.vocab_size * each, source.size * growth) / limits.MB
