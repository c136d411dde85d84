"""Why this split: one word's steps, and the stages of the whole text."""

from collections.abc import Sequence

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.explain import Explanation, Stage, explain
from tokcore.operations.pairs import SPACE
from tokcore.table import Row, dataframe
from tokcore.text import visible
from tokcore.ui import tables, view, widgets
from tokcore.ui.tables import spaced
from tokcore.ui.view import plain

_CHARACTERS = 20_000
_ROW_PIXELS = 35


def show(tokenizer: Tokenizer, text: str, add_special: bool, parse_special: bool) -> None:
    with widgets.contained():
        if not text:
            widgets.note("Type some text to see how it is split.")
            return
        if len(text) > _CHARACTERS:
            widgets.note(
                f"This explains the first {_CHARACTERS:,} characters. "
                "Type any later word in the box to see its steps."
            )
        result = explain(tokenizer, text[:_CHARACTERS], add_special, parse_special)
        with widgets.contained():
            _word(result, parse_special)
        _stages(result, parse_special)


def _word(result: Explanation, parse_special: bool) -> None:
    numbers = {spaced(chunk.text): n for n, chunk in enumerate(result.chunks)}
    word = st.session_state.get("explained_word")
    if word is None or (word in st.session_state.get("listed_words", ()) and word not in numbers):
        # Nothing is chosen, or the chosen chunk went with an edit or another tokenizer.
        st.session_state.explained_word = None
        best = result.example
        word = None if best is None else spaced(result.chunks[best].text)
    st.session_state.listed_words = set(numbers)
    st.session_state.word_box = word
    st.selectbox(
        "Word",
        list(dict.fromkeys([*numbers, *filter(None, [word])])),
        key="word_box",
        on_change=lambda: st.session_state.update(explained_word=st.session_state.word_box),
        accept_new_options=True,
        width=420,
        help=f"Choose a chunk of your text, or type any word. {SPACE} is a space.",
    )
    if word is None:
        return
    if word in numbers:
        steps = result.why(numbers[word])
    else:
        typed = word.replace(SPACE, " ")
        if typed not in result.tokenization.text:
            result = explain(result.tokenizer, typed, parse_special=parse_special)
        steps = result.why(typed)
    st.caption(f"{steps.rule} The last row is the real tokens.")
    rows = steps.rows()
    frame = steps.to_dataframe()
    frame["action"] = frame["action"].map(visible)
    frame["pieces"] = [[*map(spaced, s.pieces)] for word in steps.words for s in word.steps]
    values = {type(row["rank_or_score"]) for row in rows}
    value = st.column_config.NumberColumn("Rank", format="%d") if int in values else None
    if float in values:
        value = st.column_config.NumberColumn("Score", format="%.2f")
    columns = {
        "step": st.column_config.NumberColumn("Step", width=50, pinned=True),
        "action": "Pieces and their scores" if steps.algorithm == "Unigram" else "What happens",
        "rank_or_score": value,
        "pieces": st.column_config.ListColumn("Pieces"),
        "ids": "Ids",
    }
    frame = frame[["step", "pieces", "action", "rank_or_score", "ids"]]
    tables.draw(frame, "Steps", columns, height="content" if len(rows) <= 24 else 24 * _ROW_PIXELS)


def _stages(result: Explanation, parse_special: bool) -> None:
    st.subheader("Stages of the whole text", anchor=False)
    normalising, splitting, tokens, adding = result.stages
    left, right = st.columns(2, border=True)
    with left:
        _title(1, normalising)
        plain("Normalised text", result.normalised, "normalised", 104 if result.changes else 284)
        if result.changes:
            _table(result.change_rows(), {"start": "At", "before": "Before", "after": "After"}, 4)
    with right:
        _title(2, splitting)
        _table(result.rows(), {"text": "Chunk", "tokens": "Tokens", "ids": "Ids"}, 8)
    with st.container(border=True):
        _title(3, tokens)
        own = result.tokenizer.aligned(result.text, result.ids, False, parse_special)
        view.show(own, key="explained_tokens", height=240)
    with st.container(border=True):
        _title(4, adding)
        for side, added in (("Before", result.prefix), ("After", result.suffix)):
            if added:
                st.text(f"{side}: {', '.join(f'{visible(t.piece)} ({t.id})' for t in added)}")


def _title(number: int, stage: Stage) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{number}. {stage.name}**", width="content")
        st.text(stage.summary[0].upper() + stage.summary[1:])


def _table(rows: Sequence[Row], headings: dict[str, str], most: int) -> None:
    frame = dataframe(list(headings), rows)
    for column in {"text", "before", "after"} & set(headings):
        frame[column] = frame[column].map(spaced)
    height = (min(len(rows), most) + 1) * _ROW_PIXELS + 2
    tables.draw(frame.rename(columns=headings), ", ".join(headings.values()), height=height)
