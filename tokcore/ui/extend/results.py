"""What a changed vocabulary does: the verdict, the download, and then the details."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tokcore.charts import files
from tokcore.operations.extend.learning import COLUMNS, Learning
from tokcore.operations.extend.result import ChangedVocabulary, Extension
from tokcore.text import percent, visible
from tokcore.ui import housekeeping, tables, widgets
from tokcore.ui.tables import spaced, split

_ACROSS = 3
_COLUMNS = {
    "token": ("Token", "␣ is a space."),
    "saved": ("Tokens saved", "Around its uses. The column adds up to the total."),
    "longer": ("Longer", "Documents that got longer, mostly through this token."),
    "broken": ("Broken", "Documents whose round trip it breaks."),
    "uses": ("Uses", "How often the extended tokenizer uses it in the measured text."),
    "id": ("Id", None),
}


def merges(result: Learning, archive: Callable[[], bytes]) -> None:
    """Draw learned merges or a new vocabulary. The result no longer has its tokenizer."""
    floor = "The pre-tokenizer's chunks. No merge crosses their ends, so no size goes below it."
    _metrics(
        result,
        ("Floor", result.floor, floor),
        ("Vocabulary", result.vocab_size, "Its size, with the new tokens."),
    )
    verdict = f"{result.summary} {result.side_effects}".strip()
    widgets.message("Verdict", verdict, "green" if result.saved > 0 else "orange")
    with st.container(horizontal=True):
        _downloads(result, archive)
        widgets.download(partial(_chart_file, result), "sizes", "html", "extend_chart", "chart")
    st.subheader("What each size buys", anchor=False)
    names = list(result.tallies)
    chosen = []
    if len(names) > 1:
        chosen = st.multiselect(
            "Groups", names, placeholder="The largest", max_selections=24, select_all=False
        )
    panels = result.panels(chosen)
    for start in range(0, len(panels), _ACROSS):
        columns = st.columns(min(len(panels), _ACROSS))  # which stack on a narrow screen
        for column, panel in zip(columns, panels[start:], strict=False):
            sized = panel.properties(autosize={"type": "fit-x", "contains": "padding"})
            column.altair_chart(sized, width="stretch", alt="Tokens against vocabulary added")
    _notes(result)
    figures = {"By group": result.groups}
    if result.other_languages:
        figures["Other languages, on the sample"] = result.other_languages
    *tabs, tokens = st.tabs([*figures, "New tokens"])
    for tab, (title, rows) in zip(tabs, figures.items(), strict=True):
        with tab:
            tables.figures(rows, [COLUMNS[name] for name in rows[0]], title)
    with tokens:
        frame = result.to_dataframe()
        titles = {"id": "Id", "token": "Token", "old_ids": "Old ids"}
        tables.fitted(frame.assign(token=frame["token"].map(spaced)), "New tokens", titles)


def _chart_file(result: Learning) -> bytes:
    with housekeeping.altair_lock():
        return files.as_file(result.chart(), "html")


def words(result: Extension, edit: Callable[[Extension], None] | None) -> None:
    """Draw added words. `edit` takes them to the box of own tokens."""
    broken = "Documents that now decode neither to their text nor to what they did before."
    _metrics(
        result,
        ("Documents made longer", result.longer, None),
        ("Round trips broken", result.broken, broken),
    )
    if result.broken:
        widgets.message("Breaks text", result.summary, "red")
    elif result.unsafe:
        widgets.message("Would break other text", result.summary, "red")
    elif result.longer:
        widgets.message("Some longer", result.summary, "orange")
    else:
        widgets.message("Nothing breaks", result.summary, "green")
    with st.container(horizontal=True):
        _downloads(result, result.to_zip)
        if edit:
            st.button("Edit this list", icon=":material/edit:", on_click=edit, args=(result,))
    _notes(result)
    _examples(result)
    st.subheader("Added tokens", anchor=False)
    frame = result.to_dataframe()[list(_COLUMNS)]
    columns = {
        name: st.column_config.Column(title, help=meaning)
        for name, (title, meaning) in _COLUMNS.items()
    }
    tables.fitted(frame.assign(token=frame["token"].map(spaced)), "Added tokens", columns)


def _metrics(result: ChangedVocabulary, *others: tuple[str, int, str | None]) -> None:
    share = f" ({percent(result.saved_share or 0)})" if result.saved > 0 else ""
    unseen = "Counted on text that nothing was learned from, with the original and with the copy."
    if result.embedding_parameters is not None:
        more = "In the input embedding. An output layer that is not tied to it gains as many."
        others = (*others, ("Parameters added", result.embedding_parameters, more))
    with st.container(horizontal=True, gap="medium"):
        st.metric("Tokens saved", f"{result.saved:,}{share}", help=unseen, width="content")
        for label, number, meaning in others:
            st.metric(label, f"{number:,}", help=meaning, width="content")


def _downloads(result: ChangedVocabulary, archive: Callable[[], bytes]) -> None:
    widgets.download(archive, "tokenizer", "zip", "extend_zip", "tokenizer")
    widgets.download(result.to_csv, "added-tokens", "csv", "extend_csv")


def _notes(result: ChangedVocabulary) -> None:
    with st.container(gap="xsmall"):
        for note in result.notes:
            widgets.note(note)


def _examples(result: Extension) -> None:
    rows = [
        {
            "Problem": example.kind,
            "Text": spaced(example.text),
            "Before": split(example.before),
            "After": split(example.after),
            "Decodes to": spaced(example.decoded),
            "Found in": visible(example.found_in),
        }
        for example in result.examples
    ]
    tables.titled("What went wrong", rows)
