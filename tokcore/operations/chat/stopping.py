"""Whether a model trained on this format would stop, and if not, why."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from tokcore.operations.chat.tracing import TracedChat, stop_ids
from tokcore.operations.chat.warning import ChatWarning, name_tokens, quoted


def no_stop_token(traced: TracedChat) -> Iterator[ChatWarning]:
    """Yield a warning if some answer has no trained token that stops generation."""
    endings = [
        _ending(traced, answer)
        for answer in traced.answers.values()
        if traced.stops.isdisjoint(compress(traced.ids[answer], traced.trained[answer].tolist()))
    ]
    if endings:
        yield ChatWarning("no-stop-token", *_why_no_stop(traced, endings[0]), [*chain(*endings)])


def _why_no_stop(traced: TracedChat, ending: range) -> tuple[str, str]:
    """Return the warning's message and fix, from the tokens that end such an answer."""
    stops = stop_ids(traced.tokenizer)
    ids = [traced.ids[n] for n in ending]
    tokens = [traced.tokenizer.token(traced.ids[n]) for n in ending if not traced.content[n]]
    closers = [t.id for t in tokens if t.kind in ("special", "added") and t.text.strip()]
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
    if written := "".join(token.text for token in tokens).strip():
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


def _ending(traced: TracedChat, answer: slice) -> range:
    """Return the positions after an answer's content, or its last token's if there are none."""
    content = np.flatnonzero(traced.content[answer])
    start = answer.start + (int(content[-1]) + 1 if content.size else 0)
    return range(max(min(start, answer.stop - 1), 0), answer.stop)
