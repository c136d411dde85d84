"""Whether a model trained on this format would stop, and if not, why."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from tokcore.operations.chat.conversation import has_calls
from tokcore.operations.chat.tracing import TracedChat, stop_ids
from tokcore.operations.chat.warning import ChatWarning, name_tokens, quoted


class Endings(NamedTuple):
    """How a format ends answers, where the last one's differs from the others' by design."""

    rewrites_past: bool = False  # once it is history an answer gets another ending, as in gpt-oss
    next_role: int | None = None  # the stop token, if it opens the next turn, as in GLM

    @classmethod
    def of(cls, traced: TracedChat) -> "Endings":
        """Return them from a conversation that has two answers, and ends with the second."""
        if len(traced.answers) != 2:
            return cls()
        (index, past), (_, last) = traced.answers.items()
        past_closers, last_closers = (_closers(traced, _ending(traced, a)) for a in (past, last))
        if traced.answer_spans[index][1] > traced.layout.answers[index][1] and not last_closers:
            return cls(next_role=traced.ids[past.stop - 1])
        return cls(bool(last_closers) and not set(past_closers) <= set(last_closers))


def judged_answers(traced: TracedChat, endings: Endings) -> list[slice]:
    """Return the answers that are trained on, and stand in the text as the model writes them."""
    conversation, judged = traced.conversation, []
    for index, answer in traced.answers.items():
        is_last = index == len(conversation.messages) - 1
        if is_last and (conversation.continues or endings.next_role is not None):
            continue
        is_past = not (is_last and conversation.is_answered)
        is_rewritten = is_past and endings.rewrites_past
        if conversation.is_trained(index) and (
            not is_rewritten or has_calls(conversation.messages[index])
        ):
            judged.append(answer)
    return judged


def no_stop_token(traced: TracedChat, answers: list[slice]) -> Iterator[ChatWarning]:
    """Yield a warning if one of these answers has no trained token that stops generation."""
    endings = [
        _ending(traced, answer)
        for answer in answers
        if traced.stops.isdisjoint(compress(traced.ids[answer], traced.trained[answer].tolist()))
    ]
    if endings:
        why = _why_no_stop(traced, endings[0])
        is_own = traced.conversation.plain == "decoded"
        yield ChatWarning(
            "no-stop-token", *why, [*chain(*endings)], "row" if is_own else "tokenizer"
        )


def _why_no_stop(traced: TracedChat, ending: range) -> tuple[str, str]:
    """Return the warning's message and fix, from the tokens that end such an answer."""
    stops = stop_ids(traced.tokenizer)
    ids = [traced.ids[n] for n in ending]
    closers = _closers(traced, ending)
    if closing := [i for i in ids if i in stops]:
        return (
            f"Answers end with {name_tokens(traced, closing)}, but it is outside the generation "
            "block. The model is never trained to write it, so it will not stop.",
            "Move that token inside {% generation %} … {% endgeneration %}, and train again.",
        )
    rule = f"stops only at {name_tokens(traced, stops)}" if stops else "has no stop token"
    if traced.tokenizer.info.stops_unset:
        rule += ": generation_config.json sets no eos_token_id"
    if closers:
        return (
            f"Answers end with {name_tokens(traced, closers[-1:])}, but generation {rule}. "
            "The model will run on past the end of its answer.",
            f'Set "eos_token_id": {[*stops, closers[-1]]} in generation_config.json, '
            "or pass that to generate().",
        )
    if traced.format.plain:
        return (
            f"No stop token is trained on, and generation {rule}. The model never learns to stop.",
            "End each example with the EOS, and do not mask it.",
        )
    overhead = (traced.tokenizer.token(traced.ids[n]) for n in ending if not traced.content[n])
    if written := "".join(token.text for token in overhead).strip():
        return (
            f"Answers end with {quoted(written)}, which is ordinary text and no single token, "
            f"and generation {rule}. The model will not stop.",
            "End each answer with {{ eos_token }} in the template, or make that ending a "
            "special token and the EOS; then train again. Until then, use it as a stop string.",
        )
    return (
        f"Nothing closes an answer, and generation {rule}. The model never learns to stop.",
        "End each answer with {{ eos_token }} in the template, and train again.",
    )


def _closers(traced: TracedChat, ending: range) -> list[int]:
    """Return the ids of the control tokens in an answer's ending."""
    tokens = (traced.tokenizer.token(traced.ids[n]) for n in ending if not traced.content[n])
    return [t.id for t in tokens if t.kind in ("special", "added") and t.text.strip()]


def _ending(traced: TracedChat, answer: slice) -> range:
    """Return the positions after an answer's content, or its last token's if there are none."""
    content = np.flatnonzero(traced.content[answer])
    start = answer.start + (int(content[-1]) + 1 if content.size else 0)
    return range(max(min(start, answer.stop - 1), 0), answer.stop)
