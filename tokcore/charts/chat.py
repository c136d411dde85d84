"""What chat formats cost."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from tokcore.charts.common import LABEL_COLOUR, ROW_HEIGHT, tokenizer_colour, tokenizer_rows

_BINS = 40


def overhead(frame: pd.DataFrame, names: Sequence[str] = ()) -> alt.LayerChart:
    """From `tokenizer`, `tokens`, `content`, `overhead`, `overhead_share` and `dropped`.

    A format that drops input must not look good: it comes last, and says so.
    """
    data = frame.dropna(subset="tokens").drop(columns="problem")
    data = data.astype({"tokens": int, "content": int, "overhead": int, "dropped": bool})
    data["label"] = [
        f"{overhead:,} of {tokens:,}" + "  (drops input)" * dropped
        for overhead, tokens, dropped in data[["overhead", "tokens", "dropped"]].to_numpy()
    ]
    order = data.sort_values(["dropped", "overhead"])["tokenizer"].tolist()
    room = 1.6 if data["dropped"].any() else 1.3  # for the labels
    scale = alt.Scale(domain=[0, (max(data["tokens"], default=0) or 1) * room])
    base = alt.Chart(data).encode(
        tokenizer_rows(order),
        tooltip=[
            alt.Tooltip("tokenizer:N", title="Tokenizer"),
            alt.Tooltip("overhead:Q", title="Overhead tokens", format=","),
            alt.Tooltip("content:Q", title="Content tokens", format=","),
            alt.Tooltip("overhead_share:Q", title="Overhead share", format=".1%"),
        ],
    )

    def length(column: str) -> alt.X:
        title = "Tokens: overhead (solid) and content (faint)"
        return alt.X(f"{column}:Q", title=title, scale=scale).axis(tickCount=6, tickMinStep=1)

    colour = tokenizer_colour([*names, *frame["tokenizer"]]).legend(None)
    whole = base.mark_bar(cornerRadiusEnd=3, opacity=0.3).encode(length("tokens"), colour)
    spent = base.mark_bar().encode(length("overhead"), colour)
    labels = base.mark_text(align="left", dx=6, color=LABEL_COLOUR)
    layers = whole + spent + labels.encode(length("tokens"), text="label:N")
    chart: alt.LayerChart = layers.properties(height=alt.Step(ROW_HEIGHT))
    return chart


def lengths(frame: pd.DataFrame, names: Sequence[str] = ()) -> alt.Chart:
    """How long conversations are, from a row for each with `tokenizer` and `tokens`."""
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
            tokenizer_colour([*names, *shown]).legend(orient="bottom", title=None, values=shown),
            tooltip=[
                alt.Tooltip("tokenizer:N", title="Tokenizer"),
                alt.Tooltip("least:Q", title="From", format=","),
                alt.Tooltip("most:Q", title="To", format=","),
                alt.Tooltip("conversations:Q", title="Conversations", format=","),
            ],
        )
    )
    return chart
