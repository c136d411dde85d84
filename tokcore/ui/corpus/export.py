"""The Export tab: a corpus's tables and charts as files, and how to repeat the run."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tokcore.charts import files
from tokcore.operations.corpus.export import TITLES
from tokcore.operations.corpus.summary import Stats
from tokcore.ui import housekeeping, widgets
from tokcore.ui.corpus import tables


def show(stats: Stats, metric: str) -> None:
    """`metric` is what the tables and the chart by group show."""
    exports: dict[str, Callable[[], str]] = {
        "csv": stats.to_csv,
        "json": stats.to_json,
        "md": partial(stats.to_markdown, metric),
        "tex": partial(stats.to_latex, metric),
    }
    st.subheader("Tables", anchor=False)
    with st.container(horizontal=True):
        for extension, make in exports.items():
            widgets.download(make, "tokcore-stats", extension, f"corpus_{extension}")
    st.caption("Each records the settings and the tokenizers' revisions.")
    _charts(stats, metric)
    st.subheader("To repeat this run", anchor=False)
    st.code(stats.command, language="bash", wrap_lines=True)
    tables.show(stats.revisions, ["tokenizer", "revision", "origin", "engine"], "Revisions")


def _charts(stats: Stats, metric: str) -> None:
    titles = {"totals": "Ranking", "groups": f"{TITLES[metric]} by group", "lengths": "Lengths"}
    if len(stats.group_names) < 2:
        del titles["groups"]
    has_renderer = files.can_draw()
    formats = ["png", "svg", "html"] if has_renderer else ["html"]
    st.subheader("Charts", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.selectbox(
            "Chart",
            titles,
            format_func=titles.__getitem__,
            key="corpus_chart",
            persist_state="session",
            label_visibility="collapsed",
            width=280,
        )
        for extension in formats:
            make = partial(_chart_file, stats, kind, metric, extension)
            widgets.download(make, "tokcore-chart", extension, f"corpus_{extension}")
    st.caption(
        "The HTML file needs the internet when it is opened, and its menu saves a PNG or SVG."
        + " To get those here, run `pip install vl-convert-python` on the server."
        * (not has_renderer)
    )


def _chart_file(stats: Stats, kind: str, metric: str, extension: str) -> bytes:
    with housekeeping.altair_lock():
        return files.as_file(stats.chart(kind, metric), extension)
