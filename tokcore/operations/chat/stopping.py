"""Whether a model trained on this format would stop, and if not, why."""

from collections.abc import Iterator
from itertools import chain, compress

import numpy as np

from tokcore.operations.chat.tracing import ChatReading, stop_ids
from tokcore.operations.chat.warning import ChatWarning, named, quoted


def no_stop_token(reading: ChatReading) -> Iterator[ChatWarning]:
    endings = [
        _ending(reading, answer)
        for answer in reading.answers.values()
        if reading.stops.isdisjoint(compress(reading.ids[answer], reading.trained[answer].tolist()))
    ]
    if endings:
        yield ChatWarning("no-stop-token", *_why_no_stop(reading, endings[0]), [*chain(*endings)])


def _why_no_stop(reading: ChatReading, ending: range) -> tuple[str, str]:
    stops = stop_ids(reading.tokenizer)
    ids = [reading.ids[n] for n in ending]
    tokens = [reading.tokenizer.token(reading.ids[n]) for n in ending if not reading.content[n]]
    closers = [t.id for t in tokens if t.kind in ("special", "added") and t.text.strip()]
    if closing := [i for i in ids if i in stops]:
        return (
            f"Answers end with {named(reading, closing)}, but it is outside the generation "
            "block. The model is never trained to write it, so it will not stop.",
            "Move that token inside {% generation %} … {% endgeneration %}, and train again.",
        )
    rule = f"stops only at {named(reading, stops)}" if stops else "has no stop token"
    if reading.tokenizer.info.stops_unset:
        rule += ": generation_config.json sets no eos_token_id"
    if closers:
        return (
            f"Answers end with {named(reading, closers[-1:])}, but generation {rule}. "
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


def _ending(reading: ChatReading, answer: slice) -> range:
    """The tokens after an answer's content; its last token if there are none."""
    content = np.flatnonzero(reading.content[answer])
    start = answer.start + (int(content[-1]) + 1 if content.size else 0)
    return range(max(min(start, answer.stop - 1), 0), answer.stop)
