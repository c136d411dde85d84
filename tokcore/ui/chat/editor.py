"""The Chat page's inputs: messages, JSON, the template, and the settings."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from tokcore import limits, settings
from tokcore.backends.base import Tokenizer
from tokcore.operations.chat.conversation import ROLES, Json, function_of
from tokcore.operations.chat.formats import own_templates
from tokcore.text import counted, visible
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
    messages, json, template = st.tabs(
        ["Messages", "JSON and tools", "Template"], key="chat_input", on_change="rerun"
    )
    if messages.open:
        with messages:
            _messages(draft)
    if json.open:
        with json:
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
        st.button("Add message", icon=":material/add:", on_click=draft.add)
    if tools:
        st.caption(f"With {counted(len(tools), 'tool')}: see “JSON and tools”.")


def _message(draft: Draft, index: int, message: Json) -> None:
    key, number = f"chat_{draft.revision}_{index}", index + 1
    content = message.get("content", "")
    st.session_state[f"{key}_role"] = message["role"]
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        st.selectbox(
            f"Role of message {number}",
            list(dict.fromkeys([*ROLES, message["role"]])),
            key=f"{key}_role",
            on_change=lambda: draft.edit(index, role=st.session_state[f"{key}_role"]),
            label_visibility="collapsed",
            width=112,
        )
        with st.container(gap="xxsmall"):
            if isinstance(content, str):
                box(f"Message {number}", content, lambda t: draft.edit(index, content=t), key)
            else:
                st.caption("Its content has parts: see “JSON and tools”.")
            if calls := message.get("tool_calls"):
                st.text(f"Calls {visible(', '.join(function_of(call)['name'] for call in calls))}")
        st.button(
            f"Remove message {number}",  # for screen readers; shell.css leaves only the icon
            icon=":material/close:",
            key=f"{key}_remove",
            type="tertiary",
            on_click=partial(draft.remove, index),
            disabled=len(draft.conversation.messages) == 1,
        )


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
    st.caption("OpenAI-style (`messages`, `tools`, `tool_calls`) or ShareGPT (`conversations`).")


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
            help="The Corpus page counts them all.",
        )


def _template(draft: Draft, tokenizer: Tokenizer) -> None:
    own, name = own_templates(tokenizer), tokenizer.name

    def replace_with(text: str | None) -> None:
        draft.set_template(name, text)
        draft.revision += 1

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
    if name in draft.templates:
        st.button("Undo my changes", icon=":material/undo:", on_click=replace_with, args=(None,))


def _settings(tokenizer: Tokenizer | None) -> ChatSettings:
    known = tokenizer and tokenizer.info.context_window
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
