"""Where parameters may lie, as users give it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flint import fmpq

from exactmdp.algebra.constants import is_number, sign_of
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import read_name, read_scalar
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.errors import ExactMDPError, located, quoted
from exactmdp.model.parameters import Values, one_or_many
from exactmdp.typing import Between


class Range(NamedTuple):
    low: fmpq
    high: fmpq

    def holds(self, number: Scalar) -> bool:
        return sign_of(number - self.low) >= 0 and sign_of(self.high - number) >= 0

    def texts(self) -> list[str]:
        return [exact_text(self.low), exact_text(self.high)]


type Ranges = Mapping[str, Range]


def read_ranges(given: Any) -> dict[str, Range]:
    """Each is a pair, text such as `1/10:1/4`, or a sympy interval."""
    if not isinstance(given, Mapping | None):
        raise ExactMDPError(
            f"give ranges as a mapping such as {{'p': ('1/10', '1/4')}}, not {quoted(given)}"
        )
    result = {}
    for key, written in (given or {}).items():
        with located(f"the range of {key}"):
            result[read_name(key, {})] = _read_range(written)
    return result


def _read_range(written: Any) -> Range:
    if isinstance(written, Between):
        written = written.low, written.high
    elif getattr(written, "is_Interval", False):
        written = written.start, written.end
    ends = written.split(":") if isinstance(written, str) else one_or_many(written)
    if len(ends) != 2:
        raise ExactMDPError(
            f"give its two ends, as [1/10, 1/4] or in the command 1/10:1/4, not {quoted(written)}"
        )
    low, high = (read_scalar(end, {}) for end in ends)
    if not isinstance(low, fmpq) or not isinstance(high, fmpq):
        raise ExactMDPError("its ends must be fractions or decimals")
    if low > high:
        raise ExactMDPError("give the lower end first")
    return Range(low, high)


def notes_on_ranges(ranges: Ranges, values: Values) -> list[str]:
    return [
        f"The value {short_text(values[name])} of {name} lies outside its range."
        for name, own in ranges.items()
        if is_number(values.get(name)) and not own.holds(values[name])
    ]
