"""Pictures as the contents of files, with no screen needed."""

import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure

from exactmdp.errors import require_package


class Picture(NamedTuple):
    content: bytes
    frame: tuple[float, ...]
    """The axes' left, bottom, width and height, as shares of the whole."""


def picture(draw: Callable[[Any], Any], format: str) -> Picture:
    """`draw` is given fresh axes."""
    require_package("matplotlib", "plot")

    figure, output = Figure((6.4, 4.8), layout="constrained"), io.BytesIO()
    draw(ax := figure.subplots())
    # An SVG keeps its words as text, so that the viewer's fonts draw every script.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        if format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(output, format=format, dpi=130)
    return Picture(output.getvalue(), tuple(map(float, ax.get_position().bounds)))


def rendered(draw: Callable[[Any], Any], format: str) -> bytes:
    return picture(draw, format).content
