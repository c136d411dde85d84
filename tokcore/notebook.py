"""Coloured tokens for a notebook."""

from collections.abc import Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from tokcore.text import counted, visible

if TYPE_CHECKING:
    from tokcore.tokens import Token, Tokenization

SHOWN_TOKENS = 2_000  # a notebook stores its output, and grows slow with more


class _Part(NamedTuple):
    text: str
    tokens: "list[Token]"  # several where they share a character; none for text in no token


def tokens_html(tokenization: "Tokenization") -> str:
    """The text once, coloured by token. A token's id, piece and bytes show on hover."""
    from jinja2 import Environment

    environment = Environment(autoescape=True)
    environment.filters |= {"visible": visible, "counted": counted}
    template = files("tokcore").joinpath("data/notebook.html").read_text("utf-8")
    return environment.from_string(template).render(
        parts=_parts(tokenization), result=tokenization, shown=SHOWN_TOKENS
    )


def _parts(tokenization: "Tokenization") -> Iterator[_Part]:
    text, done = tokenization.text, 0
    groups: list[tuple[int, int, list[Token]]] = []
    sides = (tokenization.ids[:SHOWN_TOKENS], tokenization.starts, tokenization.ends)
    for token_id, start, end in zip(*sides, strict=False):
        token = tokenization.lookup(token_id)
        if groups and 0 <= start < groups[-1][1]:
            first, last, tokens = groups.pop()
            groups.append((first, max(last, end), [*tokens, token]))
        else:
            groups.append((start, end, [token]))
    for start, end, tokens in groups:
        if start > done:
            yield _Part(text[done:start], [])
        yield _Part(text[start:end] or tokens[0].piece, tokens)
        done = max(done, end)
    if done < len(text) and tokenization.count <= SHOWN_TOKENS:
        yield _Part(text[done:], [])
