"""A conversation's tokens: whose each is, whether it is content, and whether it is trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.formats import Format, with_string_content
from tokcore.operations.chat.layout import Layout, lay_out
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.sandbox import Span, TemplateError
from tokcore.tokenizer import Tokenizer

# Owners other than a message's index.
TEMPLATE, PROMPT = -2, -3

Flags = NDArray[np.bool_]


def stop_ids(tokenizer: Tokenizer) -> tuple[int, ...]:
    """`generate` follows the model's configuration. Without one, the tokenizer's EOS counts."""
    info = tokenizer.info
    if info.stop_ids or info.stops_unset or "eos" not in info.roles:
        return info.stop_ids
    return (info.roles["eos"],)


@dataclass(eq=False)
class ChatReading:
    format: Format
    conversation: Conversation

    def __post_init__(self) -> None:
        self.tokenizer = self.format.tokenizer
        self.refusal: TemplateError | None = None  # of the conversation as it was given
        self.layout = layout = self._lay_out()
        self.tokens = tokens = self.format.tokenize(layout.rendered)
        self.text, self.ids = tokens.text, tokens.ids
        # A lone word-start mark has no width, and goes with what follows it.
        self._ends = np.maximum.accumulate(np.maximum(tokens.ends, tokens.starts + 1))
        self.special = self.are_special(self.ids)
        self.owners = np.full(tokens.count, TEMPLATE)
        self.typed: Flags = np.zeros(tokens.count, bool)  # from the text of an input
        self.trained: Flags = np.zeros(tokens.count, bool)
        self.answers = {index: self._answer(span) for index, span in layout.answers.items()}
        prompt = self.over((layout.prompt_start, len(self.text)))
        for index, span in layout.turns.items():
            self.owners[self.over(span)] = index
        if layout.tools:
            self.owners[self.over(layout.tools)] = TOOLS
        self.content: Flags = self.owners == TOOLS
        for index, answer in self.answers.items():
            self.owners[answer] = index
        self.owners[prompt] = PROMPT
        self._paint_content()
        generated = layout.rendered.generated
        for part in self.answers.values() if generated is None else map(self.over, generated):
            self.trained[part] = True
        if generated is None:
            # Some templates write a tool's result within the assistant's turn.
            roles = [message["role"] for message in self.conversation.messages]
            self.trained &= np.isin(self.owners, np.flatnonzero(np.array(roles) == "assistant"))

    def _lay_out(self) -> Layout:
        """Many templates take content only as a string, so servers turn it into one."""
        try:
            return lay_out(self.format, self.format.prepare(self.conversation))
        except TemplateError as error:
            flat = with_string_content(self.conversation)
            if flat == self.conversation:
                raise
            self.refusal = error
        return lay_out(self.format, self.format.prepare(flat))

    def over(self, span: Span) -> slice:
        """The tokens that overlap a span of the text."""
        first = int(self._ends.searchsorted(span[0], "right"))
        last = int(self.tokens.starts.searchsorted(span[1])) if span[0] < span[1] else first
        return slice(first, max(first, last))

    def are_special(self, ids: list[int]) -> Flags:
        special = {i for i in set(ids) if self.tokenizer.token(i).kind == "special"}
        return np.fromiter(map(special.__contains__, ids), bool, len(ids))

    def _answer(self, span: Span) -> slice:
        """Some templates close a turn as they open the next."""
        answer, stops = self.over(span), set(stop_ids(self.tokenizer))
        following = self.ids[answer.stop : answer.stop + 1]
        is_closed = not stops.isdisjoint(self.ids[answer]) or self.special[answer][-1:].any()
        return slice(
            answer.start, answer.stop + (not is_closed and not stops.isdisjoint(following))
        )

    def _paint_content(self) -> None:
        text_ends = {}
        for piece, span in self.layout.found:
            tokens = self.over(span)
            self.owners[tokens] = piece.owner
            self.typed[tokens] = True
            if piece.field != "tool call":
                text_ends[piece.owner] = tokens.stop
        # A call is content from end to end, with its keys and numbers, which carry no marks.
        calling = {piece.owner for piece, _ in self.layout.found if piece.field == "tool call"}
        for index in calling & set(self.answers):
            answer = self.answers[index]
            closing = np.flatnonzero(self.special[answer])
            is_closed = closing.size and not self.typed[answer][closing[-1] :].any()
            stop = answer.start + closing[-1] if is_closed else answer.stop
            self.content[min(text_ends.get(index, answer.start), stop) : stop] = True
        self.content = self.typed | (self.content & ~self.special & (self.owners != PROMPT))
