"""What all plots share."""

from __future__ import annotations  # so that a signature can be read without matplotlib

from typing import Any

lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from exactmdp.errors import require_package

DASHES = ("-", "--", "-.", ":")
BELOW: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "frameon": False}
"""For a legend that covers nothing."""


def axes_for(ax: Axes | None) -> Axes:
    require_package("matplotlib", "plot")

    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def label(name: object) -> str:
    """Dollar signs would start mathematics, and a legend hides what starts with an underscore."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
