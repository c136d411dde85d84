"""What a format does by itself, found by giving it a small made-up conversation."""

from functools import cached_property

from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.chat.conversation import Conversation, Json
from tokcore.operations.chat.formats import Format
from tokcore.operations.chat.locate import shared_end, shared_start
from tokcore.operations.chat.marks import TAG
from tokcore.operations.chat.reading import ChatReading

_TURNS = [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks"), ("assistant", "Welcome")]


class Probe:
    def __init__(self, chat_format: Format, variables: Json) -> None:
        self.format = chat_format
        self.variables = variables

    @cached_property
    def reading(self) -> ChatReading | None:
        messages = [{"role": role, "content": content} for role, content in _TURNS]
        try:
            return ChatReading(self.format, Conversation(messages, variables=self.variables))
        except LimitError:
            raise
        except TokcoreError:  # as from a template that insists on a system message
            return None

    @cached_property
    def inserted(self) -> str:
        """What comes before the first user's text and not before a later one's."""
        reading = None if self.format.maker else self.reading
        spans = {piece.owner: span for piece, span in reading.layout.found} if reading else {}
        if reading is None or not {0, 2} <= set(spans):
            return ""
        header = reading.text[reading.layout.turns.get(2, spans[0])[0] : spans[2][0]]
        opening = reading.text[: spans[0][0]]
        inserted = opening[: len(opening) - shared_end(opening, header)]
        # A header that varies, as with a turn's number, still begins like the later one.
        after_bos = reading.tokens.ends[0] if reading.ids[0] in reading.tokenizer.prefix else 0
        start = after_bos + shared_start(inserted[after_bos:], header)
        tokens = map(reading.tokenizer.token, reading.ids[reading.over((start, len(inserted)))])
        words = "".join(token.text for token in tokens if token.kind not in ("special", "added"))
        # A control token that this vocabulary lacks is spelled out, and is no prompt either.
        return inserted if has_words(words) and has_words(inserted) else ""


def has_words(text: str) -> bool:
    return any(map(str.isalpha, TAG.sub("", text)))
