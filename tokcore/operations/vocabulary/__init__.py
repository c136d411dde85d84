"""What tokenizers know: search, word variants, cards, make-up and overlap."""

from tokcore.operations.vocabulary.card import Card, card
from tokcore.operations.vocabulary.makeup import Makeup, Overlap, makeup, overlap
from tokcore.operations.vocabulary.search import MODES, SORTS, Matches, vocab
from tokcore.operations.vocabulary.variants import Variants, variants

__all__ = [
    "MODES",
    "SORTS",
    "Card",
    "Makeup",
    "Matches",
    "Overlap",
    "Variants",
    "card",
    "makeup",
    "overlap",
    "variants",
    "vocab",
]
