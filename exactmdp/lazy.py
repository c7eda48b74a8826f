"""Libraries that are slow to load, and so are imported only when first used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["gymnasium", "matplotlib_axes", "networkx", "pandas", "scipy_sparse", "sympy", "yaml"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # as when a tool asks whether this is a function
            raise AttributeError(attribute)
        found = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, found)
        return found


if TYPE_CHECKING:
    import gymnasium
    import networkx
    import pandas
    import sympy
    import yaml
    from matplotlib import axes as matplotlib_axes
    from scipy import sparse as scipy_sparse
else:
    gymnasium = _LazyModule("gymnasium")
    matplotlib_axes = _LazyModule("matplotlib.axes")
    networkx = _LazyModule("networkx")
    pandas = _LazyModule("pandas")
    scipy_sparse = _LazyModule("scipy.sparse")
    sympy = _LazyModule("sympy")
    yaml = _LazyModule("yaml")
