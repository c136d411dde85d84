"""What to know of a rendering that is correct: how its ids can be misused, and what was done."""

import hashlib
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np

from tokcore import row_keys
from tokcore.operations.chat.conversation import ROLES, Conversation, Json, function_of
from tokcore.operations.chat.probe import Probe, has_words
from tokcore.operations.chat.spans import positions, shared_start
from tokcore.operations.chat.tracing import TracedChat
from tokcore.operations.chat.warning import ChatWarning, name_tokens, quoted

REWRITTEN = "The tokenizer rewrites some text, as by normalising it, so it decodes otherwise."


def advise(traced: TracedChat, probed: Probe) -> Iterator[ChatWarning]:
    """Yield the advice that applies."""
    ids = traced.ids
    if (
        ids
        and ids[0] in traced.tokenizer.prefix
        and ids[1:2] != ids[:1]
        and not traced.format.plain
    ):
        yield ChatWarning(
            "double-bos",
            f"The text starts with {name_tokens(traced, ids[:1])}, and encoding it with "
            "special tokens would add a second.",
            "Use these ids as they are, or encode the text with add_special_tokens=False.",
            [0],
            "advice",
        )
    yield from _pad_is_eos(traced)
    yield from _no_generation_block(traced)
    yield from _inserted_system(traced, probed.inserted)
    if (opener := probed.endings.next_role) is not None:
        yield ChatWarning(
            "stops-at-next-role",
            f"Generation stops at {name_tokens(traced, [opener])}, which opens the next turn. "
            "Nothing follows the last answer, so only earlier ones teach the model to stop.",
            "For training, add that token after the last answer, as TRL's template for GLM does.",
            [],
            "advice",
        )


def _pad_is_eos(traced: TracedChat) -> Iterator[ChatWarning]:
    roles = traced.tokenizer.info.roles
    if (pad := roles.get("pad")) is None or pad not in {roles.get("eos"), *traced.stops}:
        return
    pads = np.equal(traced.ids, pad)
    if pad == roles.get("eos") or (pads & traced.trained).any():
        yield ChatWarning(
            "pad-is-eos",
            f"{name_tokens(traced, [pad])} both pads and ends a text. A collator that masks "
            "padding by its id masks this too, so the model never learns to stop.",
            "Set pad_token to a token of its own, or mask padding by the attention mask.",
            positions(pads),
            "advice",
        )


def _no_generation_block(traced: TracedChat) -> Iterator[ChatWarning]:
    template = traced.format.template
    if template is None or traced.layout.rendered.generated is not None:
        return
    yield ChatWarning(
        "no-generation-block",
        "The template has no generation block, so transformers' assistant mask is all "
        "zeros. The mask here is derived from where each answer starts and ends.",
        trl_advice(template),
        positions(traced.trained),
        "advice",
    )


def trl_advice(template: str) -> str:
    """Return what TRL does with a template that has no generation block."""
    trl = f"With assistant_only_loss, TRL {_trl()['version']}"
    if swapped := _trl()["swapped"].get(hashlib.sha256(template.encode()).hexdigest()[:16]):
        return (
            f"{trl} swaps in its own trl/chat_templates/{swapped}, whose text and mask can differ "
            "from these. To see what it trains on, give that file as the template."
        )
    return (
        f"{trl} refuses this template. Put {{% generation %}} … {{% endgeneration %}} around each "
        "answer and its stop token."
    )


@cache
def _trl() -> Json:
    return tomllib.loads((files("tokcore") / "data" / "trl.toml").read_text("utf-8"))


def _inserted_system(traced: TracedChat, inserted: str) -> Iterator[ChatWarning]:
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
            "Keep it both in training and in use, or take it out of the template."
            if given
            else "Give your own system message, or keep this both in training and in use.",
            list(range(tokens.start, tokens.stop)),
            "advice",
        )


def notes(traced: TracedChat) -> Iterator[str]:
    """Yield what was done to the conversation, or not done. None quotes a message's text."""
    conversation, layout, label = traced.conversation, traced.layout, traced.format.label
    if traced.refusal:
        yield (
            f"The template fails on line {traced.refusal.line} unless content and calls' arguments "
            "are as it expects, as it would in apply_chat_template. This is the result with what "
            "it refuses given as plain text."
        )
    if not traced.format.maker and _arguments(traced.given) != _arguments(conversation):
        yield (
            "Calls' arguments were JSON text, and were parsed as a server does. "
            "apply_chat_template does not do that, so for training give them as objects."
        )
    for name in conversation.variables:
        if name in (layout.rendered.variables or []):
            continue
        if name in row_keys.SETTINGS:
            yield f"{name} is not applied: {label} does not read it, though a server may."
        else:
            yield f"The variable {name} changes nothing: {label} does not read it."
    if conversation.generation_prompt and layout.prompt_start == len(traced.text):
        yield f"The generation prompt adds nothing with {label}."
    if layout.media and not layout.media_dropped:
        yield "Images and sounds count only as their placeholders: a processor expands those."
    for role in conversation.roles:
        if role not in (*ROLES, "developer", "function"):
            yield f"The role {role!r} is not a usual one. Only 'assistant' is an answer."
    for passage, (start, end) in layout.found:
        message = conversation.messages[passage.owner] if passage.field == "text" else {}
        is_result = message.get("role") == "tool" and isinstance(message.get("content"), str)
        if is_result and traced.text[start - 1 : start] == traced.text[end : end + 1] == '"':
            yield (
                "The template writes a tool's result as a JSON string, so its quotes and line "
                "breaks are escaped. Give a result that is JSON as an object."
            )
    rewritten = [(c.start, c.end) for c in traced.tokens.changes if c.kind == "rewritten"]
    if (traced.spans.covered(rewritten) & traced.typed).any():
        yield REWRITTEN
    if traced.format.note:
        yield traced.format.note


def _arguments(conversation: Conversation) -> list[object]:
    calls = (call for message in conversation.messages for call in message.get("tool_calls", []))
    return [function_of(call).get("arguments") for call in calls]
