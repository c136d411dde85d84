"""What fits: a model adds special tokens to a text, and many that fit singly may not together."""

from tokcore.backends.base import Tokenizer
from tokcore.text import counted


def room(tokenizer: Tokenizer, limit: int, add_special: bool) -> int:
    """Return how many of `limit` tokens are left for the text itself.

    A limit that is the model's window is meant to fit it, so it always leaves room for the special
    tokens that the model adds.
    """
    left = limit - tokenizer.adds if add_special else limit
    window = tokenizer.info.context_window
    return min(left, window - tokenizer.adds) if window and limit <= window else left


def fit(name: str, window: int, together: int, past: int, texts: int, noun: str) -> str:
    """Return whether texts fit a window. `past` of them do not singly; `together` is their size."""
    its = f"{name}'s window of {counted(window, 'token')}"
    share = f"{together / window:,.0%}" if together >= 1.01 * window else "over 100%"
    if together <= window:
        return f"It all fits {its}."
    if texts == 1:
        return f"It does not fit {its}: it takes {share} of it."
    if not past:
        return f"Each {noun} fits {its}, but together they take {share} of it."
    some = f"{past:,} of {counted(texts, noun)} {'is' if past == 1 else 'are'}"
    return f"{some} past {its}, and together they take {share} of it."
