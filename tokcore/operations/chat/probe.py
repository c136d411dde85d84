"""What a format does by itself, found by giving it a small made-up conversation."""

import json
import time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tokcore.backends.base import Tokenizer
from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.chat.conversation import Conversation, Json
from tokcore.operations.chat.formats import ChatFormat
from tokcore.operations.chat.marks import TAG
from tokcore.operations.chat.spans import shared_end, shared_start
from tokcore.operations.chat.stopping import Endings, judged_answers, no_stop_token
from tokcore.operations.chat.tracing import TracedChat
from tokcore.operations.chat.warning import ChatWarning

_TURNS = [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks"), ("assistant", "Welcome")]


class Probe(NamedTuple):
    inserted: str = ""  # a system prompt of the template's own, with what surrounds it
    endings: Endings = Endings()
    no_stop: tuple[ChatWarning, ...] = ()
    merges: bool = False  # whether even a plain answer changes how its prompt is split


# A tokenizer's latest few, as one template is tried on conversation after conversation.
_KEPT = 4
_known = WeakKeyDictionary[Tokenizer, dict[tuple[str, str, int], Probe]]()


def probe(chat_format: ChatFormat, variables: Json) -> Probe:
    """Return what a format does by itself with these variables. The latest few are kept."""
    if chat_format.plain:
        return Probe()
    template = chat_format.template or ""
    now = int(time.time()) if "strftime_now" in template else 0  # it may write the time
    key = template, json.dumps(variables), now
    known = _known.get(chat_format.tokenizer, {})
    if key not in known:
        # A new dict, because other threads may be reading the old one.
        known = dict([*known.items(), (key, _probe(chat_format, variables))][-_KEPT:])
        _known[chat_format.tokenizer] = known
    return known[key]


def _probe(chat_format: ChatFormat, variables: Json) -> Probe:
    messages = [{"role": role, "content": content} for role, content in _TURNS]
    try:
        traced = TracedChat(chat_format, Conversation(messages, variables=variables))
    except LimitError:
        raise
    except TokcoreError:  # as from a template that insists on a system message
        return Probe()
    endings = Endings.of(traced)
    no_stop = no_stop_token(traced, judged_answers(traced, endings))
    unplaced = tuple(warning._replace(tokens=[]) for warning in no_stop)
    inserted = "" if chat_format.maker else _inserted(traced)
    return Probe(inserted, endings, unplaced, bool(traced.merged_boundaries()))


def _inserted(traced: TracedChat) -> str:
    """Return the template's own system prompt: what precedes only the first user's text."""
    spans = {passage.owner: span for passage, span in traced.layout.found}
    if not {0, 2} <= set(spans):
        return ""
    header = traced.text[traced.layout.turns.get(2, spans[0])[0] : spans[2][0]]
    opening = traced.text[: spans[0][0]]
    inserted = opening[: len(opening) - shared_end(opening, header)]
    # A header that varies, as with a turn's number, still begins like the later one.
    after_bos = traced.tokens.ends[0] if traced.ids[0] in traced.tokenizer.prefix else 0
    start = after_bos + shared_start(inserted[after_bos:], header)
    tokens = map(traced.tokenizer.token, traced.ids[traced.tokens_over((start, len(inserted)))])
    words = "".join(token.text for token in tokens if token.kind not in ("special", "added"))
    # A control token that this vocabulary lacks is spelled out, and is no prompt either.
    return inserted if has_words(words) and has_words(inserted) else ""


def has_words(text: str) -> bool:
    """Return whether a text has letters outside its tags."""
    return any(map(str.isalpha, TAG.sub("", text)))
