"""Every cache that visitors share. Each is bounded, and keyed by a full hash."""

import streamlit as st

from tokcore import limits
from tokcore.loading import Source, build
from tokcore.tokenizer import Tokenizer


def tokenizer(source: Source) -> Tokenizer:
    """Holding a `Source` is the proof that a visitor may have this tokenizer."""
    return _tokenizer(source.fingerprint, source)


@st.cache_resource(max_entries=limits.TOKENIZERS.value + 4, show_spinner=False)
def _tokenizer(fingerprint: str, _source: Source) -> Tokenizer:
    return build(_source)
