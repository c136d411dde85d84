"""Coloured tokens for a notebook."""

from collections.abc import Iterator
from importlib.resources import files

from jinja2 import Environment

from tokcore.operations.segments import Segment, segments
from tokcore.text import counted, visible
from tokcore.tokens import Tokenization

SHOWN_TOKENS = 2_000  # a notebook stores its output, and grows slow with more


def tokens_html(tokenization: Tokenization) -> str:
    """The text once, coloured by token. A token's id, piece and bytes show on hover."""
    environment = Environment(autoescape=True)
    environment.filters |= {"visible": visible, "counted": counted}
    template = files("tokcore").joinpath("data/notebook.html").read_text("utf-8")
    return environment.from_string(template).render(
        parts=_parts(tokenization), result=tokenization, shown=SHOWN_TOKENS
    )


def _parts(tokenization: Tokenization) -> Iterator[Segment]:
    shown = 0
    for part in segments(tokenization):
        shown += len(part.tokens)
        if shown > SHOWN_TOKENS:
            return
        yield part if part.text else part._replace(text="".join(t.piece for t in part.tokens))
