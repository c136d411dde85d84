"""What a visitor is editing on the Chat page. It stays while they visit other pages."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import streamlit as st

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import (
    Conversation,
    Json,
    decode_file,
    json_copy,
    parse,
    split_conversations,
)

_EXAMPLE = [
    ("system", "You are a terse travel guide."),
    ("user", "What should I see in Lisbon?"),
    ("assistant", "Ride tram 28, then walk through Alfama."),
    ("user", "And eat?"),
    ("assistant", "Pastéis de nata, still warm."),
]


def _example() -> Conversation:
    return Conversation([{"role": role, "content": content} for role, content in _EXAMPLE])


@dataclass
class Draft:
    """One visitor's conversation and templates, with any text that cannot be read yet."""

    conversation: Conversation = field(default_factory=_example)  # the last that could be read
    typed: str | None = None  # the JSON box's text, unless the messages were edited since
    problem: str | None = None  # why `typed` cannot be read
    choices: list[object] = field(default_factory=list)  # every conversation that was given
    number: int = 1
    upload_problem: str | None = None
    templates: dict[str, str] = field(default_factory=dict)  # edits, by tokenizer
    revision: int = 0  # rises when the boxes must take their text afresh
    # An input that ran into a limit, and the message, so that a rerun does not wait again.
    too_costly: tuple[object, str] | None = None
    unchecked: dict[str, str] = field(default_factory=dict)  # why an auto: reading did not load
    _busy: threading.Lock = field(default_factory=threading.Lock)

    @property
    def text(self) -> str:
        return self.conversation.to_json() if self.typed is None else self.typed

    def set_json(self, text: str) -> None:
        """Take the JSON box's text. If it cannot be read, keep it and say why in `problem`."""
        self.typed, self.problem = text, None
        try:
            _check_size(text)
            self.choices, self.number = split_conversations(text), 1
            self._adopt(parse(self.choices[0]))
        except TokcoreError as error:
            self.problem = str(error)

    def upload(self, data: bytes) -> None:
        """Take a file's conversations. One that cannot be read leaves the draft as it was."""
        self.upload_problem = None
        try:
            limits.CHAT_FILE_MB.check(len(data) / limits.MB, "The file", "Upload its first lines.")
            self.choices = split_conversations(decode_file(data))
        except TokcoreError as error:
            self.upload_problem = str(error)
        else:
            self.choose(1)

    def choose(self, number: int) -> None:
        """Edit another of the conversations that were given, counting from 1."""
        choices = self.choices
        try:
            self.set_json(
                json.dumps(json_copy(choices[number - 1])[0], ensure_ascii=False, indent=2)
            )
        except TokcoreError as error:
            self.problem = str(error)
        self.choices, self.number = choices, number
        self.revision += 1

    def set_messages(self, messages: list[Json]) -> None:
        self.conversation = replace(self.conversation, messages=messages, notes=())
        self.typed = self.problem = None

    def edit(self, index: int, **fields: str) -> None:
        messages = self.conversation.messages
        self.set_messages([m | fields if n == index else m for n, m in enumerate(messages)])

    def add(self) -> None:
        messages = self.conversation.messages
        role = "assistant" if messages[-1]["role"] in ("user", "tool") else "user"
        self.set_messages([*messages, {"role": role, "content": ""}])

    def remove(self, index: int) -> None:
        messages = self.conversation.messages
        self.set_messages([m for n, m in enumerate(messages) if n != index] or messages)
        self.revision += 1

    def set_template(self, tokenizer: str, template: str | None) -> None:
        self.templates.pop(tokenizer, None)
        if template is not None:
            self.templates[tokenizer] = template

    def template(self, tokenizer: str) -> str | None:
        """Return the visitor's template for this tokenizer, or None to use its own."""
        text = self.templates.get(tokenizer, "")
        return text if text.strip() else None

    def checked(self) -> Conversation:
        """Return the conversation, or raise if it is too long or its JSON cannot be read."""
        if self.problem:
            raise TokcoreError(self.problem)
        _check_size(json.dumps(self.conversation.messages, ensure_ascii=False))
        return self.conversation

    @contextmanager
    def one_at_a_time(self) -> Iterator[None]:
        """Wait for this visitor's last rendering, or each key typed would start another."""
        with self._busy:
            current()  # a run that a newer one has replaced ends at any use of the session
            yield

    def _adopt(self, conversation: Conversation) -> None:
        if conversation.generation_prompt:
            st.session_state.chat_prompt = True
        self.conversation = conversation


def _check_size(text: str) -> None:
    limits.EDITOR_CHARACTERS.check(
        len(text), "The conversation", "Shorten it, or use `tokcore chat`."
    )


def current() -> Draft:
    """Return this visitor's draft, which starts as an example."""
    if "chat_draft" not in st.session_state:
        st.session_state.chat_draft = Draft()
    draft: Draft = st.session_state.chat_draft
    return draft
