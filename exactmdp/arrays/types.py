"""Names for the kinds of numpy array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Vector = NDArray[Any]
"""Objects, usually scalars; it may have a second axis."""
type Indices = NDArray[Any]
"""Machine integers."""
type Mask = NDArray[np.bool_]
type Floats = NDArray[np.float64]
