"""What a format does by itself, found by giving it a small made-up conversation."""

from functools import cached_property

from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.chat.conversation import Conversation, Json
from tokcore.operations.chat.formats import Format
from tokcore.operations.chat.locate import shared_end
from tokcore.operations.chat.marks import TAG
from tokcore.operations.chat.reading import Reading

_TURNS = [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks"), ("assistant", "Welcome")]


class Probe:
    def __init__(self, chat_format: Format, variables: Json) -> None:
        self.format = chat_format
        self.variables = variables

    @cached_property
    def reading(self) -> Reading | None:
        messages = [{"role": role, "content": content} for role, content in _TURNS]
        try:
            return Reading(self.format, Conversation(messages, variables=self.variables))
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
        return opening[: len(opening) - shared_end(opening, header)]

    def has_words(self, start: str) -> bool:
        """Whether a start of the made-up text holds more than control tokens and punctuation."""
        if not start or self.reading is None:
            return False
        tokens = map(
            self.format.tokenizer.token, self.reading.ids[self.reading.over((0, len(start)))]
        )
        words = "".join(token.text for token in tokens if token.kind not in ("special", "added"))
        # A control token that this vocabulary lacks is spelled out, and is no prompt either.
        return any(map(str.isalpha, TAG.sub("", words)))
