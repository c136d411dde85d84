"""The ways in which a chat format fails silently, each with the tokens concerned and the fix."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tokcore.operations.chat.advice import advise
from tokcore.operations.chat.conversation import function_of, has_calls
from tokcore.operations.chat.marks import END_OF_REASONING, TOOLS, Passage, is_text
from tokcore.operations.chat.probe import Probe, probe
from tokcore.operations.chat.spans import positions, runs, shared_start, stop_is_cut
from tokcore.operations.chat.stopping import judged_answers, no_stop_token
from tokcore.operations.chat.tracing import TracedChat
from tokcore.operations.chat.warning import ChatWarning, listed, name_tokens, quoted
from tokcore.text import counted


def check(traced: TracedChat, window: int | None) -> list[ChatWarning]:
    """Return the conversation's warnings, the gravest first, and then the advice."""
    probed = probe(traced.format, traced.conversation.variables)
    checks = _ChatChecks(traced, probed, window or len(traced.ids))
    return [
        *checks.no_stop_token(),
        *checks.untrained(),
        *checks.empty_answer(),
        *checks.dropped_input(),
        *checks.damaged_text(),
        *checks.cut_stop_token(),
        *checks.too_long(),
        *checks.control_token_in_message(),
        *checks.boundary_merge(),
        *checks.double_bos(),
        *advise(traced, probed),
    ]


@dataclass
class _ChatChecks:
    """Each method that is named for a code yields that warning, if it applies."""

    traced: TracedChat
    probed: Probe
    window: int

    def no_stop_token(self) -> Iterator[ChatWarning]:
        # A prompt alone does not show how the format ends an answer, so a made-up one stands in.
        answers = judged_answers(self.traced, self.probed.endings)
        yield from no_stop_token(self.traced, answers) if answers else self.probed.no_stop

    def untrained(self) -> Iterator[ChatWarning]:
        trained = positions(self.traced.trained)
        if trained and trained[0] >= self.window:
            yield ChatWarning(
                "untrained",
                f"Nothing is trained on within {counted(self.window, 'token')}: the first answer "
                f"starts at token {trained[0]:,}.",
                "Shorten the prompt, or raise the length.",
                trained,
            )

    def empty_answer(self) -> Iterator[ChatWarning]:
        conversation = self.traced.conversation
        empty = [
            index
            for index, message in enumerate(
                conversation.messages[: -conversation.continues or None]
            )
            if conversation.is_trained(index)
            and _is_blank(message.get("content"))
            and not (has_calls(message) or message.get("tool_responses"))
        ]
        if empty:
            yield ChatWarning(
                "empty-answer",
                f"The answer in {listed(f'message {n + 1}' for n in empty)} is empty, which "
                "teaches the model to say nothing.",
                "Write the answer, or take the message out.",
                positions(np.isin(self.traced.owners, empty) & self.traced.trained),
            )

    def dropped_input(self) -> Iterator[ChatWarning]:
        traced, layout = self.traced, self.traced.layout
        present = {passage[:3] for passage, _ in layout.found}
        lost = [_describe(passage, passage[:3] in present) for passage in layout.missing]
        owners = [passage.owner for passage in layout.missing]
        if layout.media_dropped:
            lost += [f"the image, sound or file in message {n + 1}" for n in layout.media]
            owners += layout.media
        if lost:
            yield ChatWarning(
                "dropped-input",
                f"Never reached the prompt: {listed(lost)}.",
                "Use a template that writes it, or put it in the text of a message that is kept.",
                positions(np.isin(traced.owners, owners)),
            )

    def damaged_text(self) -> Iterator[ChatWarning]:
        traced = self.traced
        lost = [c for c in traced.tokens.changes if c.kind != "rewritten"]
        lost = [c for c in lost if traced.text[c.start : c.end].strip()]
        if found := next(self._miswritten(), None):
            owner, how, fix = found
            tokens = positions(traced.typed & (traced.owners == owner))
            yield ChatWarning("damaged-text", f"The template {how}.", fix, tokens)
        elif lost:
            yield ChatWarning(
                "damaged-text",
                f"The tokenizer loses {counted(traced.tokens.lost, 'character')}, as unknown or "
                f"dropped, first {quoted(traced.text[lost[0].start : lost[0].end])}.",
                "Take those characters out, or choose a tokenizer that covers them.",
                positions(traced.spans.covered([(c.start, c.end) for c in lost])),
            )

    def _miswritten(self) -> Iterator[tuple[int, str, str]]:
        """Yield the message, the fault and the fix for each text that the template changes."""
        traced = self.traced
        for index, message in enumerate(traced.given.messages):
            arguments = (function_of(c).get("arguments") for c in message.get("tool_calls", []))
            for value in (message.get("content"), *arguments):
                is_data = isinstance(value, list | dict) and str(value) in traced.text
                if is_data and str(value) != json.dumps(value, ensure_ascii=False):
                    how = f"prints message {index + 1} as Python does: {quoted(str(value))}"
                    yield index, how, "Give it as plain text, or have the template write it out."
        for passage, written in traced.layout.changed:
            # Calls and results are written as JSON, in which escapes belong.
            is_prose = passage.field in ("text", "reasoning")
            if is_prose and traced.conversation.messages[passage.owner]["role"] != "tool":
                at = max(shared_start(passage.text, written) - 10, 0)
                how = (
                    f"changes {_describe(passage, False)}: {quoted(passage.text[at : at + 30])} "
                    f"becomes {quoted(written[at : at + 40])}"
                )
                yield passage.owner, how, "Write the text with no filter, such as tojson or e."

    def cut_stop_token(self) -> Iterator[ChatWarning]:
        traced = self.traced
        if len(traced.ids) <= self.window:
            return
        stops = np.flatnonzero(np.isin(traced.ids, list(traced.stops)))
        first, last = runs(traced.trained).T
        if stop_is_cut(first, last, stops, self.window).any():
            yield ChatWarning(
                "cut-stop-token",
                f"The cut at {counted(self.window, 'token')} falls within an answer, before its "
                "stop token, which teaches the model not to stop.",
                "Shorten the answer, raise the length, or leave the conversation out.",
                [int(stops[stops.searchsorted(self.window)])],
            )

    def too_long(self) -> Iterator[ChatWarning]:
        count, window = len(self.traced.ids), self.window
        if count > window:
            yield ChatWarning(
                "too-long",
                f"{count:,} tokens is {count - window:,} more than the context window of "
                f"{window:,}. Cutting there loses the end.",
                "Shorten the conversation, or drop its earliest turns.",
                list(range(window, count)),
            )

    def control_token_in_message(self) -> Iterator[ChatWarning]:
        traced, is_maker = self.traced, bool(self.traced.format.maker)
        if traced.format.plain:  # which may be a format's own text, written out already
            return
        tokens = positions(traced.typed & traced.special)
        ids = [traced.ids[n] for n in tokens]
        # A maker's encoder keeps it as text, so see what the rendered text would be read as.
        if is_maker and traced.typed.any():
            parsed = traced.tokenizer.encode(traced.text)
            if traced.are_special(parsed).sum() > traced.special.sum():
                for token in traced.tokenizer.tokenize(traced.text).tokens:
                    if token.kind == "special":
                        over = traced.tokens_over((token.start or 0, token.end or 0))
                        if not traced.special[over].any():
                            tokens += range(over.start, over.stop)
                            ids.append(token.id)
        if tokens:
            owners = traced.owners[tokens].tolist()
            places = listed("the tools" if n == TOOLS else f"message {n + 1}" for n in owners)
            effect = (
                "This encoder keeps it as text, but encoding the rendered text would not."
                if is_maker
                else "The model cannot tell it from the template's own."
            )
            yield ChatWarning(
                "control-token-in-message",
                f"There is a control token in the text of {places}: "
                f"{name_tokens(traced, ids)}. {effect}",
                "Take it out of the text: the format adds its own control tokens.",
                tokens,
            )

    def boundary_merge(self) -> Iterator[ChatWarning]:
        traced, layout = self.traced, self.traced.layout
        if merged := traced.merged_boundaries():
            yield ChatWarning(
                "boundary-merge",
                "The prompt's ids are no prefix of the prompt's and the answer's: the answer "
                "changes how the prompt's end is split, so training and generation differ there.",
                "End the prompt with a control token or a line break rather than a space, and "
                "start the answer with no line break.",
                positions(traced.spans.covered([(at - 1, at + 1) for at in merged])),
                "tokenizer" if self.probed.merges else "row",
            )
        elif (at := layout.prompt_differs_at) is not None:
            over = traced.tokens_over((at, at + 1))
            yield ChatWarning(
                "boundary-merge",
                "The prompt's ids are no prefix of the prompt's and the answer's: the template "
                "writes the prompt differently once the answer is there.",
                "Make the generation prompt match the start of an assistant's turn, and keep "
                "earlier turns the same as the conversation grows.",
                list(range(over.start, over.stop)),
                "tokenizer",
            )

    def double_bos(self) -> Iterator[ChatWarning]:
        traced = self.traced
        ids, tokenizer = traced.ids, traced.tokenizer
        if ids[:2] == [tokenizer.info.roles.get("bos")] * 2:
            yield ChatWarning(
                "double-bos",
                f"The text starts with {name_tokens(traced, ids[:1])} twice.",
                "Take one out of the template or the first message.",
                [0, 1],
                "row" if traced.typed[:2].any() else "tokenizer",
            )


def _is_blank(content: object) -> bool:
    if isinstance(content, list):
        return all(
            is_text(p) and _is_blank(p if isinstance(p, str) else p["text"]) for p in content
        )
    return not str(content or "").rpartition(END_OF_REASONING)[2].strip()


def _describe(passage: Passage, partly: bool) -> str:
    """Return a dropped passage in words, by its field and its message or tool."""
    what = {
        "tool": f"the tool {quoted(passage.name)}",
        "tool result": f"the result of {quoted(passage.name)} in message {passage.owner + 1}",
        "tool call": f"the call of {quoted(passage.name)} in message {passage.owner + 1}",
    }.get(passage.field, f"the {passage.field} of message {passage.owner + 1}")
    return f"part of {what}" if partly else what
