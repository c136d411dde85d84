"""The corpus picker: the sample, pasted text, uploads or paths, and how to read them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from tokcore import limits, settings
from tokcore.errors import TokcoreError
from tokcore.operations.corpus.read import BY_FILE, UNITS, Corpus, Document, Options, Paths, Upload
from tokcore.operations.corpus.read.columns import ColumnError
from tokcore.operations.corpus.read.groups import MOST_FILE_GROUPS
from tokcore.operations.corpus.read.rows import Sheet
from tokcore.text import clean, counted, visible
from tokcore.ui import jobs, visitor, widgets
from tokcore.ui.corpus import choices
from tokcore.ui.corpus.tables import legible

SAMPLE, PASTE, UPLOAD, PATH = "Sample", "Paste", "Upload", "Files on the server"

Source = Paths | tuple[Upload, ...] | None


@dataclass
class _Picked:
    """What was found for one kind of input, kept so that a rerun reads nothing."""

    source: Source
    found: Corpus | None = None
    layout: Options | None = None  # those under which `table` was read
    table: Sheet | None = None
    corpus: Corpus | None = None
    preview: list[Document] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: TokcoreError | None = None


def pick_corpus(key: str, grouped: bool = False) -> Corpus | None:
    """None while there is nothing to read. The same object, until the visitor changes the input.

    `grouped` also offers a column of groups.
    """
    kinds = [SAMPLE, PASTE]
    kinds += [UPLOAD] * settings.uploads_allowed()
    kinds += [PATH] * bool(visitor.access().trusted or settings.data_folders())
    with st.container(border=True):
        row = st.container(horizontal=True, vertical_alignment="center")
        kind = row.segmented_control(
            "Input",
            kinds,
            default=SAMPLE,
            required=True,
            key=f"{key}_kind",
            persist_state="session",
            label_visibility="collapsed",
        )
        if kind == SAMPLE:
            row.caption("30 sentences in 30 languages, with code, maths and emoji. Model-written.")
            return _pick(f"{key}_{kind}", None, grouped)
        ask = _pasted if kind == PASTE else _uploaded if kind == UPLOAD else _typed_paths
        source = ask(key)
        if not source:
            st.session_state.pop(f"{key}_{kind}", None)
            return None
        return _pick(f"{key}_{kind}", source, grouped)


def look_again(key: str) -> None:
    """Files on the server may have changed."""
    st.session_state.pop(f"{key}_{st.session_state[f'{key}_kind']}", None)


def is_typed_in(key: str) -> bool:
    """The sample or pasted text: small for certain, so it waits for no button and no turn."""
    return st.session_state[f"{key}_kind"] in (SAMPLE, PASTE)


def is_on_disk(key: str) -> bool:
    return bool(st.session_state[f"{key}_kind"] == PATH)


def fold_preview(key: str) -> None:
    """To make room for results. It opens again for the next input."""
    st.session_state[f"{key}_{st.session_state[f'{key}_kind']}_folded"] = True


def on_page(message: object) -> str:
    """Without the command line's flags, which the widgets here stand for."""
    return re.sub(r" \(--[a-z -]+\)", "", str(message))


def _pasted(key: str) -> Source:
    text = st.text_area(
        "Pasted text",
        height=140,
        key=f"{key}_pasted",
        persist_state="session",
        placeholder="Paste text, then click outside the box.",
        label_visibility="collapsed",
    )
    try:
        limits.EDITOR_CHARACTERS.check(len(text), "The text", "Upload it as a file.")
    except TokcoreError as error:
        widgets.problem(error)
        return None
    return (Upload("Pasted text", clean(text)[0].encode()),) if text else None


def _uploaded(key: str) -> Source:
    """Kept outside the widget, which forgets its files when the visitor looks at another page."""
    kept, box = f"{key}_uploads", f"{key}_files"

    def keep() -> None:
        st.session_state[kept] = tuple(Upload(f.name, f.getvalue()) for f in st.session_state[box])

    files = st.file_uploader(
        "Text or source files, CSV, TSV, xlsx, JSON, JSON Lines or Parquet; also gz, zst and zip",
        accept_multiple_files=True,
        max_upload_size=limits.UPLOAD_MB.value,
        key=box,
        on_change=keep,
    )
    uploads: tuple[Upload, ...] = st.session_state.get(kept, ())
    if uploads and not files:
        with st.container(horizontal=True, vertical_alignment="center"):
            more = f" and {counted(len(uploads) - 1, 'more file')}" * (len(uploads) > 1)
            st.text(f"Using {visible(uploads[0].name)}{more}.")
            st.button("Remove", key=f"{key}_remove", on_click=st.session_state.pop, args=(kept,))
    return uploads


def _typed_paths(key: str) -> Source:
    access = visitor.access()
    offered = [] if access.trusted else [str(folder) for folder in settings.data_folders()]
    typed = st.multiselect(
        "Files, folders or globs",
        offered,
        accept_new_options=True,
        key=f"{key}_paths",
        persist_state="session",
        placeholder="Type a path, such as data/**/*.jsonl, and press Enter",
        help=None if access.trusted else "They must lie within the listed folders.",
    )
    return Paths(tuple(typed), access) if typed else None


@contextmanager
def _reading(picked: _Picked, light: bool, status: DeltaGenerator) -> Iterator[None]:
    picked.error = None
    try:
        with status, nullcontext() if light else jobs.turn():
            yield
    except TokcoreError as error:
        picked.error = error


def _pick(key: str, source: Source, grouped: bool) -> Corpus | None:
    picked: _Picked | None = st.session_state.get(key)
    light = key.endswith((SAMPLE, PASTE))
    status = st.container()  # one slot however often it is used, so that the rest keeps its place
    if picked is None or picked.source != source:
        picked = _Picked(source)
        with _reading(picked, light, status):
            picked.found = Corpus(source)
        st.session_state[key] = picked
    if picked.found is None:
        widgets.problem(on_page(picked.error))
        if isinstance(source, Paths):
            st.button("Look again", key=f"{key}_again", on_click=st.session_state.pop, args=(key,))
        return None
    if source is None:
        return picked.found

    row = st.container(horizontal=True, vertical_alignment="bottom")
    fields = row.container(horizontal=True, vertical_alignment="bottom")
    with row:
        layout = Options() if light else choices.layout(key)
    if layout != picked.layout:
        picked.table = picked.corpus = None
        with _reading(picked, light, status):  # the preview meets the same error, and shows it
            picked.table = picked.found.with_options(layout).first_table()
        picked.layout = layout
    with fields:
        options = choices.columns(key, picked.table, layout, grouped) if picked.table else layout
        if picked.found.with_options(layout).has_text_files:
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
            if each and not options.conversation_column:
                options = replace(options, group_by=BY_FILE)
    if picked.corpus is None or picked.corpus.options != options:
        corpus = picked.found.with_options(options)
        with _reading(picked, light, status):
            picked.preview = corpus.preview()
        picked.corpus, st.session_state[f"{key}_folded"] = corpus, False
        encodings = {*corpus.report.encodings, corpus.report.encoding} - {None}
        picked.remarks = [f"Encoding: {', '.join(sorted(map(str, encodings)))}."] * bool(encodings)
        picked.remarks += corpus.report.notes(groups=grouped)[1:]
    _preview(picked, light, st.session_state[f"{key}_folded"])
    return None if picked.error else picked.corpus


def _preview(picked: _Picked, light: bool, folded: bool) -> None:
    table = picked.table
    if isinstance(picked.error, ColumnError) and table:
        widgets.message("Choose", on_page(picked.error), "orange")
        cells = [[legible(cell) for cell in row] for row in table.sample[:5]]
        st.dataframe(
            pd.DataFrame(cells, columns=[*map(legible, choices.column_names(table.columns))]),
            hide_index=True,
        )
    elif picked.error:
        widgets.problem(on_page(picked.error))
    elif not light:
        with st.expander("Preview", expanded=not folded, type="compact"):
            rows = [
                (*map(legible, (d.group, d.text, d.file)), d.line or None) for d in picked.preview
            ]
            st.dataframe(
                pd.DataFrame(rows, columns=["Group", "Text", "File", "Line"]),
                hide_index=True,
                height=178 if len(rows) > 4 else "content",
                column_config={"Text": st.column_config.TextColumn(width="large")},
                placeholder="",
                alt="The first documents",
            )
            if picked.remarks:
                st.text(on_page(" ".join(picked.remarks)))
