"""Ids back to text, and a table in which to edit them."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import pandas as pd
import streamlit as st

from tokcore import limits
from tokcore.backends.base import Tokenizer
from tokcore.operations.decode import IGNORE_INDEX, Decoded, Decoding, decode
from tokcore.operations.pairs import SPACE, Pair, pairs, read_pairs
from tokcore.operations.segments import from_ids
from tokcore.text import counted
from tokcore.ui import state, view, widgets
from tokcore.ui.state import Switches
from tokcore.ui.view import box, editor, plain

_EXAMPLE_CHARACTERS = 5_000
_EDITED_ROWS = 5_000
_NOTES = 6
# A token of one character takes up to eight as an id with its separator.
_ID_WIDTH = 8


@dataclass
class _PastedIds:
    """The box's text, where a download can reach it from outside the script."""

    text: str = ""
    own: bool = False  # until the visitor gives ids of their own, it follows their text
    revision: int = 0  # rises when the box must take its text afresh

    def type(self, text: str) -> None:
        self.text, self.own = text, True

    def replace(self, ids: Sequence[int]) -> None:
        text = json.dumps(list(ids))
        self.revision += text != self.text
        self.text = text

    def decoded(self, tokenizer: Tokenizer) -> Decoding:
        _check_size(len(self.text) / _ID_WIDTH)
        result = decode(tokenizer, self.text)
        uses = Counter(chain(result.ids, *(labels.ids for labels in result.labels))).items()
        _check_size(
            sum(n * (len(tokenizer.token(i).text) if i in tokenizer else 1) for i, n in uses)
        )
        return result


def _ids() -> _PastedIds:
    ids: _PastedIds = st.session_state.setdefault("pasted_ids", _PastedIds())
    return ids


def send_ids(ids: Sequence[int]) -> None:
    """Put ids in the decoder's box."""
    _ids().replace(ids)
    _ids().own = True


def show(tokenizer: Tokenizer, switches: Switches) -> None:
    editor.details(lambda: _panel(tokenizer, switches, _ids()))


def _panel(tokenizer: Tokenizer, switches: Switches, ids: _PastedIds) -> None:
    given, answer = st.columns(2)
    with given, st.container(gap="xsmall"):
        _ids_box(tokenizer, switches, ids)
    result = ids.decoded(tokenizer)
    if not result.sequences:
        widgets.note("Paste some ids to see their text.")
        return
    with answer:
        plain(f"Text of {counted(len(result.ids), 'id')}", result.text, "decoded_text", 210)
    _warnings(result.notes if ids.own else [])  # the text's own ids need no second encoding
    marks = list(_marks(result))
    view.show(from_ids(tokenizer, result.ids), key="decoded_tokens", marks=marks, height=300)
    if result.labels:
        lines = "\n".join(result.training)
        height = min(50 + 22 * lines.count("\n"), 210)
        plain("What the labels train on", lines, "trained_text", height)
    with st.container(horizontal=True):
        widgets.download(lambda: ids.decoded(tokenizer).to_csv(), "decoded", "csv", "decoded_csv")
        whole = all(sequence.whole for sequence in result.sequences)
        if st.button(
            "Encode this text",
            icon=":material/arrow_back:",
            disabled=not (ids.own and result.text),
            help=None if whole else "An incomplete character becomes �.",
        ):
            state.set_text(result.source)
            st.rerun()
    _editor(result)


def _check_size(characters: float) -> None:
    limits.EDITOR_CHARACTERS.check(characters, "The text of these ids", "Use tokcore decode.")


def _ids_box(tokenizer: Tokenizer, switches: Switches, ids: _PastedIds) -> None:
    text = state.text()
    if not ids.own:
        start = text[:_EXAMPLE_CHARACTERS]
        ids.replace(tokenizer.encode(start, switches.add_special, switches.parse_special))
    st.markdown(
        ":small[Ids]",
        help="JSON; numbers with commas, spaces or line breaks; a printed tensor or NumPy array; "
        "a listing from llama.cpp; or a dict with `input_ids`, and perhaps `labels`.",
    )
    box("Ids", ids.text, ids.type, f"ids_{ids.revision}", code=True, placeholder="[9906, 11, 1917]")
    if not ids.own:
        part = "the start of " if len(text) > _EXAMPLE_CHARACTERS else ""
        st.caption(f"The ids of {part}your text. Paste a list, a tensor or a dict over them.")


def _warnings(notes: Sequence[str]) -> None:
    with st.container():  # one slot however many, so that what follows keeps its place
        for note in notes[:_NOTES]:
            widgets.message("Check", note, "orange")
        if len(notes) > _NOTES:
            st.caption(f"And {len(notes) - _NOTES:,} more like these.")


def _marks(result: Decoding) -> Iterator[view.Mark]:
    start = 0
    for number, sequence in enumerate(result.sequences, 1):
        if len(result.sequences) > 1:
            yield view.Mark(start, start + len(sequence.ids), f"Sequence {number}", "section")
        faults = (
            None if token else "Masked (-100)" if i == IGNORE_INDEX else "No token"
            for i, token in zip(sequence.ids, sequence.tokens, strict=True)
        )
        yield from _runs(faults, start, "error")
        if sequence.labels and sequence.labels.aligned:
            trained = (None if i == IGNORE_INDEX else "Trained on" for i in sequence.labels.ids)
            yield from _runs(trained, start, "accent")
        start += len(sequence.ids)


def _runs(names: Iterable[str | None], start: int, style: view.Style) -> Iterator[view.Mark]:
    """Yield a mark for each run of tokens that have the same name."""
    for name, run in groupby(names):
        stop = start + len(list(run))
        if name:
            yield view.Mark(start, stop, name, style)
        start = stop


def _editor(result: Decoding) -> None:
    st.subheader("Edit pieces and ids", anchor=False)
    st.caption(f"Change either column, or add and delete rows. {SPACE} is a space.")
    sequence = result.sequences[0]
    if len(result.sequences) > 1:
        number = st.number_input("Sequence", 1, len(result.sequences), width=160)
        sequence = result.sequences[number - 1]
    if len(sequence.ids) > _EDITED_ROWS:
        widgets.note(f"The table has the first {_EDITED_ROWS:,} ids.")
        sequence = Decoded(sequence.tokenizer, sequence.ids[:_EDITED_ROWS])
    table, outcome = st.columns([2, 3])
    with table:
        edited = read_pairs(sequence.tokenizer, _edited_pairs(sequence))
    with outcome, st.container(key="edited_pairs"):
        plain("Ids of the edited pieces", json.dumps(edited.from_pieces.ids), "pieces_ids", 92)
        plain("Text of the edited pieces", edited.from_pieces.text, "pieces_text", 92)
        plain("Text of the edited ids", edited.from_ids.text, "edited_text", 92)
        _warnings([*edited.notes, *(n for n in edited.from_ids.notes if n not in sequence.notes)])


def _edited_pairs(sequence: Decoded) -> list[Pair]:
    # Other ids get a new table. A hidden tab loses its widgets, so the edits are also kept here.
    key = f"pairs_{hash((sequence.tokenizer.info.fingerprint, *sequence.ids))}"
    kept_key, opened, latest = st.session_state.get("kept_pairs", (None, None, None))
    if kept_key != key:
        opened = pairs(sequence)
    elif key not in st.session_state:
        opened = latest
    frame = pd.DataFrame(
        {
            "piece": pd.array([pair.piece for pair in opened], dtype="string"),
            "id": pd.array([pair.id for pair in opened], dtype="Int64"),
        }
    )
    edited = st.data_editor(
        frame,
        key=key,
        num_rows="dynamic",
        hide_index=True,
        height=390,
        placeholder="",
        column_config={
            "piece": st.column_config.TextColumn("Piece"),
            "id": st.column_config.NumberColumn(
                "Id", step=1, format="%d", min_value=-(2**53) + 1, max_value=2**53 - 1
            ),
        },
    )
    latest = [
        Pair(None if pd.isna(piece) else piece, None if pd.isna(i) else int(i))
        for piece, i in zip(edited["piece"], edited["id"], strict=True)
    ]
    st.session_state.kept_pairs = (key, opened, latest)
    return latest
