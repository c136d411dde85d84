"""What chat formats cost."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokcore.charts.colours import PALETTE
from tokcore.charts.common import (
    LABEL_COLOUR,
    ROW_HEIGHT,
    TOKENIZER_TIP,
    ranked_bars,
    tokenizer_colour,
    with_legend,
)

_BINS = 40


def overhead(frame: pd.DataFrame, names: Sequence[str] = ()) -> alt.LayerChart:
    """Return bars, from `tokenizer`, `tokens`, `content`, `overhead`, its share and `dropped`.

    A format that drops input must not look good: it comes last, and says so.
    """
    data = frame.dropna(subset="tokens").drop(columns="problem")
    data = data.astype({"tokens": int, "content": int, "overhead": int, "dropped": bool})
    data["label"] = [
        f"{overhead:,} of {tokens:,}" + ("  (drops input)" if dropped else "")
        for overhead, tokens, dropped in data[["overhead", "tokens", "dropped"]].to_numpy()
    ]
    bars, labels = ranked_bars(
        data.sort_values(["dropped", "overhead"]),
        "tokens",
        "Tokens: overhead (solid) and content (faint)",
        room=1.6 if data["dropped"].any() else 1.3,
        tooltip=[
            alt.Tooltip("overhead:Q", title="Overhead tokens", format=","),
            alt.Tooltip("content:Q", title="Content tokens", format=","),
            alt.Tooltip("overhead_share:Q", title="Overhead share", format=".1%"),
        ],
    )
    bars = bars.encode(tokenizer_colour([*names, *frame["tokenizer"]]).legend(None))
    spent = bars.mark_bar().transform_calculate(tokens="datum.overhead")
    layers = bars.encode(opacity=alt.value(0.3)) + spent + labels
    chart: alt.LayerChart = layers.properties(height=alt.Step(ROW_HEIGHT))
    return chart


def cut_lengths(tokens: NDArray[np.integer], length: int | None) -> alt.LayerChart:
    """Return a histogram of examples' tokens, with a line at the `length` past which they are cut.

    A length far beyond the longest example is left out, since it would squash the rest.
    """
    longest = int(tokens.max())
    length = length if length and length <= 2 * longest else None
    width = max(longest, length or 0) // _BINS + 1
    # A bin holds the lengths above one edge and up to the next, and `length` is an edge.
    first = (length or 0) % width - width
    bins, examples = np.unique((tokens.astype(np.int64) - first - 1) // width, return_counts=True)
    most = first + (bins + 1) * width
    data = pd.DataFrame({"least": (most - width).clip(0), "most": most, "examples": examples})
    data["fate"] = np.where(most > (length or most), "Cut", "Whole")
    colours = alt.Scale(domain=["Whole", "Cut"], range=[PALETTE[0], PALETTE[5]])
    bars = (
        alt.Chart(data)
        .mark_bar(binSpacing=1)
        .encode(
            alt.X("least:Q", title="Tokens in an example", bin="binned").axis(
                tickCount=8, format=",d"
            ),
            alt.X2("most:Q"),
            alt.Y("examples:Q", title="Examples").axis(tickMinStep=1),
            alt.Color("fate:N", scale=colours, legend=None),
            tooltip=[
                alt.Tooltip("least:Q", title="Above", format=","),
                alt.Tooltip("most:Q", title="Up to", format=","),
                alt.Tooltip("examples:Q", title="Examples", format=","),
            ],
        )
    )
    if length is None:
        return alt.LayerChart(layer=[bars], height=280)
    cut = alt.Chart(pd.DataFrame({"least": [length]})).encode(x="least:Q")
    label = cut.mark_text(text=f"Cut at {length:,}", align="right", dx=-6, y=8, color=LABEL_COLOUR)
    line = cut.mark_rule(strokeDash=[4, 3], color=LABEL_COLOUR)
    return alt.LayerChart(layer=[bars, line, label], height=280)


def lengths(frame: pd.DataFrame, names: Sequence[str] = ()) -> alt.Chart:
    """Return a histogram of conversations, from a row for each with `tokenizer` and `tokens`."""
    least, most = int(frame["tokens"].min()), int(frame["tokens"].max())
    width = (most - least) // _BINS + 1
    edges = np.arange(least, most + width + 1, width)
    data = pd.concat(
        pd.DataFrame(
            {
                "tokenizer": name,
                "least": edges[:-1],
                "most": edges[1:] - 1,
                "conversations": np.histogram(group["tokens"], edges)[0],
            }
        )
        for name, group in frame.groupby("tokenizer")
    )
    shown = frame["tokenizer"].unique().tolist()
    chart: alt.Chart = (
        alt.Chart(data, height=320)
        .mark_line(interpolate="step", point=True)
        .encode(
            alt.X("least:Q", title="Tokens in a conversation").axis(tickMinStep=1),
            alt.Y("conversations:Q", title="Conversations").axis(tickMinStep=1),
            with_legend([*names, *shown], shown),
            tooltip=[
                TOKENIZER_TIP,
                alt.Tooltip("least:Q", title="From", format=","),
                alt.Tooltip("most:Q", title="To", format=","),
                alt.Tooltip("conversations:Q", title="Conversations", format=","),
            ],
        )
    )
    return chart
