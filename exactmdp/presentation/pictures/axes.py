"""What all plots share."""

from __future__ import annotations

from typing import Any

from exactmdp.errors import require_package
from exactmdp.lazy import matplotlib_axes

DASHES = ("-", "--", "-.", ":")
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "frameon": False}
"""For a legend that covers nothing."""


def axes_for(ax: matplotlib_axes.Axes | None) -> matplotlib_axes.Axes:
    require_package("matplotlib", "plot")
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def label(name: object) -> str:
    """Dollar signs would start mathematics, and a legend hides what starts with an underscore."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
