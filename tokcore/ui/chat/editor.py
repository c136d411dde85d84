"""The Chat page's inputs: messages, JSON, the template, and the settings."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import streamlit as st

from tokcore import limits, settings
from tokcore.backends.base import Tokenizer
from tokcore.counting.prices import window_of
from tokcore.errors import TokcoreError
from tokcore.operations.chat.conversation import ROLES, Json, function_of, json_copy
from tokcore.operations.chat.formats import own_templates
from tokcore.text import counted
from tokcore.ui import widgets
from tokcore.ui.chat.draft import Draft
from tokcore.ui.view import box

_MOST_SHOWN = 30


class ChatSettings(NamedTuple):
    generation_prompt: bool
    variables: str
    context_window: int | None


def show(draft: Draft, tokenizer: Tokenizer | None) -> ChatSettings:
    """Draw the editor, which changes `draft`, and return the settings above it."""
    chosen = _settings(tokenizer)
    messages, as_json, template = st.tabs(
        ["Messages", "JSON and tools", "Template"], key="chat_input", on_change="rerun"
    )
    if messages.open:
        with messages:
            _messages(draft)
    if as_json.open:
        with as_json:
            _json(draft)
    if template.open and tokenizer:
        with template:
            _template(draft, tokenizer)
    with st.container():
        _choice(draft)
    return chosen


def _messages(draft: Draft) -> None:
    if draft.problem:
        widgets.note("Correct the JSON first, under “JSON and tools”.")
        return
    messages, tools = draft.conversation.messages, draft.conversation.tools
    with st.container(gap="xsmall"):
        for index, message in enumerate(messages[:_MOST_SHOWN]):
            _message(draft, index, message)
    if len(messages) > _MOST_SHOWN:
        st.caption(f"Edit the other {len(messages) - _MOST_SHOWN:,} under “JSON and tools”.")
    else:
        with st.container(horizontal=True):
            st.button("Add message", icon=":material/add:", on_click=draft.add)
            st.button("Add tool call", icon=":material/build:", on_click=draft.add_call)
    if tools:
        st.caption(f"With {counted(len(tools), 'tool')}: see “JSON and tools”.")


def _message(draft: Draft, index: int, message: Json) -> None:
    own, number = draft.keys[index], index + 1
    key = f"chat_{draft.revision}_{own}"
    content = message.get("content", "")
    st.session_state[f"{key}_role"] = message["role"]
    with st.container(horizontal=True, wrap=False, gap="xsmall", key=f"{key}_row"):
        st.selectbox(
            f"Role of message {number}",
            list(dict.fromkeys([*ROLES, message["role"]])),
            key=f"{key}_role",
            on_change=lambda: draft.edit(own, role=st.session_state[f"{key}_role"]),
            label_visibility="collapsed",
            width=112,
        )
        with st.container(gap="xxsmall"):
            if isinstance(content, str):
                box(f"Message {number}", content, lambda t: draft.edit(own, content=t), key)
            else:
                st.caption("Its content has parts: see “JSON and tools”.")
            for n, call in enumerate(message.get("tool_calls", [])):
                edit = partial(draft.edit_call, own, n)
                _call(function_of(call), f"call {n + 1} of message {number}", f"{key}_{n}", edit)
        st.button(
            f"Remove message {number}",  # for screen readers; shell.css leaves only the icon
            icon=":material/close:",
            key=f"{key}_remove",
            type="tertiary",
            on_click=partial(draft.remove, own),
            disabled=len(draft.conversation.messages) == 1,
        )


def _call(function: Json, label: str, key: str, edit: Callable[..., None]) -> None:
    """Draw a call's name and arguments. Arguments stay text until they are a JSON object."""

    def set_arguments(text: str) -> None:
        arguments: object = text
        with suppress(ValueError, RecursionError, TokcoreError):
            arguments = json_copy(json.loads(text))[0] if text.lstrip()[:1] == "{" else text
        edit(arguments=arguments)

    given = function.get("arguments", {})
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    st.caption("Calls this tool, with these arguments:")
    box(f"Name of {label}", function["name"], lambda name: edit(name=name), f"{key}_name")
    box(f"Arguments of {label}", text, set_arguments, f"{key}_arguments")


def _json(draft: Draft) -> None:
    if settings.uploads_allowed():
        st.file_uploader(
            "Upload JSON or JSON Lines, or edit it below",
            key="chat_file",
            max_upload_size=limits.CHAT_FILE_MB.value,
            on_change=partial(_uploaded, draft),
        )
    with st.container():  # one slot, so that the box keeps its place
        if draft.upload_problem:
            widgets.problem(draft.upload_problem)
    box(
        "Conversation as JSON", draft.text, draft.set_json, f"chat_json_{draft.revision}", code=True
    )
    st.caption("OpenAI-style (`messages`, `tools`), ShareGPT, or a row of a training set.")


def _uploaded(draft: Draft) -> None:
    draft.upload_problem = None
    if file := st.session_state.chat_file:
        draft.upload(file.getvalue())


def _choice(draft: Draft) -> None:
    if len(draft.choices) > 1:
        st.session_state.chat_number = draft.number
        st.number_input(
            f"Conversation (of {len(draft.choices):,})",
            1,
            len(draft.choices),
            key="chat_number",
            on_change=lambda: draft.choose(st.session_state.chat_number),
            help="The Audit page checks them all.",
        )


def _template(draft: Draft, tokenizer: Tokenizer) -> None:
    own, name = own_templates(tokenizer), tokenizer.name
    replace_with = partial(draft.replace_template, name)
    if set(own) - {"default"}:
        st.selectbox(
            "Start from",
            own,
            index=None,
            key="chat_named",
            on_change=lambda: replace_with(own.get(st.session_state.chat_named)),
        )
    usual = "tool_use" if draft.conversation.tools is not None and "tool_use" in own else "default"
    box(
        "Template",
        draft.templates.get(name, own.get(usual, "")),
        partial(draft.set_template, name),
        f"chat_template_{draft.revision}_{usual}_{tokenizer.info.fingerprint}",
        code=True,
        placeholder="This tokenizer has no Jinja template. Paste one to use it.",
    )
    with st.container(horizontal=True):
        if draft.template(name) or usual in own:
            widgets.download(
                lambda: draft.template(name) or own.get(usual, ""),
                "chat_template",
                "jinja",
                "chat_template_file",
                "template",
            )
        if name in draft.templates:
            st.button(
                "Undo my changes", icon=":material/undo:", on_click=replace_with, args=(None,)
            )


def _settings(tokenizer: Tokenizer | None) -> ChatSettings:
    known = tokenizer and window_of(tokenizer.info)
    prompt = st.toggle(
        "Generation prompt",
        key="chat_prompt",
        persist_state="session",
        help="End by opening the assistant's turn: on for inference, off for training.",
    )
    with st.container(horizontal=True):
        variables = st.text_input(
            "Template variables",
            key="chat_variables",
            persist_state="session",
            placeholder="enable_thinking=false",
            help="`name=value` pairs with commas between them, or a JSON object.",
        )
        window = widgets.context_window(
            "chat_window",
            f"{known:,}" if known else "Not known",
            "Set it to your training length to see what would be cut.",
        )
    return ChatSettings(prompt, variables, window)
