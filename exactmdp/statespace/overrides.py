"""What the user asks of a program, beyond what it says itself."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from exactmdp.algebra.text.inputs import Symbols

MAX_STATES = 2_000_000


@dataclass(frozen=True)
class Overrides:
    values: Mapping[str, Any] = field(default_factory=dict)
    """Values for constants, as the user wrote them."""
    free: Collection[str] = ()
    """The constants that are to be parameters."""
    symbols: Symbols = field(default_factory=dict)
    max_states: int | None = None
    """By default only a program, which can describe any number of states, has a limit."""
