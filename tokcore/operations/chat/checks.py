"""The ways in which a chat format fails silently, each with the tokens concerned and the fix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Literal, NamedTuple, get_args

import numpy as np

from tokcore.operations.chat.locate import shared_start
from tokcore.operations.chat.marks import TOOLS, Piece
from tokcore.operations.chat.probe import Probe, has_words
from tokcore.operations.chat.reading import Flags, Reading, stop_ids
from tokcore.text import counted, visible

# The gravest come first.
Code = Literal[
    "no-stop-token",
    "dropped-input",
    "too-long",
    "control-token-in-message",
    "pad-is-eos",
    "boundary-merge",
    "double-bos",
    "no-generation-block",
    "inserted-system",
]
CODES: tuple[Code, ...] = get_args(Code)
_NEIGHBOURS = 8  # how many tokens on each side of a boundary can affect it
_LISTED = 5


class ChatWarning(NamedTuple):
    code: Code
    message: str
    fix: str
    tokens: list[int]  # positions in the ids, from 0

    @property
    def runs(self) -> list[range]:
        """The tokens, with neighbours joined."""
        groups = groupby(enumerate(self.tokens), lambda item: item[1] - item[0])
        return [range(run[0][1], run[-1][1] + 1) for run in (list(g) for _, g in groups)]

    @property
    def where(self) -> str:
        places = (str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in self.runs)
        return f"token{'s' * (len(self.tokens) > 1)} {_listed(places)}"


def check(reading: Reading, probe: Probe, window: int | None) -> list[ChatWarning]:
    checks = _Checks(reading, probe)
    return [
        *checks.no_stop_token(),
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
class _Checks:
    reading: Reading
    probe: Probe

    def _named(self, ids: Iterable[int]) -> str:
        token = self.reading.tokenizer.token
        return _listed(f"{visible(token(i).piece)} (id {i})" for i in ids)

    def no_stop_token(self) -> Iterator[ChatWarning]:
        # A prompt alone does not show how the format ends an answer, so a made-up one stands in.
        reading = self.reading if self.reading.answers else self.probe.reading
        if reading is None:
            return
        stops = stop_ids(reading.tokenizer)
        endings = [
            _ending(reading, answer)
            for answer in reading.answers.values()
            if not any(i in stops for i in np.array(reading.ids[answer])[reading.trained[answer]])
        ]
        if endings:
            message, fix = self._why_no_stop(reading, endings[0])
            tokens = [*chain(*endings)] if reading is self.reading else []
            yield ChatWarning("no-stop-token", message, fix, tokens)

    def _why_no_stop(self, reading: Reading, ending: range) -> tuple[str, str]:
        stops = stop_ids(reading.tokenizer)
        ids = [reading.ids[n] for n in ending]
        closers = [reading.ids[n] for n in ending if reading.special[n]]
        if closing := [i for i in ids if i in stops]:
            return (
                f"Answers end with {self._named(closing)}, but it is outside the generation "
                "block. The model is never trained to write it, so it will not stop.",
                "Move that token inside {% generation %} … {% endgeneration %}, and train again.",
            )
        rule = f"stops only at {self._named(stops)}" if stops else "has no stop token"
        if closers:
            return (
                f"Answers end with {self._named(closers[-1:])}, but generation {rule}. "
                "The model will run on past the end of its answer.",
                f'Set "eos_token_id": {[*stops, closers[-1]]} in generation_config.json, '
                "or pass that to generate().",
            )
        written = "".join(reading.tokenizer.token(i).text for i in ids).strip()
        if written and not any(reading.content[n] for n in ending):
            return (
                f"Answers end with {_quoted(written)}, which is {counted(len(ids), 'token')} of "
                f"ordinary text, and generation {rule}. The model will not stop.",
                "End each answer with {{ eos_token }} in the template, or make that ending a "
                "special token and the EOS; then train again. Until then, use it as a stop string.",
            )
        return (
            f"Nothing closes an answer, and generation {rule}. The model never learns to stop.",
            "End each answer with {{ eos_token }} in the template, and train again.",
        )

    def dropped_input(self) -> Iterator[ChatWarning]:
        reading, layout = self.reading, self.reading.layout
        present = {piece[:3] for piece, _ in layout.found}
        lost = [_describe(piece, piece[:3] in present) for piece in layout.missing]
        owners = [piece.owner for piece in layout.missing]
        if layout.media_dropped:
            lost += [f"the image, sound or file in message {n + 1}" for n in layout.media]
            owners += layout.media
        if lost:
            yield ChatWarning(
                "dropped-input",
                f"Never reached the prompt: {_listed(lost)}.",
                "Use a template that writes it, or put it in the text of a message that is kept.",
                _where(np.isin(reading.owners, owners)),
            )

    def too_long(self, window: int | None) -> Iterator[ChatWarning]:
        count = len(self.reading.ids)
        if window is not None and count > window:
            yield ChatWarning(
                "too-long",
                f"{count:,} tokens is {count - window:,} more than the context window of "
                f"{window:,}. Cutting there loses the end, with any stop token in it.",
                "Shorten the conversation, or drop its earliest turns.",
                list(range(window, count)),
            )

    def control_token_in_message(self) -> Iterator[ChatWarning]:
        reading, is_maker = self.reading, bool(self.reading.format.maker)
        tokens = _where(reading.typed & reading.special)
        ids = [reading.ids[n] for n in tokens]
        # A maker's encoder keeps it as text, so see what the rendered text would be read as.
        if is_maker and reading.typed.any():
            parsed = reading.tokenizer.encode(reading.text)
            if reading.are_special(parsed).sum() > reading.special.sum():
                for token in reading.tokenizer.tokenize(reading.text).tokens:
                    if token.kind == "special":
                        over = reading.over((token.start or 0, token.end or 0))
                        if not reading.special[over].any():
                            tokens += range(over.start, over.stop)
                            ids.append(token.id)
        if tokens:
            owners = reading.owners[tokens].tolist()
            places = _listed("the tools" if n == TOOLS else f"message {n + 1}" for n in owners)
            effect = (
                "This encoder keeps it as text, but encoding the rendered text would not."
                if is_maker
                else "The model cannot tell it from the template's own."
            )
            yield ChatWarning(
                "control-token-in-message",
                f"There is a control token in the text of {places}: {self._named(ids)}. {effect}",
                "Take it out of the text: the format adds its own control tokens.",
                tokens,
            )

    def pad_is_eos(self) -> Iterator[ChatWarning]:
        reading, roles = self.reading, self.reading.tokenizer.info.roles
        if (pad := roles.get("pad")) is None:
            return
        pads = np.array(reading.ids) == pad
        closes = pad in stop_ids(reading.tokenizer) and (pads & reading.trained).any()
        if pad == roles.get("eos") or closes:
            yield ChatWarning(
                "pad-is-eos",
                f"{self._named([pad])} both pads and ends a text. A collator that leaves padding "
                "out of the loss by its id leaves this out too, so the model never learns to stop.",
                "Set pad_token to a token of its own, or mask padding by the attention mask.",
                _where(pads),
            )

    def boundary_merge(self) -> Iterator[ChatWarning]:
        reading, layout = self.reading, self.reading.layout
        if reading.format.maker:
            return  # these encode an answer on its own
        tokens = [n for start, _ in layout.answers.values() for n in self._merged_at(start)]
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
            over = reading.over((at, at + 1))
            yield ChatWarning(
                "boundary-merge",
                "The prompt's ids are no prefix of the prompt's and the answer's: the template "
                "writes the prompt differently once the answer is there.",
                "Make the generation prompt match the start of an assistant's turn, and keep "
                "earlier turns the same as the conversation grows.",
                list(range(over.start, over.stop)),
            )

    def _merged_at(self, boundary: int) -> range:
        reading = self.reading
        at = reading.over((boundary, boundary + 1))
        if at.start == at.stop:
            return range(0)
        start = reading.tokens.starts[max(at.start - _NEIGHBOURS, 0)]
        end = reading.tokens.ends[min(at.start + _NEIGHBOURS, len(reading.ids) - 1)]
        prompt = reading.tokenizer.encode(reading.text[start:boundary])
        if reading.tokenizer.encode(reading.text[start:end])[: len(prompt)] == prompt:
            return range(0)
        return range(reading.over((boundary - 1, boundary)).start, at.stop)

    def double_bos(self) -> Iterator[ChatWarning]:
        ids, tokenizer = self.reading.ids, self.reading.tokenizer
        if ids[:2] == [tokenizer.info.roles.get("bos")] * 2:
            yield ChatWarning(
                "double-bos",
                f"The text starts with {self._named(ids[:1])} twice.",
                "Take one out of the template or the first message.",
                [0, 1],
            )
        elif ids and ids[0] in tokenizer.prefix:
            yield ChatWarning(
                "double-bos",
                f"The text starts with {self._named(ids[:1])}, and encoding it with special "
                "tokens would add a second.",
                "Use these ids as they are, or encode the text with add_special_tokens=False.",
                [0],
            )

    def no_generation_block(self) -> Iterator[ChatWarning]:
        reading = self.reading
        if not reading.format.maker and reading.layout.rendered.generated is None:
            yield ChatWarning(
                "no-generation-block",
                "The template has no generation block, so transformers' assistant mask is all "
                "zeros. The mask here is derived from where each answer starts and ends.",
                "Put {% generation %} … {% endgeneration %} around each answer and its stop token.",
                _where(reading.trained),
            )

    def inserted_system(self) -> Iterator[ChatWarning]:
        reading, inserted = self.reading, self.probe.inserted
        opening = reading.text[: min((span[0] for _, span in reading.layout.found), default=None)]
        end = shared_start(opening, inserted)
        given = reading.conversation.messages[0]["role"] in ("system", "developer")
        tokens = reading.over((0, end))
        if (end == len(inserted) or not given) and has_words(inserted[:end]):
            yield ChatWarning(
                "inserted-system",
                f"The template adds a system prompt of its own: {_quoted(inserted[:end].strip())}.",
                "Take it out of the template, or keep it both in training and in use."
                if given
                else "Give your own system message, or keep this both in training and in use.",
                list(range(tokens.start, tokens.stop)),
            )


def _ending(reading: Reading, answer: slice) -> range:
    """The tokens after an answer's content; its last token if there are none."""
    content = np.flatnonzero(reading.content[answer])
    start = answer.start + (int(content[-1]) + 1 if content.size else 0)
    return range(max(min(start, answer.stop - 1), 0), answer.stop)


def _describe(piece: Piece, partly: bool) -> str:
    what = {
        "tool": f"the tool {_quoted(piece.name)}",
        "tool call": f"the call of {_quoted(piece.name)} in message {piece.owner + 1}",
    }.get(piece.field, f"the {piece.field} of message {piece.owner + 1}")
    return f"part of {what}" if partly else what


def _where(flags: Flags) -> list[int]:
    positions: list[int] = np.flatnonzero(flags).tolist()
    return positions


def _quoted(text: str) -> str:
    return f"“{visible(text[:120])}{'…' * (len(text) > 120)}”"


def _listed(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    if len(names) > _LISTED:
        names[_LISTED - 1 :] = [f"{len(names) - _LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
