"""A chart as a file."""

from __future__ import annotations

from importlib.util import find_spec
from io import BytesIO, StringIO
from typing import TYPE_CHECKING, Literal, cast

if TYPE_CHECKING:
    import altair as alt

PICTURES = ("png", "svg", "pdf")
FORMATS = (*PICTURES, "html", "json")


def can_draw() -> bool:
    """Pictures need the extra `images`."""
    return find_spec("vl_convert") is not None


def as_file(chart: alt.TopLevelMixin, extension: str) -> bytes:
    """A PNG has twice the screen's size, to stay sharp in a report."""
    file = BytesIO() if extension in ("png", "pdf") else StringIO()
    chosen = cast("Literal['png', 'svg', 'pdf', 'html', 'json']", extension)
    chart.save(file, chosen, scale_factor=2 if extension == "png" else 1)
    content = file.getvalue()
    return content.encode() if isinstance(content, str) else content
