"""The Compare page's check of whether two tokenizers are the same."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from tokcore.backends.base import Tokenizer
from tokcore.operations.diff import Diff, diff
from tokcore.operations.diff.structure import Difference
from tokcore.table import Row
from tokcore.text import visible
from tokcore.ui import jobs, picker, state, tables, widgets
from tokcore.ui.corpus.source import fold_preview, pick_corpus
from tokcore.ui.tables import spaced, split
from tokcore.ui.view import editor

_CORPUS = "diff_corpus"  # the picker's key


def show(tokenizers: Sequence[Tokenizer]) -> None:
    """Draw the check. It starts from the first two tokenizers, and the visitor can name others."""
    offered = [tokenizer.name for tokenizer in tokenizers[:2]]
    if st.session_state.get("diff_offered") != offered:
        st.session_state.diff_offered = offered
        st.session_state.diff_names = [offered[0], offered[-1]]
    names: list[str] = st.session_state.diff_names
    with widgets.contained():
        st.caption(
            "For a base model and its fine-tune, a GGUF file and its original, or a repo and "
            "`auto:` before its name. The text above, built-in probes and the sample corpus "
            "are always checked."
        )
        with st.container(horizontal=True):
            for place, side in enumerate("AB"):
                choose = partial(names.__setitem__, place)
                picker.select(f"Tokenizer {side}", names[place], choose, f"diff_{side}")
        loaded = picker.load(list(dict.fromkeys(names)), "diff")
        corpus = pick_corpus(_CORPUS)
        if len(loaded) < len(set(names)):
            return
        a, b = loaded[0], loaded[-1]
        text = "" if editor.refusal() else state.text()
        request = (a.info.fingerprint, b.info.fingerprint, corpus, text)
        pressed = st.button(
            "Check these two",
            type="primary",
            disabled=corpus is None,
            on_click=fold_preview,
            args=(_CORPUS,),
        )
        found = jobs.follow(request, lambda report: diff(a, b, corpus, report, text), pressed)
        if found is not None:
            st.session_state.diff_result = request, found
        asked, result = st.session_state.get("diff_result", (None, None))
        if asked == request:
            _result(result)


def _result(result: Diff) -> None:
    widgets.message(result.headline, result.summary, "green" if result.same else "orange")
    for note in result.notes:
        widgets.note(note)
    for title, findings in result.conversion.sections() if result.conversion else ():
        st.subheader(title, anchor=False)
        with st.container(border=True):
            for finding in findings:
                st.text(visible(finding))
    examples: list[Row] = [
        {
            "Input": spaced(example.text),
            "Tokens of A": split(example.a_tokens),
            "Tokens of B": split(example.b_tokens),
            "Ids of A": " ".join(map(str, example.a)),
            "Ids of B": " ".join(map(str, example.b)),
            "Difference": example.kind,
            "Found in": visible(example.found_in),
        }
        for example in result.examples
    ]
    tables.titled("Short inputs on which they differ", examples)
    if result.differences:
        _differences(result.differences)
    files = result.structure
    if files.template_diff:
        with st.expander("The chat templates, line by line"):
            st.code(files.template_diff, "diff", wrap_lines=True)
    lists = {"Only in A": files.only_a, "Only in B": files.only_b, "Other id in B": files.moved}
    for number, (title, matches) in enumerate(lists.items()):
        if matches:
            label = f"{title}: {len(matches):,}"
            with (box := st.expander(label, key=f"diff_list_{number}", on_change="rerun")):
                if box.open:
                    tables.matches(matches, f"diff_tokens_{number}", title)
    tables.titled(
        "What was checked",
        [
            {
                "Inputs from": part.what,
                "Inputs": part.inputs,
                "Split differently": part.split_differently,
                "Same pieces, other ids": part.other_ids,
            }
            for part in result.checked
        ],
    )
    widgets.download(result.to_csv, "differences", "csv", "diff_csv")


def _differences(differences: list[Difference]) -> None:
    """Draw the differences in columns, since a table's cells would cut off a long pipeline."""
    st.subheader("Differences in their files", anchor=False)
    with st.container(border=True):
        for area, what, a, b, _ in differences:
            cells = f"{area.capitalize()}: {what}", f"A: {a}", f"B: {b}"
            for column, cell in zip(st.columns([3, 4, 4], gap="xxsmall"), cells, strict=True):
                column.text(visible(cell))
