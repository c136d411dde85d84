"""A chart as a file."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from io import BytesIO, StringIO
from typing import TYPE_CHECKING, Literal, cast

from tokcore.errors import TokcoreError, library_errors
from tokcore.saving import OutputFile, StrPath

if TYPE_CHECKING:
    import altair as alt

PICTURES = ("png", "svg", "pdf")
FORMATS = (*PICTURES, "html", "json")


class ChartFile(OutputFile):
    """A file to save a chart in, in the format that its extension names."""

    def __init__(self, path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
        super().__init__(path, inputs)
        self.extension = self.path.suffix[1:].lower()
        if self.extension not in FORMATS:
            raise TokcoreError(
                f"From the name {self.path}, tokcore cannot tell the format of the chart. "
                "End it in .html, .json, .svg, .png or .pdf."
            )
        if self.extension in PICTURES and not can_draw():
            raise TokcoreError(
                "Saving a picture needs a renderer. Run `pip install vl-convert-python`, "
                "or use .html."
            )

    def save(self, chart: alt.TopLevelMixin) -> None:
        with library_errors(f"{self.path} cannot be drawn", "Save the chart as .html instead."):
            content = as_file(chart, self.extension)
        self.write(content)


def can_draw() -> bool:
    """Return whether pictures can be saved, which takes the extra `images`."""
    return find_spec("vl_convert") is not None


def as_file(chart: alt.TopLevelMixin, extension: str) -> bytes:
    """Return a chart as a file's bytes. A PNG has twice the screen's size, to stay sharp.

    With the renderer installed, an HTML file holds its scripts, and so opens offline.
    """
    file = BytesIO() if extension in ("png", "pdf") else StringIO()
    chosen = cast("Literal['png', 'svg', 'pdf', 'html', 'json']", extension)
    scale, inline = 2 if extension == "png" else 1, extension == "html" and can_draw()
    chart.save(file, chosen, scale_factor=scale, inline=inline)
    content = file.getvalue()
    return content.encode() if isinstance(content, str) else content
