"""A conversation's tokens: whose each is, whether it is content, and whether it is trained on."""

import numpy as np
from numpy.typing import NDArray

from tokcore.backends.base import Tokenizer
from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.layout import Layout, lay_out
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.rendering import tokenize_rendered, with_string_content
from tokcore.operations.chat.sandbox import Span, TemplateError

# Owners other than a message's index.
TEMPLATE, PROMPT = -2, -3

Flags = NDArray[np.bool_]


def stop_ids(tokenizer: Tokenizer) -> tuple[int, ...]:
    """Return the ids that stop `generate`: the model's configured ones, or else the EOS."""
    info = tokenizer.info
    if info.stop_ids or info.stops_unset or "eos" not in info.roles:
        return info.stop_ids
    return (info.roles["eos"],)


class TracedChat:
    """A conversation that is rendered and tokenized, with each token traced to its source.

    `owners`, `content`, `typed`, `special` and `trained` have an item for each token. An owner is a
    message's index, `TOOLS`, `TEMPLATE` or `PROMPT`. `answers` has the tokens of each assistant's
    message.
    """

    def __init__(self, chat_format: ChatFormat, conversation: Conversation) -> None:
        self.format, self.conversation = chat_format, conversation
        self.tokenizer = chat_format.tokenizer
        self.stops = set(stop_ids(self.tokenizer))
        self.refusal: TemplateError | None = None  # of the conversation as it was given
        self.layout = layout = self._lay_out()
        self.tokens = tokens = tokenize_rendered(self.tokenizer, layout.rendered)
        self.text, self.ids = tokens.text, tokens.ids
        # A lone word-start mark has no width, and goes with what follows it.
        self._ends = np.maximum.accumulate(np.maximum(tokens.ends, tokens.starts + 1))
        self.special = self.are_special(self.ids)
        self.owners = np.full(tokens.count, TEMPLATE)
        self.typed: Flags = np.zeros(tokens.count, bool)  # from the text of an input
        self.trained: Flags = np.zeros(tokens.count, bool)
        self.answers = {index: self._answer(span) for index, span in layout.answers.items()}
        prompt = self.tokens_over((layout.prompt_start, len(self.text)))
        for index, span in layout.turns.items():
            self.owners[self.tokens_over(span)] = index
        if layout.tools:
            self.owners[self.tokens_over(layout.tools)] = TOOLS
        self.content: Flags = self.owners == TOOLS
        for index, answer in self.answers.items():
            self.owners[answer] = index
        self.owners[prompt] = PROMPT
        self._trace_content()
        self._trace_results()
        if (generated := layout.rendered.generated) is None:
            for index, answer in self.answers.items():
                self.trained[answer] |= self.owners[answer] == index
        for span in generated or ():
            self.trained[self.tokens_over(span)] = True

    def _lay_out(self) -> Layout:
        """Return the layout. If the template fails, try content as strings, as servers do."""
        try:
            return lay_out(self.format, self.conversation)
        except TemplateError as error:
            as_strings = with_string_content(self.conversation)
            if as_strings == self.conversation:
                raise
            self.refusal = error
        return lay_out(self.format, as_strings)

    def tokens_over(self, span: Span) -> slice:
        """Return the positions of the tokens that overlap a span of the text."""
        first = int(self._ends.searchsorted(span[0], "right"))
        last = int(self.tokens.starts.searchsorted(span[1])) if span[0] < span[1] else first
        return slice(first, max(first, last))

    def are_special(self, ids: list[int]) -> Flags:
        special = {i for i in set(ids) if self.tokenizer.token(i).kind == "special"}
        return np.frombuffer(bytes(map(special.__contains__, ids)), bool)

    def _stops_at(self, position: int, start: int) -> bool:
        """Return whether generation that begins at `start` stops at this token."""
        is_stop = not self.stops.isdisjoint(self.ids[position : position + 1])
        return is_stop and self.stops.isdisjoint(self.ids[start:position])

    def _answer(self, span: Span) -> slice:
        """Return an answer's tokens, and the stop token with which some open the next turn."""
        answer = self.tokens_over(span)
        goes_on = self._stops_at(answer.stop, answer.start) and not self.special[answer][-1:].any()
        return slice(answer.start, answer.stop + 1) if goes_on else answer

    def _trace_content(self) -> None:
        """Give each passage's tokens to its owner, and work out which tokens are content."""
        text_ends = {}
        for passage, span in self.layout.found:
            tokens = self.tokens_over(span)
            self.owners[tokens] = passage.owner
            self.typed[tokens] = True
            if passage.field != "tool call":
                text_ends[passage.owner] = tokens.stop
        # A call is content from end to end, with its keys and numbers, which carry no marks.
        calling = {
            passage.owner for passage, _ in self.layout.found if passage.field == "tool call"
        }
        for index in calling & set(self.answers):
            answer = self.answers[index]
            closing = np.flatnonzero(self.special[answer])
            is_closed = closing.size and not self.typed[answer][closing[-1] :].any()
            stop = answer.start + closing[-1] if is_closed else answer.stop
            self.content[min(text_ends.get(index, answer.start), stop) : stop] = True
        self.content = self.typed | (self.content & ~self.special & (self.owners != PROMPT))

    def _trace_results(self) -> None:
        """Give tools' results, with their wrappers, back from the call's turn if they are in it."""
        caller = None
        for index, role in enumerate(self.conversation.roles):
            if role != "tool":
                caller = index
            elif caller in self.answers and index in self.layout.turns:
                answer, result = self.answers[caller], self.tokens_over(self.layout.turns[index])
                if result.start <= answer.start:
                    continue
                taken = result.start + np.flatnonzero(self.owners[result] == caller)
                self.owners[taken], self.content[taken] = index, False
                # The model hands over by writing the first one's opening token, if that stops it.
                is_first = index == caller + 1 and result.start <= answer.stop
                if is_first and self._stops_at(result.start, answer.start):
                    self.owners[result.start] = caller
                    self.answers[caller] = slice(answer.start, max(answer.stop, result.start + 1))
