"""Charts of a corpus: tokenizers by group, and document lengths."""

import math
from collections.abc import Sequence

import altair as alt
import pandas as pd

from tokcore.charts.common import (
    JOINER,
    LABEL_COLOUR,
    LOST_TIP,
    TOKENIZER_TIP,
    TOKENS_TIP,
    tip,
    with_legend,
)
from tokcore.table import RATIO, Column
from tokcore.text import percent, visible

MOST_GROUPS = 300  # in a heatmap; the largest are shown
_PANEL_ROWS = 35  # so that the tokenizers' names are never far above a cell
_SHADES = ["#eef5fc", "#9cc5e8", "#2f7fc1", "#0a3466"]
_WINNER = "#e69f00"
_LOSSY = "#f6d7bd"


def heatmap(groups: pd.DataFrame, metric: Column, names: Sequence[str]) -> alt.ConcatChart:
    """Return the panels of `heatmaps` as one chart, for a notebook or a file."""
    panels = [panel.properties(width=alt.Step(72)) for panel in heatmaps(groups, metric, names)]
    return alt.concat(*panels, columns=3)


def heatmaps(
    groups: pd.DataFrame, metric: Column, names: Sequence[str], side_by_side: int = 1
) -> list[alt.LayerChart]:
    """Return panels with groups down and tokenizers across, lowest first, on one colour scale.

    `groups` has `group`, `tokenizer`, `characters`, `tokens`, `lost_share`, `rank` and the metric.
    Where a tokenizer loses text its figure would flatter it, so the cell gives the loss.
    The cell of a group's best tokenizer is outlined, and its figure is bold.
    """
    data = groups.dropna(subset=metric.name)
    sizes = data.groupby("group", sort=False)["characters"].first()
    data = data[data["group"].isin(sizes.nlargest(MOST_GROUPS).index)]
    data = data[["tokenizer", "group", "tokens", "lost_share"]].assign(
        value=data[metric.name].astype(float),
        lossy=data["rank"].isna(),
        best=data["rank"].isin([1]) & (len(names) > 1),
    )
    if data.empty:
        return []
    data["label"] = [
        f"{percent(lost)} lost" if lossy else _short(metric, value)
        for value, lost, lossy in zip(data["value"], data["lost_share"], data["lossy"], strict=True)
    ]
    data["name"] = [JOINER.join(map(visible, group.split(JOINER))) for group in data.pop("group")]
    sound = data["value"].mask(data["lossy"])
    order = sound.groupby(data["name"]).mean().sort_values(kind="stable").index.tolist()
    low, high = (float(sound.min()), float(sound.max())) if sound.notna().any() else (1.0, 2.0)
    scale = alt.Scale(
        type="log" if low > 0 else "linear",
        domain=[low, high if high > low else low + 1],
        range=_SHADES,
        nice=False,
    )
    panels = math.ceil(len(order) / _PANEL_ROWS / side_by_side) * side_by_side
    rows = len(order) if len(order) <= _PANEL_ROWS // 2 else math.ceil(len(order) / panels)
    parts = [order[start : start + rows] for start in range(0, len(order), rows)]
    return [_panel(data[data["name"].isin(part)], part, names, metric, scale) for part in parts]


def _short(metric: Column, value: float) -> str:
    """Return a figure in few enough digits for a narrow cell."""
    if metric.notation is RATIO and value >= 10:
        return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
    return metric.written(value)


def _panel(
    data: pd.DataFrame, order: list[str], names: Sequence[str], metric: Column, scale: alt.Scale
) -> alt.LayerChart:
    slanted = max(map(len, names)) > 12 or len(names) * max(map(len, names)) > 36
    title = f"{metric.title} (outlined: fewest tokens)" if len(names) > 1 else metric.title
    base = alt.Chart(data).encode(
        alt.X("tokenizer:N", title=title)
        .scale(domain=list(names), paddingInner=0.03)
        .axis(orient="top", labelAngle=-25 if slanted else 0, labelLimit=170, labelOverlap=False),
        alt.Y("name:N", title=None)
        .scale(domain=order, paddingInner=0.08)
        .axis(labelLimit=130, labelOverlap=False, labelFlush=False, minExtent=80),
        tooltip=[
            alt.Tooltip("name:N", title="Group"),
            TOKENIZER_TIP,
            tip(metric, "value"),
            TOKENS_TIP,
            LOST_TIP,
        ],
    )
    shade = alt.Color("value:Q", scale=scale, legend=None)
    cells = base.mark_rect(cornerRadius=2).encode(
        color=alt.when(alt.datum.lossy).then(alt.value(_LOSSY)).otherwise(shade)
    )
    ink = "!datum.lossy && luminance(scale('color', datum.value)) < 0.25 ? 'white' : '#1b2230'"
    weight = alt.ExprRef("datum.best ? 'bold' : 'normal'")
    labels = base.mark_text(fontSize=11, fontWeight=weight, color=alt.ExprRef(ink))
    outlines = base.mark_rect(cornerRadius=2, fillOpacity=0, stroke=_WINNER, strokeWidth=2)
    layers = cells + outlines.transform_filter(alt.datum.best) + labels.encode(text="label:N")
    panel: alt.LayerChart = layers.properties(height=alt.Step(24))
    return panel


def lengths(bins: pd.DataFrame, names: Sequence[str], window: int | None) -> alt.LayerChart:
    """Return overlaid histograms, from `tokenizer`, `start`, `end` and `documents`."""
    bins = bins.assign(
        span=[f"{a:,} to {b - 1:,}" for a, b in zip(bins["start"], bins["end"], strict=True)]
    )
    # Each outline starts and ends on the axis.
    edges = bins.groupby("tokenizer").agg(first=("start", "min"), last=("end", "max")).reset_index()
    feet = [edges.assign(start=edges[side], documents=0) for side in ("first", "last")]
    outline = pd.concat([feet[0], bins, feet[1]], ignore_index=True)
    outline = outline[["tokenizer", "start", "documents"]].reset_index(names="step")
    low, high = int(bins["start"].min()), max(int(bins["end"].max()), window or 0)
    ticks = [2**n for n in range(high.bit_length() + 1) if low <= 2**n <= high]
    x = (
        alt.X("start:Q", title="Document length (tokens, logarithmic)")
        .scale(type="symlog", domain=[low, high * 1.05], nice=False)
        .axis(values=ticks or [low, high], format=",d", labelOverlap=True, labelSeparation=10)
    )
    # Up to one document, Vega puts a tick at a half whatever the least step.
    y = alt.Y("documents:Q", title="Documents", stack=None).axis(
        tickMinStep=1, labelExpr="datum.value % 1 ? '' : format(datum.value, ',d')"
    )
    colour = with_legend(names)
    tooltip = [
        TOKENIZER_TIP,
        alt.Tooltip("span:N", title="Tokens"),
        alt.Tooltip("documents:Q", title="Documents", format=","),
    ]
    layers = [
        alt.Chart(bins)
        .mark_rect(opacity=0.12)
        .encode(x, y, colour, x2="end:Q", y2=alt.datum(0), tooltip=tooltip),
        alt.Chart(outline).mark_line(interpolate="step-after").encode(x, y, colour, order="step:Q"),
    ]
    if window:
        mark = alt.Chart(pd.DataFrame({"start": [window]})).encode(x)
        layers += [
            mark.mark_rule(strokeDash=[4, 4], color=LABEL_COLOUR),
            mark.mark_text(text="Context window", align="right", dx=-6, y=8, color=LABEL_COLOUR),
        ]
    return alt.LayerChart(layer=layers, height=400, width=640)
