"""The corpus picker: the sample, pasted text, uploads, paths or a data set on the hub."""

from functools import partial
from pathlib import Path

import streamlit as st

from tokcore import limits, memory, settings
from tokcore.errors import TokcoreError
from tokcore.reading import Corpus, Options, Paths, Upload
from tokcore.reading.options import WHOLE_ROW
from tokcore.text import clean, counted, visible
from tokcore.ui import picker, visitor, widgets
from tokcore.ui.corpus import choices, preview
from tokcore.ui.corpus.preview import PickedSource

SAMPLE, PASTE, UPLOAD = "Sample", "Paste", "Upload"
PATH, HUB = "Files on the server", "Hub data set"
_DATA_SETS = "hf://datasets/"
_TRAINING_SAMPLE = Path(__file__).parents[2] / "data/training-sample.jsonl"
_UPLOAD_ROOM = 120 * limits.MB


def pick_corpus(key: str, grouped: bool = False, examples: bool = False) -> Corpus | None:
    """Draw the picker, and return the corpus, or None while there is nothing to read.

    It is the same object until the visitor changes the input. `grouped` also offers a column of
    groups. With `examples`, it is a training set.
    """
    kinds = [SAMPLE, PASTE]
    kinds += [UPLOAD] if settings.uploads_allowed() else []
    kinds += [PATH] if picker.paths_allowed() else []
    kinds += [HUB] if settings.hub_allowed() else []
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
            wrap=True,
        )
        show = partial(preview.show, f"{key}_{kind}", grouped=grouped, examples=examples)
        if kind == SAMPLE and examples:
            row.caption("30 conversations, six of them broken. Model-written.")
            file = Upload(_TRAINING_SAMPLE.name, _TRAINING_SAMPLE.read_bytes())
            sample = Corpus(file, Options(conversation_column=WHOLE_ROW))
            kept: Corpus = st.session_state.setdefault(f"{key}_sample", sample)
            return kept
        if kind == SAMPLE:
            row.caption("30 sentences in 30 languages, with code, maths and emoji. Model-written.")
            return show(None, light=True)
        if kind == PASTE:
            source = _pasted(key, "Pasted.json" if examples else "Pasted text")
        else:
            source = {UPLOAD: _uploaded, PATH: _typed_paths, HUB: _on_hub}[kind](key)
        if not source:
            st.session_state.pop(f"{key}_{kind}", None)
            choices.forget_answers(f"{key}_{kind}")
            return None
        return show(source, light=kind == PASTE)


def offer_rereading(key: str) -> None:
    """Draw a button that forgets what was found on the server, since files may have been added."""
    if st.session_state[f"{key}_kind"] == PATH:
        st.button(
            "Read the files again", on_click=st.session_state.pop, args=(f"{key}_{PATH}", None)
        )


def look_again_if_changed(key: str) -> None:
    """Call this before the picker. It then finds the files that were added on the server too."""
    picked = st.session_state.get(f"{key}_{PATH}")
    if picked and picked.has_other_files():
        del st.session_state[f"{key}_{PATH}"]


def is_typed_in(key: str) -> bool:
    """Return whether the input is the sample or pasted, so small enough to count unasked."""
    return st.session_state[f"{key}_kind"] in (SAMPLE, PASTE)


def is_sample(key: str) -> bool:
    return bool(st.session_state[f"{key}_kind"] == SAMPLE)


def fold_preview(key: str) -> None:
    """Close the preview, to make room for results. It opens again for the next input."""
    st.session_state[f"{key}_{st.session_state[f'{key}_kind']}_folded"] = True


def _pasted(key: str, name: str) -> PickedSource:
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
    return (Upload(name, clean(text)[0].encode()),) if text else None


def _uploaded(key: str) -> PickedSource:
    """Draw the upload box, and return its files. They are kept while other pages are open."""
    kept, earlier, box = f"{key}_uploads", f"{key}_earlier", f"{key}_files"

    def keep() -> None:
        new = [Upload(file.name, file.getvalue()) for file in st.session_state[box]]
        names = {upload.name for upload in new}  # a file that comes again is its newer version
        st.session_state[earlier] = [u for u in st.session_state[earlier] if u.name not in names]
        st.session_state[kept] = (*st.session_state[earlier], *new)

    def remove_earlier() -> None:
        st.session_state[earlier] = []
        keep()

    if not st.session_state.get(kept):  # an upload comes unannounced, and takes twice its size
        memory.make_room(_UPLOAD_ROOM)
    files = st.file_uploader(
        "Text or source files, CSV, TSV, xlsx, JSON, JSONL, Parquet or Arrow; also gz, zst and zip",
        accept_multiple_files=True,
        max_upload_size=limits.UPLOAD_MB.value,
        key=box,
        on_change=keep,
    )
    uploads: tuple[Upload, ...] = st.session_state.get(kept, ())
    if not files:  # the box comes back empty from another page
        st.session_state[earlier] = list(uploads)
    if unseen := st.session_state[earlier]:
        with st.container(horizontal=True, vertical_alignment="center"):
            more = f" and {counted(len(unseen) - 1, 'more file')}" if len(unseen) > 1 else ""
            st.text(f"{'Also using' if files else 'Using'} {visible(unseen[0].name)}{more}.")
            st.button("Remove", key=f"{key}_remove", on_click=remove_earlier)
    return uploads


def _typed_paths(key: str) -> PickedSource:
    access = visitor.access()
    offered = [] if access.trusted else [str(folder) for folder in settings.data_folders()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.multiselect(
            "Files, folders or globs",
            offered,
            accept_new_options=True,
            key=f"{key}_paths",
            persist_state="session",
            placeholder="Type a path, such as data/**/*.jsonl, and press Enter",
            help=None if access.trusted else "They must lie within the listed folders.",
        )
        exclude: list[str] = st.multiselect(
            "Leave out",
            [],
            accept_new_options=True,
            key=f"{key}_exclude",
            persist_state="session",
            placeholder="Such as tests or *.lock",
            width=280,
        )
        ignore = st.toggle("Follow .gitignore", True, f"{key}_ignore", persist_state="session")
    return Paths(tuple(typed), access, tuple(exclude), ignore) if typed else None


def _on_hub(key: str) -> PickedSource:
    typed = st.text_input(
        "Data set on the Hugging Face hub",
        key=f"{key}_hub",
        persist_state="session",
        placeholder="owner/name, or owner/name/data/train-*.parquet",
        help="It is streamed. To count only its start, set “Only the first rows” under “Reading”.",
    ).strip()
    name = typed.removeprefix(_DATA_SETS).removeprefix("https://huggingface.co/datasets/")
    return Paths((_DATA_SETS + name,), visitor.access()) if typed else None
