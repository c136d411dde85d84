"""Finding control and user-defined tokens in a text, as llama.cpp does.

It takes the longest token first, wherever that stands; the libraries take the leftmost.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_SPACE = r"[ \t\n\v\f\r]"
_OPENING = 4  # thousands of reserved tokens start alike, so one look rules them all out

Stretch = tuple[int, int, int | None]  # a start, an end, and the token's id unless it is text


class TypedToken(NamedTuple):
    piece: str
    id: int
    special: bool  # found only when special tokens are parsed
    lstrip: bool
    rstrip: bool

    @property
    def pattern(self) -> str:
        before = f"(?<!{_SPACE}){_SPACE}*" if self.lstrip else ""
        after = f"{_SPACE}*" if self.rstrip else ""
        return before + re.escape(self.piece) + after


class TypedTokens:
    def __init__(self, tokens: Sequence[TypedToken]) -> None:
        self.tokens = tokens
        self._by_opening: dict[str, list[TypedToken]] = {}
        for token in tokens:
            self._by_opening.setdefault(token.piece[:_OPENING], []).append(token)

    def stretches(self, text: str, parse_special: bool) -> Iterator[Stretch]:
        """Yield each typed token, and the text between them, which may be empty."""
        present = [
            token
            for opening, alike in self._by_opening.items()
            if opening in text
            for token in alike
            if (parse_special or not token.special) and token.piece in text
        ]
        found = []
        for token in sorted(present, key=lambda token: -len(token.piece.encode())):
            found += [(*match.span(), token.id) for match in re.finditer(token.pattern, text)]
            text = re.sub(token.pattern, lambda match: "\0" * len(match[0]), text)  # in no token
        position = 0
        for start, end, token_id in sorted(found):
            yield position, start, None
            yield start, end, token_id
            position = end
        yield position, len(text), None
