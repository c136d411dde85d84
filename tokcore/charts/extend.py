"""What each size of vocabulary buys."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from tokcore.charts.colours import PALETTE
from tokcore.charts.common import LABEL_COLOUR, inert

_FLOOR = "floor of merges"
_HEADROOM = 1.15  # over the highest end: a new vocabulary starts from bytes, far out of sight


def curves(frame: pd.DataFrame, methods: Sequence[str], across: int = 3) -> alt.FacetChart:
    """Return a panel for each `group`, from `method`, `added`, `tokens`, `before` and `floor`.

    Tokens are drawn as a share of those `before`, so that the panels have one scale.
    """
    data = inert(frame).assign(share=frame["tokens"] / frame["before"])
    data["floor_share"] = data["floor"] / data["before"]
    groups, drawn = data["group"].unique().tolist(), {*data["method"], _FLOOR}
    top = max(data.groupby(["group", "method"])["share"].min().max(), 1) * _HEADROOM
    names = [*methods, _FLOOR]
    scale = alt.Scale(domain=names, range=[*PALETTE[: len(methods)], LABEL_COLOUR])
    colour = alt.Color("method:N", scale=scale).legend(
        orient="top",
        title=None,
        columns=2 * min(across, 2),
        values=[n for n in names if n in drawn],
    )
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
    width, height = (
        (640, 320) if len(groups) == 1 and across > 1 else (330 if across > 1 else 270, 190)
    )
    header = alt.Header(labelFontSize=13, labelColor=LABEL_COLOUR, labelLimit=width)
    panels = alt.layer(floor, lines, data=data, width=width, height=height)
    chart: alt.FacetChart = panels.facet(
        alt.Facet("group:N", sort=groups, title=None, header=header), columns=across
    ).resolve_axis(x="independent")
    return chart
