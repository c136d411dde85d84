"""The widgets that say how files are to be read, and which of their columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from tokcore.reading import BY_FILE, Corpus, Options, QuestionError
from tokcore.reading.columns import obvious_text, plain_name
from tokcore.reading.rows import Sheet
from tokcore.ui import widgets

_ENCODINGS = ["utf-8", "utf-16", "windows-1252", "windows-1251", "cp874", "gb18030", "cp932"]
_GROUP_NAMES = ("language", "lang", "locale", "group")
_MESSAGES = re.compile(r'\s*\[\s*\{\s*"(role|from|content|value)"\s*:')
_HEADERS = {"Detect": None, "Column names": True, "Data": False}


def layout(key: str, corpus: Corpus) -> Options:
    """Draw the ways to read these files, in a popover, and return the choices.

    Only what applies to them is offered, so an answer for other files is never refused.
    """
    encoding, header, as_text = None, "Detect", False
    with st.popover("Reading", icon=":material/tune:"):
        if corpus.takes("encoding"):
            encoding = st.selectbox(
                "Encoding",
                _ENCODINGS,
                index=None,
                accept_new_options=True,
                placeholder="UTF-8, or else detect",
                key=f"{key}_encoding",
                persist_state="session",
            )
        if corpus.takes("as_text"):
            as_text = st.checkbox(
                "Read CSV and JSON as text", key=f"{key}_as_text", persist_state="session"
            )
        if corpus.with_options(Options(as_text=as_text)).takes("header"):
            header = st.radio(
                "A table's first row", _HEADERS, key=f"{key}_header", persist_state="session"
            )
        skip = st.checkbox(
            "Skip malformed records and files", key=f"{key}_skip", persist_state="session"
        )
        most = st.number_input(
            "Only the first rows",
            min_value=1,
            value=None,
            step=1000,
            placeholder="All",
            key=f"{key}_max_rows",
            persist_state="session",
        )
    options = Options(header=_HEADERS[header], as_text=as_text, skip_malformed=skip, max_rows=most)
    with widgets.contained():
        options = replace(options, encoding=encoding)
    return options


def answers(key: str, question: QuestionError) -> None:
    """Show a button for each answer. It sets the widget that `layout` has for that option."""
    with st.container(horizontal=True):
        for option, value in question.answers:
            label, setting = "Read as text" if option == "as_text" else f"Read as {value}", value
            if option == "header":
                label = setting = next(name for name in _HEADERS if _HEADERS[name] is value)
            st.button(label, on_click=st.session_state.update, args=({f"{key}_{option}": setting},))


def forget_answers(key: str) -> None:
    """Clear what was said of one input, which would make the next be misread."""
    defaults = {"encoding": None, "header": "Detect", "as_text": False}
    st.session_state.update({f"{key}_{option}": value for option, value in defaults.items()})


def columns(key: str, table: Sheet, given: Options, grouped: bool) -> Options:
    """Show the choice of columns, and return `given` with it. A column can be typed, too."""
    names = column_names(table.columns)
    key = f"{key}_{hash(tuple(names))}"  # a table with other columns starts afresh
    obvious = [names[n] for n in [obvious_text(table)] if n is not None]
    chosen = st.multiselect(
        "Text column",
        names,
        default=obvious,
        accept_new_options=True,
        select_all=False,
        key=f"{key}_text",
        persist_state="session",
        placeholder="Choose one or more",
        help="With several, such as one for each language, each is a group.",
        width=340,
        wrap=True,
    )
    # Left unnamed, each further file may have its own obvious column.
    options = replace(given, text_columns=() if chosen == obvious else tuple(chosen))
    if not grouped:
        return options
    if (
        len(chosen) == 1
        and chosen[0] in names
        and _holds_conversations(table, names.index(chosen[0]))
    ):
        st.badge("Conversations", icon=":material/forum:", color="gray")
        options = replace(given, conversation_column=chosen[0])
    likely = (n for n, name in enumerate(names) if plain_name(name) in _GROUP_NAMES)
    group = st.selectbox(
        "Group by",
        names,
        index=None,
        accept_new_options=True,
        key=_defaulted(f"{key}_group", next((names[n] for n in likely), None)),
        persist_state="session",
        placeholder="Text column" if len(chosen) > 1 else "File",
        width=220,
    )
    # A column that is called "file" goes by its number, or it would mean the files.
    if group == BY_FILE and group in names:
        group = str(names.index(group) + 1)
    return replace(options, group_by=group)


def conversation_column(key: str, table: Sheet, given: Options) -> Options:
    """Show the choice of a training set's column, which most need not make."""
    names = column_names(table.columns)
    chosen = st.selectbox(
        "Conversation column",
        names,
        index=None,
        key=f"{key}_{hash(tuple(names))}_conversations",
        persist_state="session",
        placeholder="By the rows' shape",
        width=340,
    )
    return replace(given, conversation_column=chosen or given.conversation_column)


def _holds_conversations(table: Sheet, column: int) -> bool:
    """Return whether the column has lists of messages, which a CSV file holds as JSON text."""
    first = next((row[column] for row in table.sample if row[column].strip()), "")
    return column in table.nested or bool(_MESSAGES.match(first))


def _defaulted(key: str, value: str | None) -> str:
    """Give a widget a first value that, unlike `index`, can be cleared, and return its key."""
    st.session_state.setdefault(key, value)
    return key


def column_names(names: Sequence[str]) -> list[str]:
    """Return the names, with its number for each column that shares one."""
    uses = Counter(names)
    return [name if uses[name] == 1 else str(n + 1) for n, name in enumerate(names)]
