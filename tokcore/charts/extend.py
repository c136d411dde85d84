"""What each size of vocabulary buys."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from tokcore.charts.colours import PALETTE
from tokcore.charts.common import LABEL_COLOUR, inert

_FLOOR = "floor of merges"
_HEADROOM = 1.15  # over the highest end: a new vocabulary starts from bytes, far out of sight


def curves(frame: pd.DataFrame, methods: Sequence[str]) -> alt.ConcatChart:
    """Return the panels as one chart, three across."""
    together = alt.concat(*panels(frame, methods), columns=3)
    chart: alt.ConcatChart = together.resolve_scale(color="independent")
    return chart


def panels(frame: pd.DataFrame, methods: Sequence[str]) -> list[alt.LayerChart]:
    """Return a chart for each `group`, from `method`, `added`, `tokens`, `before` and `floor`.

    Tokens are drawn as a share of those `before`, so that the panels have one scale. The first
    has the legend.
    """
    data = inert(frame).assign(share=frame["tokens"] / frame["before"])
    data["floor_share"] = data["floor"] / data["before"]
    top = max(data.groupby(["group", "method"])["share"].min().max(), 1) * _HEADROOM
    groups = data.groupby("group", sort=False)
    width, height = (640, 320) if len(groups) == 1 else (330, 190)
    return [
        _panel(own, methods, top, has_legend=place == 0).properties(
            title=alt.Title(
                str(group), fontSize=13, color=LABEL_COLOUR, anchor="middle", limit=width
            ),
            width=width,
            height=height,
        )
        for place, (group, own) in enumerate(groups)
    ]


def _panel(
    data: pd.DataFrame, methods: Sequence[str], top: float, has_legend: bool
) -> alt.LayerChart:
    names, drawn = [*methods, _FLOOR], {*data["method"], _FLOOR}
    scale = alt.Scale(domain=names, range=[*PALETTE[: len(methods)], LABEL_COLOUR])
    legend = alt.Legend(
        orient="bottom", title=None, columns=2, values=[name for name in names if name in drawn]
    )
    colour = alt.Color("method:N", scale=scale, legend=legend if has_legend else None)
    y = alt.Y("share:Q", title="Tokens, against the original").scale(domain=[0, top], nice=False)
    lines = (
        alt.Chart()
        .mark_line(point=alt.OverlayMarkDef(size=22, clip=True), clip=True)
        .encode(
            alt.X("added:Q", title="Vocabulary added").axis(
                tickCount=4, tickMinStep=1, format=",d"
            ),
            y.axis(format="%", tickCount=5),
            colour,
            # Two methods can coincide, and the first must show from under the other.
            strokeWidth=alt.when(method=methods[0]).then(alt.value(4)).otherwise(alt.value(2)),
            tooltip=[
                alt.Tooltip("method:N", title="Method"),
                alt.Tooltip("added:Q", title="Vocabulary added", format=","),
                alt.Tooltip("tokens:Q", title="Tokens", format=","),
                alt.Tooltip("share:Q", title="Against the original", format=".1%"),
            ],
        )
    )
    floor = (
        alt.Chart()
        .transform_aggregate(share="min(floor_share)", floor="min(floor)")
        .transform_calculate(method=repr(_FLOOR))
        .mark_rule(strokeDash=[5, 4], strokeWidth=1.5)
        .encode(y, colour, tooltip=[alt.Tooltip("floor:Q", title="Floor", format=",")])
    )
    chart: alt.LayerChart = alt.layer(floor, lines, data=data)  # type: ignore[assignment]
    return chart
