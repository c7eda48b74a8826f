"""Names for the kinds of numpy array."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]
"""Objects, usually scalars; it may have a second axis."""
Indices: TypeAlias = NDArray[Any]
"""Machine integers."""
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
