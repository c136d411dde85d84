"""The ways in which a chat format fails silently, each with the tokens concerned and the fix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tokcore.operations.chat.locate import shared_start
from tokcore.operations.chat.marks import TOOLS, Passage
from tokcore.operations.chat.probe import Probe, has_words, probe
from tokcore.operations.chat.stopping import no_stop_token
from tokcore.operations.chat.tracing import Flags, TracedChat
from tokcore.operations.chat.warning import ChatWarning, listed, name_tokens, quoted

_NEIGHBOURS = 8  # how many tokens on each side of a boundary can affect it


def check(traced: TracedChat, window: int | None) -> list[ChatWarning]:
    """Return the conversation's warnings, the gravest first."""
    checks = _ChatChecks(traced)
    return [
        # A prompt alone does not show how the format ends an answer, so a made-up one stands in.
        *(no_stop_token(traced) if traced.answers else checks.probed().no_stop),
        *checks.dropped_input(),
        *checks.too_long(window),
        *checks.control_token_in_message(),
        *checks.pad_is_eos(),
        *checks.boundary_merge(),
        *checks.double_bos(),
        *checks.no_generation_block(),
        *checks.inserted_system(),
    ]


@dataclass
class _ChatChecks:
    """Each method that is named for a code yields that warning, if it applies."""

    traced: TracedChat

    def probed(self) -> Probe:
        return probe(self.traced.format, self.traced.conversation.variables)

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
                _positions(np.isin(traced.owners, owners)),
            )

    def too_long(self, window: int | None) -> Iterator[ChatWarning]:
        count = len(self.traced.ids)
        if window is not None and count > window:
            yield ChatWarning(
                "too-long",
                f"{count:,} tokens is {count - window:,} more than the context window of "
                f"{window:,}. Cutting there loses the end, with any stop token in it.",
                "Shorten the conversation, or drop its earliest turns.",
                list(range(window, count)),
            )

    def control_token_in_message(self) -> Iterator[ChatWarning]:
        traced, is_maker = self.traced, bool(self.traced.format.maker)
        tokens = _positions(traced.typed & traced.special)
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

    def pad_is_eos(self) -> Iterator[ChatWarning]:
        traced, roles = self.traced, self.traced.tokenizer.info.roles
        if (pad := roles.get("pad")) is None or pad not in {roles.get("eos"), *traced.stops}:
            return
        pads = np.frombuffer(bytes(map(pad.__eq__, traced.ids)), bool)
        if pad == roles.get("eos") or (pads & traced.trained).any():
            yield ChatWarning(
                "pad-is-eos",
                f"{name_tokens(traced, [pad])} both pads and ends a text. A collator that masks "
                "padding by its id masks this too, so the model never learns to stop.",
                "Set pad_token to a token of its own, or mask padding by the attention mask.",
                _positions(pads),
            )

    def boundary_merge(self) -> Iterator[ChatWarning]:
        traced, layout = self.traced, self.traced.layout
        if traced.format.maker:
            return  # these encode an answer on its own
        tokens = list(self._merged())
        if tokens:
            yield ChatWarning(
                "boundary-merge",
                "The prompt's ids are no prefix of the prompt's and the answer's: the answer "
                "changes how the prompt's end is split, so training and generation differ there.",
                "Strip whitespace from the start of answers, or end the generation prompt with a "
                "control token or a line break rather than a space.",
                tokens,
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
            )

    def _merged(self) -> Iterator[int]:
        """Yield the tokens at each answer's start where the prompt is split otherwise alone."""
        traced, places, texts = self.traced, [], []
        for boundary, _ in traced.layout.answers.values():
            at = traced.tokens_over((boundary, boundary + 1))
            if at.start < at.stop:
                start = traced.tokens.starts[max(at.start - _NEIGHBOURS, 0)]
                end = traced.tokens.ends[min(at.start + _NEIGHBOURS, len(traced.ids) - 1)]
                places.append((boundary, at.stop))
                texts += [traced.text[start:boundary], traced.text[start:end]]
        ids = traced.tokenizer.encode_many(texts)
        for (boundary, stop), prompt, both in zip(places, ids[::2], ids[1::2], strict=True):
            if both[: len(prompt)] != prompt:
                yield from range(traced.tokens_over((boundary - 1, boundary)).start, stop)

    def double_bos(self) -> Iterator[ChatWarning]:
        traced = self.traced
        ids, tokenizer = traced.ids, traced.tokenizer
        if ids[:2] == [tokenizer.info.roles.get("bos")] * 2:
            yield ChatWarning(
                "double-bos",
                f"The text starts with {name_tokens(traced, ids[:1])} twice.",
                "Take one out of the template or the first message.",
                [0, 1],
            )
        elif ids and ids[0] in tokenizer.prefix:
            yield ChatWarning(
                "double-bos",
                f"The text starts with {name_tokens(traced, ids[:1])}, and encoding it with "
                "special tokens would add a second.",
                "Use these ids as they are, or encode the text with add_special_tokens=False.",
                [0],
            )

    def no_generation_block(self) -> Iterator[ChatWarning]:
        traced = self.traced
        if not traced.format.maker and traced.layout.rendered.generated is None:
            yield ChatWarning(
                "no-generation-block",
                "The template has no generation block, so transformers' assistant mask is all "
                "zeros. The mask here is derived from where each answer starts and ends.",
                "Put {% generation %} … {% endgeneration %} around each answer and its stop token.",
                _positions(traced.trained),
            )

    def inserted_system(self) -> Iterator[ChatWarning]:
        traced = self.traced
        inserted = "" if traced.format.maker else self.probed().inserted
        if not inserted:
            return
        opening = traced.text[: min((span[0] for _, span in traced.layout.found), default=None)]
        end = shared_start(opening, inserted)
        given = traced.conversation.messages[0]["role"] in ("system", "developer")
        tokens = traced.tokens_over((0, end))
        if (end == len(inserted) or not given) and has_words(inserted[:end]):
            yield ChatWarning(
                "inserted-system",
                f"The template adds a system prompt of its own: {quoted(inserted[:end].strip())}.",
                "Take it out of the template, or keep it both in training and in use."
                if given
                else "Give your own system message, or keep this both in training and in use.",
                list(range(tokens.start, tokens.stop)),
            )


def _describe(passage: Passage, partly: bool) -> str:
    """Return a dropped passage in words, by its field and its message or tool."""
    what = {
        "tool": f"the tool {quoted(passage.name)}",
        "tool call": f"the call of {quoted(passage.name)} in message {passage.owner + 1}",
    }.get(passage.field, f"the {passage.field} of message {passage.owner + 1}")
    return f"part of {what}" if partly else what


def _positions(flags: Flags) -> list[int]:
    positions: list[int] = np.flatnonzero(flags).tolist()
    return positions
