"""A conversation's tokens: whose each is, whether it is content, and whether it is trained on."""

from collections.abc import Iterable

import numpy as np

from tokcore.backends.base import Tokenizer
from tokcore.operations.chat.conversation import Conversation
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.layout import Layout, lay_out
from tokcore.operations.chat.marks import TOOLS
from tokcore.operations.chat.rendering import as_served, tokenize_rendered, with_string_content
from tokcore.operations.chat.sandbox import TemplateError
from tokcore.operations.chat.spans import Flags, Indices, Span, TokenSpans, runs

# Owners other than a message's index.
TEMPLATE, PROMPT = -2, -3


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
    message. The flags follow from spans of the text alone, so a text of the same shape needs only
    its own spans.
    """

    def __init__(self, chat_format: ChatFormat, conversation: Conversation) -> None:
        self.format, self.conversation = chat_format, conversation
        self.tokenizer = chat_format.tokenizer
        self.stops = set(stop_ids(self.tokenizer))
        self.refusal: TemplateError | None = None  # of the conversation as a server passes it
        self.given = as_served(chat_format, conversation)  # as the format took it in the end
        self.layout = layout = self._lay_out()
        self.tokens = tokens = tokenize_rendered(self.tokenizer, layout.rendered)
        self.text, self.ids = tokens.text, tokens.ids
        self.spans = TokenSpans.of(tokens.starts, tokens.ends)
        self.special = self.are_special(self.ids)
        self.typed_spans = [span for _, span in layout.found]
        self.typed = self.spans.covered(self.typed_spans)  # from the text of an input

        self.answer_spans = {n: self._with_stop(span) for n, span in layout.answers.items()}
        results = self._hand_over_results()
        self.answers = {n: self.tokens_over(span) for n, span in self.answer_spans.items()}
        prompt = (layout.prompt_start, len(self.text))
        tools = [layout.tools] if layout.tools else []
        not_written = [prompt, *(span for _, span in results)]
        # These are content but for their control tokens, though only parts of them carry marks.
        self.data_spans = self._without([*tools, *self._calls()], not_written)
        self.content = self.typed | (self.spans.covered(self.data_spans) & ~self.special)
        self.trained_spans = self._trained(not_written)
        self.trained = self.spans.covered(self.trained_spans)

        self.owners = np.full(tokens.count, TEMPLATE)
        self._assign(  # each in turn takes its tokens from those before
            *layout.turns.items(),
            *((TOOLS, span) for span in tools),
            *self.answer_spans.items(),
            *results,
            (PROMPT, prompt),
            *((passage.owner, span) for passage, span in layout.found),
        )

    def _lay_out(self) -> Layout:
        """Return the layout. If the template fails, try content, and then arguments, as text."""
        tried: list[Conversation] = []
        for reading in (self.given, self.conversation):
            for adapt in (None, with_string_content):
                self.given = adapt(reading) if adapt else reading
                try:
                    if self.given not in tried:
                        return lay_out(self.format, self.given)
                except TemplateError as error:
                    tried.append(self.given)
                    self.refusal, last = self.refusal or error, error
        raise last

    def tokens_over(self, span: Span) -> slice:
        """Return the positions of the tokens that overlap a span of the text."""
        first, last = self.spans.over([span])
        return slice(int(first[0]), int(last[0]))

    def are_special(self, ids: list[int]) -> Flags:
        special = {i for i in set(ids) if self.tokenizer.token(i).kind == "special"}
        return np.frombuffer(bytes(map(special.__contains__, ids)), bool)

    @property
    def boundaries(self) -> list[int]:
        """Where each trained answer meets its prompt. A maker encodes the two apart."""
        answers = {} if self.format.maker else self.layout.answers
        return [span[0] for index, span in answers.items() if self.conversation.is_trained(index)]

    def merged_boundaries(self) -> list[int]:
        """Return the boundaries at which the answer changes how the prompt's end is split."""
        boundaries, within = np.array(self.boundaries, np.int64), (0, len(self.ids))
        merged = self.spans.merged(self.text, boundaries, within, self.tokenizer.encode_many)
        return list(boundaries[merged].tolist())

    def _past_stop(self, span: Span) -> int:
        """Return a span's end, or the next token's if generation from its start stops there."""
        written = self.tokens_over(span)
        is_stop = not self.stops.isdisjoint(self.ids[written.stop : written.stop + 1])
        stops_there = is_stop and self.stops.isdisjoint(self.ids[written])
        return int(self.spans.ends[written.stop]) if stops_there else span[1]

    def _with_stop(self, span: Span) -> Span:
        """Return an answer's span, with the stop token with which some open the next turn."""
        end = self._past_stop(span)
        if end > span[1] and self.special[self.tokens_over(span)][-1:].any():
            return span
        return span[0], end

    def _hand_over_results(self) -> list[tuple[int, Span]]:
        """Return the owner and span of each tool's result that follows a call, with its wrappers.

        The model hands over by writing the first one's opening token, if that stops it. That token
        is moved to its answer.
        """
        layout, roles, found = self.layout, self.conversation.roles, []
        for caller, (start, end) in list(self.answer_spans.items()):
            results = [(caller, span) for span in layout.results if start <= span[0] < end]
            index = caller + 1
            while roles[index : index + 1] == ["tool"]:
                if layout.turns.get(index, (0, 0))[0] > start:
                    results.append((index, layout.turns[index]))
                index += 1
            if results and results[0][1][0] <= end:
                owner, (opening, closing) = results[0]
                handed = self._past_stop((start, opening))
                results[0] = owner, (handed, closing)
                self.answer_spans[caller] = start, max(end, handed)
            found += results
        return found

    def _calls(self) -> list[Span]:
        """Return each answer's calls: from the end of its text up to the token that closes it."""
        calling, text_ends = set(), {}
        for passage, span in self.layout.found:
            if passage.field == "tool call":
                calling.add(passage.owner)
            elif passage.field != "tool result":
                text_ends[passage.owner] = span[1]
        calls = []
        for index in calling & set(self.answers):
            answer, (start, end) = self.answers[index], self.answer_spans[index]
            closing = np.flatnonzero(self.special[answer])
            if closing.size and not self.typed[answer][closing[-1] :].any():
                end = int(self.spans.starts[answer][closing[-1]])
            calls.append((text_ends.get(index, start), end))
        return calls

    def _trained(self, not_written: list[Span]) -> Indices:
        """Return the generation blocks, or else the answers, less those with no weight."""
        layout, is_trained = self.layout, self.conversation.is_trained
        weightless = [
            (min(start, layout.turns[index][0]), end)
            for index, (start, end) in self.answer_spans.items()
            if not is_trained(index)
        ]
        if layout.rendered.generated is not None:
            return self._without(layout.rendered.generated, weightless)
        others = [span for passage, span in layout.found if passage.owner not in self.answers]
        return self._without(self.answer_spans.values(), [*weightless, *not_written, *others])

    def _without(self, spans: Iterable[Span], others: Iterable[Span]) -> Indices:
        characters = np.zeros(len(self.text), np.bool_)
        for value, some in ((True, spans), (False, others)):
            for start, end in some:
                characters[start:end] = value
        return runs(characters)

    def _assign(self, *claims: tuple[int, Span]) -> None:
        firsts, lasts = self.spans.over([span for _, span in claims])
        for (owner, _), first, last in zip(claims, firsts.tolist(), lasts.tolist(), strict=True):
            self.owners[first:last] = owner
