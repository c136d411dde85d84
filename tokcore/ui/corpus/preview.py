"""From a source to a corpus: how to read it, and a look at its first documents."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokcore.errors import TokcoreError
from tokcore.reading import (
    BY_FILE,
    UNITS,
    Corpus,
    Options,
    Paths,
    QuestionError,
    SourceDocument,
    Upload,
)
from tokcore.reading.groups import MOST_FILE_GROUPS
from tokcore.reading.options import WHOLE_ROW
from tokcore.reading.rows import Sheet
from tokcore.ui import jobs, tables, widgets
from tokcore.ui.corpus import choices
from tokcore.ui.tables import excerpt

PickedSource = Paths | tuple[Upload, ...] | None


@dataclass
class _Picked:
    """What was found for one kind of input, kept so that a rerun reads nothing."""

    source: PickedSource
    found: Corpus | None = None
    layout: Options | None = None  # those under which `table` was read
    table: Sheet | None = None
    corpus: Corpus | None = None
    preview: list[SourceDocument] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: TokcoreError | None = None

    def has_other_files(self) -> bool:
        """Return whether the source now stands for other files than those that were found."""
        try:
            now = [file.name for file in Corpus(self.source).files]
        except TokcoreError:
            return True
        return self.found is None or now != [file.name for file in self.found.files]


@contextmanager
def _reading(picked: _Picked, light: bool, status: DeltaGenerator) -> Iterator[None]:
    picked.error = None
    try:
        with status, nullcontext() if light else jobs.turn():
            yield
    except TokcoreError as error:
        picked.error = error


def show(
    key: str, source: PickedSource, grouped: bool, light: bool, examples: bool = False
) -> Corpus | None:
    """Return the corpus, once it can be read. A `light` source is small, and waits for no turn."""
    picked: _Picked | None = st.session_state.get(key)
    status = st.container()  # one slot however often it is used, so that the rest keeps its place
    # Results belong to their corpus, so none of an older version of a file is shown or added to.
    if picked is None or picked.source != source or (picked.found and picked.found.has_changed()):
        if picked and picked.source != source:
            choices.forget_answers(key)
        picked = _Picked(source)
        with _reading(picked, light, status):
            picked.found = Corpus(source)
        st.session_state[key] = picked
    if picked.found is None:
        widgets.problem(str(picked.error))
        if isinstance(source, Paths):
            st.button("Look again", key=f"{key}_again", on_click=st.session_state.pop, args=(key,))
        return None
    if source is None:
        return picked.found

    row = st.container(horizontal=True, vertical_alignment="bottom")
    fields = row.container(horizontal=True, vertical_alignment="bottom")
    with row:
        layout = Options() if light else choices.layout(key, picked.found)
        layout = replace(layout, conversation_column=WHOLE_ROW) if examples else layout
    if layout != picked.layout:
        picked.table = picked.corpus = None
        with _reading(picked, light, status):  # the preview meets the same error, and shows it
            picked.table = picked.found.with_options(layout).first_table()
        picked.layout = layout
    with fields:
        options = layout
        if picked.table:
            choose = (
                choices.conversation_column
                if examples
                else partial(choices.columns, grouped=grouped)
            )
            options = choose(key, picked.table, layout)
        if picked.found.with_options(layout).has_text_files and not examples:
            unit = st.segmented_control(
                "One document is a",
                UNITS,
                default="file",
                required=True,
                format_func=lambda unit: "whole text" if light and unit == "file" else unit,
                key=f"{key}_unit",
                persist_state="session",
            )
            options = replace(options, unit=unit)
        if grouped and len(picked.found.files) > MOST_FILE_GROUPS and not options.group_by:
            each = st.toggle("Groups by file", key=f"{key}_by_file", persist_state="session")
            if each:
                options = replace(options, group_by=BY_FILE)
    if picked.corpus is None or picked.corpus.options != options:
        corpus = picked.found.with_options(options)
        with _reading(picked, light, status):
            picked.preview = corpus.preview()
        picked.corpus, st.session_state[f"{key}_folded"] = corpus, False
        encodings = {*corpus.report.encodings, corpus.report.encoding} - {None}
        named = ", ".join(sorted(map(str, encodings)))
        picked.remarks = [f"Encoding: {named}."] if named else []
        picked.remarks += corpus.report.notes(groups=grouped)[1:]
    _preview(key, picked, light)
    return None if picked.error else picked.corpus


def _ask(key: str, question: QuestionError, table: Sheet | None) -> None:
    widgets.message("Choose", str(question), "orange")
    if question.answers:
        choices.answers(key, question)
    if table:
        cells = [[excerpt(cell) for cell in row] for row in table.sample[:5]]
        headings = [*map(excerpt, choices.column_names(table.columns))]
        tables.draw(pd.DataFrame(cells, columns=headings), "The first rows", key=key)


def _preview(key: str, picked: _Picked, light: bool) -> None:
    if isinstance(picked.error, QuestionError):
        _ask(key, picked.error, picked.table)
    elif picked.error:
        widgets.problem(picked.error)
    elif not light:
        with st.expander("Preview", expanded=not st.session_state[f"{key}_folded"], type="compact"):
            rows = [
                (*map(excerpt, (d.group, d.text, d.file)), d.line or None) for d in picked.preview
            ]
            tables.draw(
                pd.DataFrame(rows, columns=["Group", "Text", "File", "Line"]),
                "The first documents",
                {"Text": st.column_config.TextColumn(width="large")},
                key,
                height=178 if len(rows) > 4 else "content",
            )
            for remark in picked.remarks:
                widgets.sentence(remark)
