"""What every criterion takes and gives."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from exactmdp.algebra.rationals import ONE
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.order import AtPoint, Order
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.arrays.denominators import OverDenominator, divided
from exactmdp.arrays.vectors import Indices, Mask, Vector
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values
from exactmdp.model.policies import Schedule


class Margin(NamedTuple):
    """A formula whose sign a decision rested on. The denominator has no zero in the domain."""

    numerator: Scalar
    denominator: Scalar


@dataclass(frozen=True)
class Search:
    """How to optimise."""

    direction: int = 1
    """1 to maximise, -1 to minimise."""
    order: Order = field(default_factory=AtPoint)
    start: Indices | None = None
    trace: list[Any] | None = None
    """If given, the solver appends a record of each of its rounds or steps."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """A criterion's answer, by state index. Fields that do not apply are left empty."""

    numerators: Vector
    """The values times `denominator`."""
    gain: Vector | None = None
    bias: Vector | None = None
    following: OverDenominator | None = None
    """With a finite horizon, the values after the first step."""
    cesaro: Mask | None = None
    pair: tuple[int, int] | None = None
    """For the diameter, the states between which it is attained."""
    choices: tuple[Indices, ...] = ()
    """The optimal policy; with a finite horizon, one for each step."""
    tied: tuple[Mask, ...] = ()
    margins: tuple[Margin, ...] = ()
    """The answer holds wherever each of these keeps its sign."""
    denominator: Scalar = ONE

    @cached_property
    def values(self) -> Vector:
        return divided(self.numerators, self.denominator)

    @property
    def each_value(self) -> OverDenominator:
        """For reading a few values without reducing all, which can cost more than solving."""
        return OverDenominator(self.numerators, self.denominator)


class Criterion(ABC):
    minimises: ClassVar[bool] = False
    has_bias: ClassVar[bool] = False

    @property
    def continuous(self) -> bool:
        """Whether optimal values are continuous in the parameters, throughout their domain."""
        return True

    @abstractmethod
    def describe(self, noun: str = "reward") -> str:
        """The quantity in words, as in "Maximal ..."."""

    @abstractmethod
    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome: ...

    @abstractmethod
    def optimise(self, model: Definition, search: Search) -> Outcome: ...

    @abstractmethod
    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        """The worth of each choice, made once and followed by the outcome's policy."""

    def scalars(self) -> list[Scalar]:
        """The criterion's own numbers, which may hold parameters."""
        return []

    def symbols(self) -> Symbols:
        return {}

    def constraints(self) -> list[Constraint]:
        return []

    def substituted(self, values: Values) -> Self:
        return self

    def answer(self, outcome: Outcome) -> list[Scalar]:
        """The formulas that a breakpoint is a change of."""
        bias = outcome.bias if self.has_bias and outcome.bias is not None else outcome.values[:0]
        return [*outcome.values.tolist(), *bias.tolist()]

    def signature(self, outcome: Outcome) -> list[Hashable]:
        """If two outcomes agree in this, the policy of either serves for both."""
        return [*self.answer(outcome)]
