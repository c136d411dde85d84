"""The Chat page's answer: counts, warnings, tokens, and other tokenizers' overhead."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import streamlit as st

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.charts import chat as charts
from tokcore.errors import LimitError, TokcoreError
from tokcore.operations.chat import Chat, Overheads, chat, compare_chats
from tokcore.operations.chat.conversation import Conversation, parse_variables
from tokcore.operations.chat.one_conversation import auto_difference, auto_source
from tokcore.table import Row, ratio
from tokcore.text import percent, visible
from tokcore.ui import cache, picker, state, tables, view, visitor, widgets
from tokcore.ui.chat.draft import Draft
from tokcore.ui.chat.editor import ChatSettings
from tokcore.ui.view import plain
from tokcore.wording import about

_TOKENS = "All that the model receives."
_OVERHEAD = "Tokens that the format adds around the text of messages, calls and tools."
_TRAINED = "The assistant mask: the tokens within the window on which the loss is computed."


def compute(draft: Draft, tokenizer: Tokenizer, settings: ChatSettings) -> Chat:
    """Return the draft's rendering. One that ran into a limit fails again with no wait."""
    conversation = draft.checked()
    conversation = replace(
        conversation,
        generation_prompt=settings.generation_prompt,
        variables={**conversation.variables, **parse_variables(settings.variables)},
    )
    template = draft.template(tokenizer.name)
    limits.EDITOR_CHARACTERS.check(len(template or ""), "The template", "Shorten it.")
    inputs = (tokenizer.info.fingerprint, conversation, template)
    with draft.one_at_a_time():
        if draft.too_costly and draft.too_costly[0] == inputs:
            raise LimitError(draft.too_costly[1])
        try:
            result = chat(
                tokenizer, conversation, template=template, context_window=settings.context_window
            )
            # A template can write ten times what the page can show.
            limits.EDITOR_CHARACTERS.check(len(result.text), "The prompt", "Use `tokcore chat`.")
        except LimitError as error:
            draft.too_costly = inputs, str(error)
            raise
    return result


def keep_tab() -> None:
    """Keep the open tab, which Streamlit would forget while an error hides the tabs."""
    if "chat_output" in st.session_state:
        st.session_state.chat_output = st.session_state.chat_output


def summary(result: Chat | None) -> None:
    """Draw the counts. With no result they keep their room, so the editor does not move."""

    def share(count: int, whole: int, noun: str) -> str:
        return f"{percent(ratio(count, whole) or 0)} of {noun}"

    meanings = {"Tokens": _TOKENS, "Overhead": _OVERHEAD, "Trained on": _TRAINED}
    figures: list[tuple[int | None, str]] = [(None, "no result")] * len(meanings)
    if result is not None:
        window, count = result.context_window, result.count
        fits = share(count, window, f"the window of {window:,}") if window else "window not known"
        parts = result.overhead, result.trained
        figures = [(count, fits), *((part, share(part, count, "tokens")) for part in parts)]
        if result.mask_derived:
            meanings["Trained on"] += " Derived from where each answer starts and ends."
    with st.container(horizontal=True, key="chat_summary"):
        for (label, meaning), (value, detail) in zip(meanings.items(), figures, strict=True):
            st.metric(label, value, detail, "off", help=meaning, delta_arrow="off", format="%,d")


def warnings(result: Chat) -> None:
    with st.container(border=True, key="chat_warnings"):
        for warning in result.warnings:
            where = f" See {warning.where}." if warning.tokens else ""
            text = f"{warning.message}{where}\nFix: {warning.fix}"
            widgets.message(warning.code, text, "orange")
        if not result.warnings:
            widgets.message("No warnings", "None of the checks found a fault.", "green")
        for note in result.notes:
            widgets.note(note)
        if result.advice:
            codes = ", ".join(advice.code for advice in result.advice)
            with st.expander(
                f"Advice on using these ids: {codes}", key="chat_advice", type="compact"
            ):
                for advice in result.advice:
                    widgets.message(advice.code, f"{advice.message}\n{advice.fix}", "gray")


def details(result: Chat, draft: Draft) -> None:
    tokens, counts, text, others = st.tabs(
        ["Tokens", "Counts", "Text", "Compare"], key="chat_output", on_change="rerun"
    )
    if tokens.open:
        with tokens:
            st.caption("Grey is overhead, underlined is trained on, and orange has a warning.")
            marks = list(_marks(result))
            view.show(result.tokens, key="chat_tokens", marks=marks, height=640, whitespace=True)
            _facts(result)
    if counts.open:
        with counts:
            _counts(result)
    if text.open:
        with text:
            plain("What the model receives", result.text, "chat_text", 420)
    if others.open:
        with others:
            _compare(result.conversation, draft)


def _marks(result: Chat) -> Iterator[view.Mark]:
    for (number, role), group in groupby(result.stretches, lambda s: (s.message, s.role)):
        run = list(group)
        label = f"{number} · {role}" if number else role.capitalize()
        yield view.Mark(run[0].start, run[-1].end, label, "section")
    for stretch in result.stretches:
        if not stretch.content:
            yield view.Mark(stretch.start, stretch.end, "Overhead", "muted")
        if stretch.trained:
            yield view.Mark(stretch.start, stretch.end, "Trained on", "accent")
    for warning in result.warnings:
        for span in warning.runs:
            yield view.Mark(span.start, span.stop, warning.code, "warning")


def _facts(result: Chat) -> None:
    stops = ", ".join(map(visible, result.stop_tokens)) or "no token"
    reads = f" It reads: {', '.join(result.variables)}." if result.variables else ""
    st.text(f"Written by {result.format}.{reads}\nGeneration stops at {stops}.")
    with st.container(horizontal=True):
        widgets.download(result.to_json, "chat", "json", "chat_record", "ids and mask")
        widgets.download(lambda: result.token_table().to_csv(), "chat-tokens", "csv", "chat_csv")


def _counts(result: Chat) -> None:
    number = st.column_config.NumberColumn
    columns = {
        "message": number("#", help="The message's number."),
        "role": st.column_config.TextColumn("Role"),
        "tokens": number("Tokens"),
        "overhead": number("Overhead", help=_OVERHEAD),
        "trained": number("Trained on", help=_TRAINED),
        "content": number("Content"),
    }
    tables.fitted(result.to_dataframe()[list(columns)], "Tokens by message", columns)
    widgets.download(result.to_csv, "chat-counts", "csv", "chat_counts_csv")


def _compare(conversation: Conversation, draft: Draft) -> None:
    names = picker.select_many("Tokenizers to compare", "chat_compared")
    rows: list[Row] = []
    for tokenizer in picker.load(names, "chat_compare"):
        template = draft.template(tokenizer.name)
        with draft.one_at_a_time():
            rows += compare_chats([tokenizer], conversation, template=template).rows()
    if any(row["problem"] is None for row in rows):
        chart = charts.overhead(Overheads(rows).to_dataframe(), names)
        st.altair_chart(chart, alt="Overhead by tokenizer")
    for row in rows:
        if row["problem"]:
            widgets.message("Left out", about(str(row["tokenizer"]), str(row["problem"])), "gray")


def auto_check(result: Chat, draft: Draft) -> None:
    """Say if `AutoTokenizer` gives other ids. It imports transformers, so call it last."""
    name = result.tokenizer
    source = auto_source(visitor.source(name))
    if source is None:
        return
    if source.fingerprint not in draft.unchecked:
        try:
            with st.spinner("Checking against AutoTokenizer…"):
                may_differ = cache.auto_may_differ(visitor.source(name), visitor.load(name))
                found = auto_difference(result, cache.tokenizer(source)) if may_differ else None
        except TokcoreError as error:
            draft.unchecked[source.fingerprint] = str(error)
    if cause := draft.unchecked.get(source.fingerprint):
        widgets.note(f"Not checked against AutoTokenizer. {cause}")
    elif found:
        with st.container(border=True):
            widgets.message("Other ids", found, "orange")
            if source.kind != "upload":
                st.button(
                    "Use AutoTokenizer's reading",
                    on_click=_use_auto,
                    args=(draft, name),
                )


def _use_auto(draft: Draft, name: str) -> None:
    draft.set_template(f"auto:{name}", draft.templates.get(name))
    state.set_tokenizer(f"auto:{name}")
