"""A corpus's results: the verdict, then the tabs. Nothing here counts."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from tokcore.charts import corpus as charts
from tokcore.charts import files
from tokcore.charts.common import tokens_per_character
from tokcore.counting.metrics import DEFAULT_METRIC, METRICS, NUMERIC_METRICS
from tokcore.counting.results import Count, Failure
from tokcore.operations.corpus import verdict
from tokcore.operations.corpus.result import Stats, summarise
from tokcore.operations.corpus.run import CorpusRun
from tokcore.reading.sources import SAMPLE_REFERENCE, sample_groups
from tokcore.rows_file import ROWS_FORMATS
from tokcore.ui import housekeeping, state, widgets
from tokcore.ui.corpus import drill_down, prices
from tokcore.ui.corpus.columns import table


def _about(topic: str) -> list[str]:
    """Return the names of a topic's metrics, with the headline ones first."""
    names = [name for name, metric in METRICS.items() if metric.topic == topic]
    return sorted(names, key=lambda name: not METRICS[name].headline)


_RANKING = ("rank", DEFAULT_METRIC, "lost_share", "tokens", "unranked", *_about("ranking"))


def show(results: Sequence[Count | Failure], run: CorpusRun) -> None:
    stats = _with_choices(results, run)
    with st.container(border=True, gap="xsmall"):
        ranked = any(row["rank"] for row in stats.totals)
        widgets.message("Verdict", stats.verdict, "green" if ranked else "orange")
        show_reading(run)
        for note in stats.counting_notes:
            widgets.note(note)
    panels: dict[str, Callable[[Stats], None]] = {
        "Ranking": _ranking,
        "Lengths": _lengths,
        "Cost": _cost,
        "Drill down": drill_down.show,
        "Export": lambda stats: _export(stats, _metric(stats)),
    }
    # Streamlit forgets the open tab while another page shows, so a plain value has it too.
    st.session_state.setdefault("corpus_tab", st.session_state.get("corpus_last_tab", "Ranking"))
    tabs = st.tabs(list(panels), key="corpus_tab", on_change="rerun")
    st.session_state.corpus_last_tab = st.session_state.corpus_tab
    for tab, panel in zip(tabs, panels.values(), strict=True):
        if tab.open:
            with tab, widgets.contained():
                panel(stats)


def show_reading(run: CorpusRun) -> None:
    """Say what a run read, and what it left out."""
    if run.source != "sample":
        said = run.reading.summary()
        for note in run.reading.other_notes():
            said += " " + note
        widgets.message("Input", said, "gray")
    for omission in run.reading.omissions():
        widgets.message("Left out", omission, "orange")


def _with_choices(results: Sequence[Count | Failure], run: CorpusRun) -> Stats:
    """Return the result under the tabs' choices, which are read before their widgets are drawn."""
    chosen = st.session_state
    plain = summarise(results, run)
    reference = chosen.get(_reference_key(plain))
    return summarise(
        results,
        run,
        reference if reference in plain.group_names else None,
        window=chosen.get("corpus_window"),
        prices=prices.given(plain.names),
        volume=prices.volume(),
        only_groups=chosen.get(f"{_reference_key(plain)}_only", ()),
    )


def _reference_key(stats: Stats) -> str:
    """Return a widget key for these groups, since the next corpus may not be parallel."""
    return f"corpus_reference_{hash(tuple(stats.group_names))}"


def _metric(stats: Stats) -> str:
    chosen = str(st.session_state.get("corpus_metric"))
    return chosen if chosen in _metrics(stats) else DEFAULT_METRIC


def _metrics(stats: Stats) -> list[str]:
    """Return the metrics that tell the tokenizers apart in some group."""
    varying = (name for name, metric in NUMERIC_METRICS.items() if metric.topic != "size")
    return [name for name in varying if any(row[name] is not None for row in stats.groups)]


def _ranking(stats: Stats) -> None:
    st.altair_chart(
        tokens_per_character(stats.frame(stats.totals), state.tokenizers()),
        alt="Tokens per character by tokenizer",
    )
    table(stats.best_first, ["tokenizer", *_RANKING], "Totals for each tokenizer")
    st.caption(" · ".join(f"{stats.totals[0][size]:,} {size}" for size in _about("size")))
    if len(stats.group_names) > 1:
        _groups(stats)


def _groups(stats: Stats) -> None:
    st.subheader("By group", anchor=False)
    sample = stats.run.source == "sample"
    references = sample_groups() if sample else stats.group_names
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metric = st.session_state.corpus_metric = _metric(stats)
        st.selectbox(
            "Metric",
            _metrics(stats),
            format_func=lambda name: METRICS[name].title,
            key="corpus_metric",
            persist_state="session",
            help=METRICS[metric].meaning,
            width=230,
        )
        st.selectbox(
            "Translations of",
            references,
            index=references.index(SAMPLE_REFERENCE) if sample else None,
            placeholder="Not parallel text",
            key=_reference_key(stats),
            on_change=lambda: st.session_state.update(corpus_metric="premium"),
            persist_state="session",
            help="If all groups say the same thing, choose one to get each other's premium over "
            "it, and the Gini coefficient.",
            width=230,
        )
        st.multiselect(
            "Only these groups",
            stats.group_names,
            key=f"{_reference_key(stats)}_only",
            persist_state="session",
            placeholder="All",
            select_all=False,
            wrap=True,
        )
    rows = stats.groups
    if len(stats.shown_groups) > charts.MOST_GROUPS:
        shown = f"{charts.MOST_GROUPS} largest of {len(stats.shown_groups):,} groups"
        st.caption(f"The chart has the {shown}; the table below has all.")
    names = [str(row["tokenizer"]) for row in stats.best_first]
    across = 1 if len(names) > 6 else 3 if len(names) < 4 and len(rows) > 70 * len(names) else 2
    panels = charts.heatmaps(stats.frame(rows), METRICS[metric], names, across)
    for start in range(0, len(panels), across):
        for column, panel in zip(st.columns(across), panels[start:], strict=False):
            column.altair_chart(panel, alt=f"{METRICS[metric].title} by group and tokenizer")
    every = st.expander("Every metric, by group", key="corpus_table", on_change="rerun")
    if every.open:
        with every:
            rest = (*_about("size"), *_about("lengths"), *_about("cost"))
            table(rows, ["group", "tokenizer", *_RANKING, *rest], "Figures for each group")


def _lengths(stats: Stats) -> None:
    known = any(row["context_window"] for row in stats.totals)
    widgets.context_window("corpus_window", "Model's own" if known else "To see what fits")
    for row in stats.best_first:
        if row["context_window"]:
            widgets.sentence(verdict.fits(row))
    columns = ["tokenizer", *_about("lengths"), "lost_share"]
    table(stats.best_first, columns, "Document lengths in tokens")
    st.altair_chart(
        charts.lengths(stats.length_frame(), state.tokenizers(), stats.shared_window),
        width="stretch",
        alt="Histogram of document lengths",
    )


def _cost(stats: Stats) -> None:
    prices.edit([count.info for count in stats.counts])
    rows = sorted(stats.best_first, key=lambda row: (row["cost"] is None, row["cost"] or 0))
    table(rows, ["tokenizer", *_about("cost"), "tokens", "lost_share", "unranked"], "Cost")


def _export(stats: Stats, metric: str) -> None:
    """Draw the downloads, with `metric` by group, and the command that repeats the run."""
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
    st.subheader("A row for each document", anchor=False)
    with st.container(horizontal=True):
        for extension, title in zip(ROWS_FORMATS, ("CSV", "JSON Lines", "Parquet"), strict=True):
            drill_down.rows_button(stats, extension, f"rows as {title}")
    _export_charts(stats, metric)
    st.subheader("To repeat this run", anchor=False)
    st.code(stats.command, language="bash", wrap_lines=True)
    table(stats.revisions, ["tokenizer", "revision", "origin", "engine"], "Revisions")


def _export_charts(stats: Stats, metric: str) -> None:
    titles = {
        "totals": "Ranking",
        "groups": f"{METRICS[metric].title} by group",
        "lengths": "Lengths",
    }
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
    if not has_renderer:
        st.caption(
            "For PNG, SVG and an HTML file that opens offline, run "
            "`pip install vl-convert-python` on the server."
        )


def _chart_file(stats: Stats, kind: str, metric: str, extension: str) -> bytes:
    with housekeeping.altair_lock():
        return files.as_file(stats.chart(kind, metric), extension)
