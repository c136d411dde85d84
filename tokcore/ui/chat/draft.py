"""What a visitor is editing on the Chat page. It stays while they visit other pages."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import streamlit as st

from tokcore import limits
from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import Conversation, Json, function_of, json_copy
from tokcore.operations.chat.examples import decode_file, parse, split_conversations
from tokcore.operations.chat.one_conversation import as_conversation
from tokcore.text import clean
from tokcore.ui import state, tab, visitor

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
    # Every conversation that was given, with its edits: as objects, as text or as read.
    choices: list[object] = field(default_factory=list)
    typed_all: bool = False  # whether the JSON box holds them all, and not only the one in hand
    number: int = 1
    # A name for each message that outlasts the removal of others, as its index would not.
    keys: list[int] = field(default_factory=lambda: list(range(len(_EXAMPLE))))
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
        if not self.typed_all:
            self.choices[self.number - 1 : self.number] = [text]
        try:
            _check_size(text)
            found = split_conversations(text)
            if self.typed_all or len(found) > 1:
                self.choices, self.number, self.typed_all = found, 1, len(found) > 1
            self._adopt(found[0])
        except TokcoreError as error:
            self.problem = str(error)

    def open(self, text: str) -> None:
        """Start afresh on this text, as when another page sends a row here."""
        self.choices = [text]
        st.session_state.chat_prompt = False
        self.choose(1)

    def upload(self, data: bytes) -> None:
        """Take a file's conversations. One that holds none leaves the draft as it was."""
        try:
            limits.CHAT_FILE_MB.check(len(data) / limits.MB, "The file", "Upload its first lines.")
            found = split_conversations(decode_file(data))
            if not any(map(_is_readable, found)):
                parse(found[0])
        except TokcoreError as error:
            self.upload_problem = str(error)
        else:
            self.upload_problem, self.choices = None, found
            self.choose(1)

    def choose(self, number: int) -> None:
        """Edit another of the conversations that were given, counting from 1."""
        self.number, self.typed_all, chosen = number, False, self.choices[number - 1]
        self.revision += 1
        if isinstance(chosen, Conversation):
            self.conversation, self.typed, self.problem = chosen, None, None
            self.keys = list(range(len(chosen.messages)))
            return
        try:
            if not isinstance(chosen, str):
                chosen = json.dumps(json_copy(chosen)[0], ensure_ascii=False, indent=2)
            self.set_json(chosen)
        except TokcoreError as error:
            self.problem = str(error)

    def edit(self, key: int, **fields: object) -> None:
        """Change a message, unless it has been removed meanwhile."""
        self._set({k: m | fields if k == key else m for k, m in self._messages().items()})

    def edit_call(self, key: int, number: int, **fields: object) -> None:
        """Change the function of one of a message's calls."""
        if calls := list(self._messages().get(key, {}).get("tool_calls", [])):
            call, changed = calls[number], function_of(calls[number]) | fields
            calls[number] = changed if function_of(call) is call else call | {"function": changed}
            self.edit(key, tool_calls=calls)

    def add(self) -> None:
        is_asked = self.conversation.roles[-1] in ("user", "tool")
        self._append({"role": "assistant" if is_asked else "user", "content": ""})

    def add_call(self) -> None:
        """Add an answer that calls a tool, and the tool's result."""
        tools, call_id = self.conversation.tools, f"call{max(self.keys) + 1:05}"
        function: Json = {"name": "get_weather", "arguments": {"city": "Lisbon"}}
        if tools:
            function = {"name": function_of(tools[0])["name"], "arguments": {}}
        call = {"id": call_id, "type": "function", "function": function}
        self._append({"role": "assistant", "content": "", "tool_calls": [call]})
        self._append({"role": "tool", "tool_call_id": call_id, "content": "Sunny"})

    def remove(self, key: int) -> None:
        messages = self._messages()
        self._set({k: m for k, m in messages.items() if k != key} or messages)

    def _messages(self) -> dict[int, Json]:
        return dict(zip(self.keys, self.conversation.messages, strict=True))

    def _append(self, message: Json) -> None:
        self._set({**self._messages(), max(self.keys) + 1: message})

    def _set(self, messages: dict[int, Json]) -> None:
        self.keys = list(messages)
        self.conversation = replace(self.conversation, messages=[*messages.values()], notes=())
        self.choices[self.number - 1 : self.number] = [self.conversation]
        self.typed, self.problem, self.typed_all = None, None, False

    def set_template(self, tokenizer: str, template: str | None) -> None:
        self.templates.pop(tokenizer, None)
        if template is not None:
            self.templates[tokenizer] = template

    def replace_template(self, tokenizer: str, template: str | None) -> None:
        """Set a template other than by typing in its box, which then takes the new text."""
        self.set_template(tokenizer, template)
        self.revision += 1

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

    def _adopt(self, given: object) -> None:
        conversation = parse(given)
        if not isinstance(conversation, Conversation):
            conversation = as_conversation(conversation, visitor.load(state.tokenizer()))
        if conversation.generation_prompt:
            st.session_state.chat_prompt = True
        self.conversation, self.keys = conversation, list(range(len(conversation.messages)))


def _is_readable(given: object) -> bool:
    with suppress(TokcoreError):
        parse(given)
        return True
    return False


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


def keep() -> None:
    """Keep the conversation in hand, the templates and the settings through a reload."""
    draft, session = current(), st.session_state
    kept = {
        "text": draft.text,
        "templates": draft.templates,
        "prompt": session.get("chat_prompt", False),
        "variables": session.get("chat_variables", ""),
        "window": session.get("chat_window"),
    }
    tab.keep("conversation", kept, _restore)


def _restore(kept: object) -> None:
    match kept:
        case {
            "text": str(text),
            "templates": {**templates},
            "prompt": bool(prompt),
            "variables": str(variables),
            "window": int() | None as window,
        }:
            draft, session = current(), st.session_state
            draft.templates = {str(name): clean(str(own))[0] for name, own in templates.items()}
            draft.open(clean(text)[0])
            session.chat_prompt, session.chat_variables = prompt, variables
            session.chat_window = window if window and window > 0 else None
