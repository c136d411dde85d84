"""Last captured tokens: what `tokcore.Loupe` saw a model receive and produce."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import streamlit as st

from tokcore import limits, settings
from tokcore.errors import LoadError
from tokcore.operations.capture import (
    Capture,
    CapturedSequence,
    default_path,
    load_capture,
    read_capture,
)
from tokcore.operations.segments import from_ids
from tokcore.text import counted
from tokcore.tokens import Token
from tokcore.ui import view, visitor, widgets

_EXAMPLE = """\
import tokcore

loupe = tokcore.Loupe(tokenizer)
model.generate(**inputs, streamer=loupe)"""


@dataclass(frozen=True)
class _CapturedLexicon:
    """As much of a tokenizer as showing ids takes. The one that a file names is never loaded."""

    capture: Capture
    marks_word_start = False

    def __contains__(self, token_id: int) -> bool:
        return token_id in self.capture.tokens

    def token(self, token_id: int) -> Token:
        return self.capture.tokens[token_id]


def show() -> None:
    """Draw the capture that was uploaded, named, or last saved."""
    answer = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            "Capture file",
            key="capture_path",
            persist_state="session",
            placeholder="The loupe's default file",
            help="A path on the server, for a loupe that was given `path=`.",
        )
        st.button("Read again", icon=":material/refresh:")
    upload = None
    if settings.uploads_allowed():
        upload = st.file_uploader(
            "Or upload a capture", type="json", max_upload_size=limits.UPLOAD_MB.value
        )
    with answer, widgets.contained():
        if upload:
            _capture(read_capture(upload.getvalue()), upload.name)
        elif path := typed.strip().strip('"'):
            _capture(load_capture(visitor.access().path(path)), path)
        elif capture := _last():
            _capture(capture, "the loupe's default file")
        else:
            st.markdown("No capture yet. Record what your model receives and produces:")
            st.code(_EXAMPLE)


def _last() -> Capture | None:
    """Return the last saved capture. A stranger does not learn whether there is one."""
    try:
        path = visitor.access().path(default_path().absolute())
    except LoadError:
        return None
    return load_capture(path) if os.path.lexists(path) else None


def _capture(capture: Capture, source: str) -> None:
    sequence = capture.sequences[0]
    if len(capture.sequences) > 1:
        size = len(capture.sequences)
        number = st.number_input(f"Sequence, of {size:,}", 1, size, width=160)
        sequence = capture.sequences[number - 1]
    with st.container(horizontal=True, gap="medium"):
        st.metric("Tokens", f"{len(sequence.ids):,}", width="content")
        for role in ("prompt", "generated", "padding"):
            if (count := len(sequence.of(role))) or role != "padding":
                st.metric(role.capitalize(), f"{count:,}", width="content")
    for note in capture.notes[:6]:
        widgets.message("Check", note[:1000], "orange")
    size = sum(len(capture.tokens[i].text) if i in capture.tokens else 1 for i in sequence.ids)
    limits.EDITOR_CHARACTERS.check(size, "This sequence", "Read it with tokcore.load_capture.")
    tokens = from_ids(_CapturedLexicon(capture), sequence.ids)
    view.show(tokens, key="captured_tokens", marks=list(_marks(sequence)))
    with st.container(horizontal=True, vertical_alignment="center"):
        when = f"{capture.created:%Y-%m-%d %H:%M:%S %Z}"
        st.text(f"{capture.tokenizer[:200]}, at {when}, from {source}", width="stretch")
        widgets.download(capture.to_csv, "capture", "csv", "capture_csv")


def _marks(sequence: CapturedSequence) -> Iterator[view.Mark]:
    start = 0
    for role, ids in sequence.parts:
        stop = start + len(ids)
        yield view.Mark(
            start, stop, f"{role.capitalize()}: {counted(len(ids), 'token')}", "section"
        )
        if role == "padding":
            yield view.Mark(start, stop, "Padding", "muted")
        start = stop
