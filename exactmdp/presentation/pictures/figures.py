"""Pictures as the contents of files, with no screen needed."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

from exactmdp.errors import require_package


def rendered(draw: Callable[[Any], Any], format: str) -> bytes:
    """`draw` is given fresh axes."""
    require_package("matplotlib", "plot")
    from matplotlib.figure import Figure

    figure, output = Figure((6.4, 4.4), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(output, format=format, dpi=130)
    return output.getvalue()
