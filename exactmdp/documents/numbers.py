"""Results as they are shown: exactly where that can be read, and otherwise as proved decimals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from functools import cached_property

from flint import fmpq

from exactmdp.algebra.analytic import Analytic
from exactmdp.algebra.constants import is_number
from exactmdp.algebra.extended import Value
from exactmdp.algebra.scalars import RationalFunction
from exactmdp.algebra.simplification import simplified
from exactmdp.algebra.text import decimals
from exactmdp.algebra.text.printing import exact_text, is_readable
from exactmdp.algebra.text.symbolic import sympy_text, to_sympy
from exactmdp.arrays import vectors
from exactmdp.arrays.deferred import recipe_in
from exactmdp.arrays.denominators import OverDenominator, for_output
from exactmdp.arrays.digits import as_vector, exact_if_short, to_decimals
from exactmdp.arrays.types import Vector
from exactmdp.documents import notation
from exactmdp.documents.blocks import Math, Part

_BLOCK = 64

_DIGITS: ContextVar[int | None] = ContextVar("digits", default=None)


@contextmanager
def showing(digits: int | None) -> Iterator[None]:
    """Within it, results that are numbers are shown to that many digits."""
    token = _DIGITS.set(_DIGITS.get() if digits is None else decimals.checked_digits(digits))
    try:
        yield
    finally:
        _DIGITS.reset(token)


def digits_shown() -> int | None:
    return _DIGITS.get()


class Shown:
    """The entries of a vector, each made ready when it is first shown."""

    def __init__(self, values: Vector | OverDenominator) -> None:
        self._given, self._digits = values, digits_shown()
        self._blocks: dict[tuple[int, int], Vector] = {}

    @cached_property
    def _values(self) -> Vector | OverDenominator:
        given = self._given
        return (
            given if self._digits or isinstance(given, OverDenominator) else exact_if_short(given)
        )

    def _exact(self, index: int) -> Value | None:
        """`None` if it is deferred."""
        if recipe_in(self._values):
            return None
        value = self._values[index]
        return simplified(value) if isinstance(value, RationalFunction) else value

    def _deferred_decimal(self, index: int, digits: int) -> Decimal:
        # Blocks double in size, so that neither the first rows nor all of them cost much.
        block = (index // _BLOCK).bit_length()
        first = _BLOCK * (2**block // 2)
        if (block, digits) not in self._blocks:
            part = as_vector(self._values)[first : _BLOCK * 2**block]
            self._blocks[block, digits] = to_decimals(part, digits)
        found: Decimal = self._blocks[block, digits][index - first]
        return found

    def value(self, index: int) -> Math:
        exact, digits = self._exact(index), self._digits
        if exact is None:
            found = self._deferred_decimal(index, digits) if digits else self._readable(index)
            if found and found.is_finite():
                return notation.approximately(decimals.text_of(found))
            return notation.value(float(found) if found else fmpq(0))
        if digits and isinstance(exact, fmpq | RationalFunction) and is_number(exact) and exact:
            return notation.approximately(decimals.text_of(decimals.to_decimal(exact, digits)))
        if digits and isinstance(exact, Analytic) and exact.is_number:
            return notation.approximately(json_text(exact))
        return notation.value(exact)

    def _readable(self, index: int) -> Decimal:
        return decimals.readable(lambda digits: self._deferred_decimal(index, digits))

    def decimal(self, index: int) -> str:
        """The decimal of a number that is shown exactly."""
        exact = None if self._digits else self._exact(index)
        if isinstance(exact, fmpq | RationalFunction) and is_number(exact) and is_readable(exact):
            return decimals.decimal_text(exact)
        if isinstance(exact, Analytic) and exact.is_number and not notation.value(exact).remark:
            return decimals.enclosure_text(exact)
        return ""

    def with_decimal(self, index: int) -> tuple[Part, ...]:
        extra = (f" ({self.decimal(index)})",) if self._needs_decimal(index) else ()
        return self.value(index), *extra

    def _needs_decimal(self, index: int) -> bool:
        exact = self._exact(index)
        return not (isinstance(exact, fmpq) and exact.q == 1) and bool(self.decimal(index))

    @property
    def has_decimals(self) -> bool:
        """Whether a column of decimals would add something to the first rows."""
        if self._digits or recipe_in(self._values):
            return False
        return any(map(self._needs_decimal, range(min(len(self._values), _BLOCK))))


def fitted(values: Vector | OverDenominator, room: int, digits: int = 6) -> Callable[[int], Math]:
    """Each entry exactly if that takes at most `room` characters, and otherwise rounded."""
    exact = Shown(values)
    with showing(digits_shown() or digits):
        rounded = Shown(values)
    return lambda i: own if len((own := exact.value(i)).text) <= room else rounded.value(i)


def decimal_only(value: Value) -> str:
    """For a number whose fraction would tell nothing."""
    return (
        json_text(value) if digits_shown() and isinstance(value, fmpq) else notation.decimal(value)
    )


def only_entry(values: Vector) -> tuple[Part, ...]:
    """The entry of a vector that has one, and its decimal where that adds something."""
    return Shown(values).with_decimal(0)


def with_decimal(value: Value) -> tuple[Part, ...]:
    return only_entry(vectors.vector([value]))


def json_texts(values: Vector | OverDenominator) -> list[str]:
    """Whole exact values, unless digits were asked for."""
    if (digits := digits_shown()) is None:
        return [json_text(for_output(values, index)) for index in range(len(values))]
    if recipe_in(values := as_vector(values)):
        return [*map(decimals.text_of, to_decimals(values, digits))]
    return [*map(json_text, values)]


def json_text(value: Value) -> str:
    if isinstance(value, Analytic):
        if value.is_number and digits_shown():
            return decimals.enclosure_text(value, digits_shown())
        return sympy_text(to_sympy(value, {}))
    if (
        (digits := digits_shown())
        and isinstance(value, fmpq | RationalFunction)
        and is_number(value)
    ):
        return decimals.text_of(decimals.to_decimal(value, digits))
    return exact_text(value)
