"""Property tests for other solvers.

The strategies draw small models and policies for Hypothesis. `assert_solves` runs a solver on them,
checks each answer exactly, and shrinks a failure to the smallest model that it can find.
"""

from exactmdp.errors import require_package

require_package("hypothesis", "test")

from exactmdp.testing.assertions import as_code, assert_solves  # noqa: E402
from exactmdp.testing.strategies import KINDS, chains, mdps, policies  # noqa: E402

__all__ = ["KINDS", "as_code", "assert_solves", "chains", "mdps", "policies"]
