"""Pictures. DOT and TikZ need nothing more; SVG and the plots need the `plot` extra."""

from exactmdp.presentation.pictures.graphs import to_dot, to_svg, to_tikz
from exactmdp.presentation.pictures.plots import regions, regret, tornado, values
from exactmdp.presentation.pictures.report import report

__all__ = ["regions", "regret", "report", "to_dot", "to_svg", "to_tikz", "tornado", "values"]
