"""What makes the charts look like one set."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from tokcore.charts.colours import colours
from tokcore.counting.metrics import METRICS
from tokcore.table import Column
from tokcore.text import percent
from tokcore.tokens import MAX_LOST_SHARE

LABEL_COLOUR = "#767f8f"  # legible on both themes
ROW_HEIGHT = 30
TOKENIZER_TIP = alt.Tooltip("tokenizer:N", title="Tokenizer")
JOINER = "\u2060"  # which has no width


def tip(column: Column, field: str | None = None) -> alt.Tooltip:
    """Return the tooltip of a column of figures. `field` is its name in the frame, if another."""
    return alt.Tooltip(f"{field or column.name}:Q", title=column.title, format=column.notation.d3)


TOKENS_TIP, LOST_TIP = tip(METRICS["tokens"]), tip(METRICS["lost_share"])


def inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame for a chart that may be saved as HTML, where Altair escapes nothing."""
    return frame.replace("<", f"<{JOINER}", regex=True)  # so that `</script>` ends no script


def tokenizer_colour(names: Sequence[str]) -> alt.Color:
    """Return the encoding that gives each of these tokenizers its colour."""
    chosen = colours(names)
    scale = alt.Scale(domain=list(chosen), range=list(chosen.values()))
    return alt.Color("tokenizer:N", scale=scale, title="Tokenizer")


def with_legend(names: Sequence[str], shown: Sequence[str] = ()) -> alt.Color:
    """Return the tokenizers' colours with a legend, in two columns so that it fits a phone."""
    return tokenizer_colour(names).legend(
        orient="top",
        title=None,
        columns=2,
        labelLimit=260,
        symbolOpacity=1,
        values=list(shown or names),
    )


def ranked_bars(
    data: pd.DataFrame, length: str, title: str, room: float, tooltip: Sequence[alt.Tooltip]
) -> tuple[alt.Chart, alt.Chart]:
    """Return a bar for each `tokenizer`, in the frame's order, and the `label`s at their ends.

    The axis is `room` times the longest bar, to hold the labels.
    """
    widest = max(data[length], default=0) or 1
    base = alt.Chart(data).encode(
        alt.X(f"{length}:Q", title=title).scale(domain=[0, widest * room]).axis(tickCount=6),
        alt.Y("tokenizer:N", sort=data["tokenizer"].tolist(), title=None).axis(
            labelLimit=260, labelOverlap=False
        ),
        tooltip=[TOKENIZER_TIP, *tooltip],
    )
    labels = base.mark_text(align="left", dx=6, color=LABEL_COLOUR).encode(text="label:N")
    return base.mark_bar(cornerRadiusEnd=3), labels


def tokens_per_character(frame: pd.DataFrame, names: Sequence[str] = ()) -> alt.LayerChart:
    """Return ranked bars, from `tokenizer`, `tokens`, `tokens_per_character` and `lost_share`.

    A tokenizer that throws text away must not look good: its bar is faint, last, and says so.
    `names` fixes the colours, where the frame lacks some of the chosen tokenizers.
    """
    data = frame[["tokenizer", "tokens", "tokens_per_character", "lost_share"]].copy()
    data = data.dropna(subset="tokens_per_character")
    lost = data["lost_share"].astype(float).fillna(0)
    data["lossy"] = lost > MAX_LOST_SHARE
    rate = METRICS["tokens_per_character"]
    data["label"] = [
        rate.written(value) + (f"  (loses {percent(share)})" if share else "")
        for value, share in zip(data["tokens_per_character"], lost, strict=True)
    ]
    bars, labels = ranked_bars(
        data.sort_values(["lossy", "tokens_per_character"]),
        "tokens_per_character",
        f"{rate.title} (fewer is better)",
        room=1.6 if lost.any() else 1.15,
        tooltip=[tip(rate), TOKENS_TIP, LOST_TIP],
    )
    bars = bars.encode(
        tokenizer_colour([*names, *frame["tokenizer"]]).legend(None),
        opacity=alt.when(alt.datum.lossy).then(alt.value(0.3)).otherwise(alt.value(1)),
    )
    return alt.LayerChart(layer=[bars, labels], height=alt.Step(ROW_HEIGHT))
