"""Results that lie outside the field of scalars, such as a formula in exp(-2 t)."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from flint import arb, ctx

from exactmdp.algebra import constants
from exactmdp.algebra.scalars import Scalar
from exactmdp.errors import UndecidedError

_FIRST_BITS, _MOST_DOUBLINGS = 128, 4


class Analytic(ABC):
    """A formula in a time; or a number at one, which may be known only by its enclosures."""

    @property
    @abstractmethod
    def is_number(self) -> bool: ...

    @property
    def is_exact(self) -> bool:
        """Whether it has an `expression`."""
        return True

    @abstractmethod
    def expression(self, convert: Callable[[Scalar], Any]) -> Any:
        """In sympy, given a way to convert scalars."""

    @abstractmethod
    def ball(self, bits: int) -> arb:
        """Of a number. It may have fewer correct bits than are asked for."""

    def best_ball(self, accuracy: int) -> arb:
        """With that many correct bits, if a few attempts can get them."""
        for doublings in range(_MOST_DOUBLINGS):
            ball = self.ball(max(_FIRST_BITS, accuracy + 64) << doublings)
            if ball.rel_accuracy_bits() >= accuracy:
                break
        return ball

    def sign(self) -> int:
        if (ball := self.best_ball(1)).contains(0):
            raise UndecidedError(
                f"two numbers agree to within {float(ball.rad()):.0e}, which is as far as the "
                "proved bounds on a time-bounded value go"
            )
        return 1 if ball > 0 else -1

    def __add__(self, other: Analytic | Scalar) -> Analytic:
        return _Combined(operator.add, self, other) if other else self

    __radd__ = __add__

    def __sub__(self, other: Analytic | Scalar) -> Analytic:
        return _Combined(operator.sub, self, other) if other else self

    def __rsub__(self, other: Scalar) -> Analytic:
        return _Combined(operator.sub, other, self)

    def __mul__(self, other: Analytic | Scalar) -> Analytic | Scalar:
        return self if other == 1 else other and _Combined(operator.mul, self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Analytic | Scalar) -> Analytic:
        if not other:
            raise ZeroDivisionError
        return _Combined(operator.truediv, self, other)

    def __rtruediv__(self, other: Scalar) -> Analytic:
        return _Combined(operator.truediv, other, self)


def notes_on(values: Iterable[object]) -> list[str]:
    """What a reader must be told if some of them are not exact."""
    if all(value.is_exact for value in values if isinstance(value, Analytic)):
        return []
    return ["Values at this time are not exact: they are decimals, proved to their last digit."]


def ball_of(value: Analytic | Scalar, bits: int) -> arb:
    return value.ball(bits) if isinstance(value, Analytic) else constants.enclosure(value, bits)


@dataclass(frozen=True, eq=False)
class _Combined(Analytic):
    operation: Callable[[Any, Any], Any]
    left: Analytic | Scalar
    right: Analytic | Scalar

    @property
    def is_number(self) -> bool:
        parts = self.left, self.right
        return all(
            x.is_number if isinstance(x, Analytic) else constants.is_number(x) for x in parts
        )

    @property
    def is_exact(self) -> bool:
        return all(x.is_exact for x in (self.left, self.right) if isinstance(x, Analytic))

    def expression(self, convert: Callable[[Scalar], Any]) -> Any:
        left, right = (
            x.expression(convert) if isinstance(x, Analytic) else convert(x)
            for x in (self.left, self.right)
        )
        return self.operation(left, right)

    def ball(self, bits: int) -> arb:
        with ctx.workprec(bits):
            result: arb = self.operation(ball_of(self.left, bits), ball_of(self.right, bits))
            return result


@dataclass(frozen=True, eq=False)
class Enclosed(Analytic):
    """One entry of a vector that can be enclosed, with its exact form if that is known."""

    balls: Callable[[int], Any]
    index: int
    formula: Analytic | None = None

    @property
    def is_number(self) -> bool:
        return True

    @property
    def is_exact(self) -> bool:
        return self.formula is not None

    def expression(self, convert: Callable[[Scalar], Any]) -> Any:
        assert self.formula is not None
        return self.formula.expression(convert)

    def ball(self, bits: int) -> arb:
        result: arb = self.balls(bits)[self.index]
        return result
