"""A tokenizer's chat format: a Jinja template, or its maker's own encoder."""

import json
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from tokcore.backends import llama_chat
from tokcore.backends.chat import Encoder
from tokcore.errors import TokcoreError, library_errors
from tokcore.operations.chat import sandbox
from tokcore.operations.chat.conversation import ROLES, Conversation, Json, function, plain
from tokcore.operations.chat.marks import REASONING_KEYS, TURN_MARK, is_media, is_text
from tokcore.operations.chat.sandbox import Span
from tokcore.tokenizer import Tokenizer
from tokcore.tokens import Tokenization


class _Maker(NamedTuple):
    label: str
    backend: str | None = None  # None where the format is a template in tokcore/data


_MAKERS = {
    "llama-3": _Maker("Meta's Llama 3 encoder", "llama_chat"),
    "llama-4": _Maker("Meta's Llama 4 format"),
    "mistral-tekken": _Maker("Mistral's version 3 encoder", "mistral_chat"),
    "mixtral-8x7b": _Maker("Mistral's version 1 encoder", "mistral_chat"),
}
# Goes around each text that a maker encodes on its own. No message can guess it.
_APART = secrets.token_hex(8)
_RESERVED = ("messages", "tools", "add_generation_prompt")


class NoFormatError(TokcoreError):
    """The tokenizer has no chat format, and none was given."""


class Rendered(NamedTuple):
    text: str
    generated: list[Span] | None = None  # None where there is no generation block
    stretches: list[str] | None = None  # a maker's: control tokens and texts, in turn
    variables: list[str] | None = None  # those that a template reads


Render = Callable[[Conversation, bool], Rendered]  # the flag asks for turn marks


def own_templates(tokenizer: Tokenizer) -> dict[str, str]:
    maker = _maker(tokenizer)
    if maker and not maker.backend:
        file = files("tokcore") / "data" / f"{tokenizer.info.origin}.jinja"
        return {"default": file.read_text(encoding="utf-8")}
    return dict(tokenizer.info.chat_templates)


def _maker(tokenizer: Tokenizer) -> _Maker | None:
    return None if tokenizer.library == "tokenizers" else _MAKERS.get(tokenizer.info.origin)


@dataclass(frozen=True)
class Format:
    tokenizer: Tokenizer
    label: str
    template: str | None
    maker: _Maker | None = None

    @classmethod
    def choose(cls, tokenizer: Tokenizer, template: str | None, with_tools: bool) -> "Format":
        """`template` is a template's text, or the name of one of the tokenizer's own."""
        own, maker = own_templates(tokenizer), _maker(tokenizer)
        if template is not None and not template.strip():
            raise TokcoreError("The template is empty. Write one, or use the tokenizer's own.")
        if template is None and (own or not maker):
            template = "tool_use" if with_tools and "tool_use" in own else "default"
            if template not in own:
                raise NoFormatError(_no_format(tokenizer.name, list(own)))
        name = next((name for name, text in own.items() if template in (name, text)), None)
        if maker and (template is None or name):
            return cls(tokenizer, maker.label, own.get("default"), maker)
        if name:
            label = f"the tokenizer's {'own' if name == 'default' else repr(name)} template"
            return cls(tokenizer, label, own[name])
        return cls(tokenizer, "your template", template)

    def prepare(self, conversation: Conversation) -> Conversation:
        """Refuse what the format has no words for. The makers take arguments as objects."""
        if taken := [name for name in _RESERVED if name in conversation.variables]:
            raise TokcoreError(
                f"{taken[0]} has a setting of its own. Take it out of the variables."
            )
        if not self.maker:
            return conversation
        messages = []
        for number, message in enumerate(conversation.messages, 1):
            if message["role"] not in ROLES:
                raise TokcoreError(
                    f"Message {number} has the role {message['role']!r}, which {self.label} "
                    f"does not know. Use one of: {', '.join(ROLES)}."
                )
            calls = [
                {"id": call.get("id"), "name": function(call)["name"], "arguments": _object(call)}
                for call in message.get("tool_calls", [])
            ]
            messages.append({**message, "tool_calls": calls})
        return replace(conversation, messages=messages)

    @contextmanager
    def renderer(self) -> Iterator[Render]:
        if self.template is None:
            yield self._run_maker
            return
        with sandbox.running(self.template) as child:
            yield lambda conversation, turns: self._run_template(child, conversation, turns)

    def tokenize(self, rendered: Rendered) -> Tokenization:
        tokenizer = self.tokenizer
        if rendered.stretches is None:
            return tokenizer.tokenize(rendered.text)
        is_llama = tokenizer.info.origin.startswith("llama")
        done: dict[tuple[str, bool], Tokenization] = {}
        ids, starts, ends, position = [], [], [], 0
        for n, stretch in enumerate(rendered.stretches):
            is_control = n % 2 == 0
            for text in llama_chat.cut(stretch) if is_llama else [stretch]:
                if not is_control or text.strip():
                    if (part := done.get((text, is_control))) is None:
                        part = done[text, is_control] = tokenizer.tokenize(text, False, is_control)
                    ids += part.ids
                    starts.append(part.starts + position)
                    ends.append(part.ends + position)
                position += len(text)
        spans = np.concatenate(starts), np.concatenate(ends)
        return Tokenization(rendered.text, ids, *spans, [], [], tokenizer.token)

    def _run_template(
        self, child: sandbox.Child, conversation: Conversation, turns: bool
    ) -> Rendered:
        messages = list(map(_text_only if self.maker else _aliased, conversation.messages))
        context = {
            **_named_tokens(self.tokenizer),
            "documents": None,
            **conversation.variables,
            **({"apart": _APART} if self.maker else {}),
            "messages": messages,
            "tools": conversation.tools,
            "add_generation_prompt": conversation.generation_prompt,
        }
        text, generated = child.render(context, TURN_MARK if turns else None)
        return _joined(text) if self.maker else Rendered(text, generated, None, child.variables)

    def _run_maker(self, conversation: Conversation, turns: bool) -> Rendered:
        assert self.maker
        encode: Encoder = import_module(f"tokcore.backends.{self.maker.backend}").encode
        with library_errors(
            f"{self.label} refuses this conversation", "Change it, or give a template."
        ):
            encoded = encode(
                self.tokenizer,
                list(map(_text_only, conversation.messages)),
                list(map(function, conversation.tools or [])),
                conversation.generation_prompt,
            )
        out, gap = [], ""
        for message, parts in encoded:
            out.append(TURN_MARK.format("" if message is None else message) * turns)
            for part in parts:
                if isinstance(part, str):
                    out += [gap, _APART, part, _APART]
                else:
                    out.append(self.tokenizer.token(part).piece)
                # Where one text follows another, its word-start mark decodes as a space.
                gap = " " * (isinstance(part, str) and self.tokenizer.marks_word_start)
        return _joined("".join(out))


def with_string_content(conversation: Conversation) -> Conversation:
    """Missing content becomes "", and a list that holds only text is joined."""
    messages = []
    for message in conversation.messages:
        content = message.get("content", [])
        if isinstance(content, list) and all(map(is_text, content)):
            content = "\n".join(_text_only(message)["content"] if content else [])
        messages.append({**message, "content": content})
    return replace(conversation, messages=messages)


def _no_format(name: str, templates: list[str]) -> str:
    if templates:
        return f"{name} has no default chat template. Choose one of: {', '.join(templates)}."
    return (
        f"{name} has no chat template, so its chat format is unknown. "
        "Choose a chat model's tokenizer, or give a template of your own."
    )


def _joined(text: str) -> Rendered:
    stretches = text.split(_APART)
    return Rendered("".join(stretches), None, stretches)


def _named_tokens(tokenizer: Tokenizer) -> dict[str, str]:
    """`bos_token` and its like, as transformers hands them to a template."""
    info = tokenizer.info
    roles = {f"{role}_token": tokenizer.token(i).piece for role, i in info.roles.items()}
    return {name: piece for name, piece in {**roles, **info.named_tokens}.items() if piece}


def _aliased(message: Json) -> Json:
    """transformers offers reasoning under both of the names that templates read."""
    key = next(filter(message.__contains__, REASONING_KEYS), None)
    if key is None:
        return message
    return {"thinking": message[key], **message, "reasoning_content": message[key]}


def _text_only(message: Json) -> Json:
    content = message.get("content", "")
    parts = content if isinstance(content, list) else [content]
    if message["role"] == "tool" and not any(is_text(p) or is_media(p) for p in parts):
        parts = [json.dumps(content, ensure_ascii=False)]  # a result given as data
    texts = [part if isinstance(part, str) else part["text"] for part in filter(is_text, parts)]
    return {"tool_calls": [], **message, "content": texts}


def _object(call: Json) -> object:
    """OpenAI sends arguments as JSON text."""
    arguments = function(call).get("arguments") or {}
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments
    return plain(parsed)[0] if isinstance(parsed, dict) else arguments
