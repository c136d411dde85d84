"""The tokenizers' colours. Pages with no chart use them too, and so need not import Altair."""

from collections.abc import Sequence

# Okabe and Ito's colours, then Paul Tol's: told apart by colour-blind readers, on both themes.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#999933", "#aa4499", "#44aa99", "#ddcc77", "#7766cc", "#999999"),
)


def colours(names: Sequence[str]) -> dict[str, str]:
    """Return a colour for each tokenizer, by its place among the chosen ones."""
    return {name: PALETTE[n % len(PALETTE)] for n, name in enumerate(dict.fromkeys(names))}
