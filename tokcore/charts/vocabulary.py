"""Charts of what vocabularies are made of and what they share."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from tokcore.charts.common import ROW_HEIGHT, TOKENIZER_TIP, TOKENS_TIP, with_legend

LONGEST = 20  # longer tokens are too few to see one length at a time
_SCRIPTS_SHOWN = 10
_BAR_HEIGHT = 8


def _pooled(frame: pd.DataFrame, values: "pd.Series[str] | pd.Series[int]") -> pd.DataFrame:
    """Return the frame with its rows summed under these new values."""
    return frame.assign(value=values).groupby(["tokenizer", "value"], as_index=False).sum()


def _tooltip(title: str) -> list[alt.Tooltip]:
    return [
        TOKENIZER_TIP,
        alt.Tooltip("value:N", title=title),
        TOKENS_TIP,
        alt.Tooltip("share:Q", title="Share of vocabulary", format=".2%"),
    ]


def scripts(frame: pd.DataFrame, names: Sequence[str]) -> alt.Chart:
    """Return bars of the largest scripts, from `tokenizer`, `value`, `tokens` and `share`."""
    largest = frame.groupby("value")["share"].max().nlargest(_SCRIPTS_SHOWN).index.tolist()
    data = _pooled(frame, frame["value"].where(frame["value"].isin(largest), "All others"))
    chart: alt.Chart = (
        alt.Chart(data)
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            alt.X("share:Q", title="Share of vocabulary").axis(format="%", tickCount=6),
            alt.Y("value:N", title=None, sort=[*largest, "All others"]).axis(labelLimit=160),
            alt.YOffset("tokenizer:N", sort=list(names)),
            with_legend(names),
            tooltip=_tooltip("Script"),
        )
        .properties(height=alt.Step(max(_BAR_HEIGHT, 24 // len(names))))
    )
    return chart


def lengths(frame: pd.DataFrame, names: Sequence[str]) -> alt.Chart:
    """Return a line for each tokenizer, from the same columns with a length as the `value`."""
    data = _pooled(frame, frame["value"].clip(upper=LONGEST))
    label = f"datum.value == {LONGEST} ? '{LONGEST}+' : datum.label"
    chart: alt.Chart = (
        alt.Chart(data)
        .mark_line(point=True)
        .encode(
            alt.X("value:Q", title="Token length in characters").axis(labelExpr=label, format="d"),
            alt.Y("share:Q", title="Share of vocabulary").axis(format="%", tickCount=6),
            with_legend(names),
            tooltip=_tooltip("Characters"),
        )
        .properties(height=420)
    )
    return chart


def overlap(frame: pd.DataFrame, names: Sequence[str]) -> alt.LayerChart:
    """Return a grid in which a cell is the share of `a`'s tokens that `b` has too."""
    base = alt.Chart(frame).encode(
        alt.X("b:N", title=None, sort=list(names)).axis(
            orient="top", labelFlush=False, labelOverlap=False, labelAngle=-30, labelLimit=200
        ),
        alt.Y("a:N", title=None, sort=list(names)).axis(
            labelLimit=260, labelFlush=False, labelOverlap=False
        ),
        tooltip=[
            alt.Tooltip("a:N", title="Tokens of"),
            alt.Tooltip("b:N", title="Looked up in"),
            alt.Tooltip("shared:Q", title="Shared, by bytes", format=","),
            alt.Tooltip("shared_spellings:Q", title="Shared, by raw spelling", format=","),
            alt.Tooltip("only_a:Q", title="Not shared", format=","),
        ],
    )
    shades = alt.Scale(domain=[0, 1], range=["#eef4fc", "#4f97e0"], interpolate="rgb")
    cells = base.mark_rect(
        cornerRadius=3, width=alt.RelativeBandSize(0.98), height=ROW_HEIGHT + 11
    ).encode(alt.Color("share:Q", scale=shades, legend=None))
    labels = base.mark_text(color="#11151c").encode(alt.Text("share:Q", format=".0%"))
    chart: alt.LayerChart = (cells + labels).properties(height=alt.Step(ROW_HEIGHT * 1.5))
    return chart
