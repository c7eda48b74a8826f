"""One quantity over all the pieces, as the branches of a single `Piecewise`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

lazy import sympy

from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.symbolic import domain_condition
from exactmdp.parametric.one_parameter import same_end
from exactmdp.parametric.regions import Interval, Partition


class Branch(NamedTuple):
    cells: tuple[int, ...]
    """Whose formula applies: one cell's, the best of several, or with none `nan`."""
    condition: Any
    """A sympy condition; or `True`."""


class Branching:
    """Pieces in which the quantity has the same formula share a branch."""

    def __init__(
        self, partition: Partition, domain: Domain, symbols: Symbols, is_continuous: bool
    ) -> None:
        self._partition, self._domain, self._symbols = partition, domain, symbols
        self._is_continuous = is_continuous
        self._known: dict[tuple[int, ...], Any] = {}

    def of(self, formulas: Sequence[Hashable], quantity: str = "") -> list[Branch]:
        """For the quantity's formula in each cell. One formula throughout is a single branch."""
        partition, groups = self._partition, dict[Hashable, list[int]]()
        for cell, formula in enumerate(formulas):
            groups.setdefault(formula, []).append(cell)
        shared = [tuple(cells) for cells in groups.values()]
        is_line = isinstance(partition.cells[0].region, Interval)
        covers = partition.is_whole or (partition.complete and (is_line or self._is_continuous))
        has_boundaries = quantity in partition.on_boundaries
        if len(shared) == 1 and (covers or has_boundaries):
            return [Branch((0,), True)]
        branches = [Branch(cells[:1], self._condition(cells)) for cells in shared]
        if is_line:  # the outer ends of the intervals are those of the domain
            return branches
        if covers:  # the longest condition need not be written
            last = max(range(len(shared)), key=lambda place: self._length(shared[place]))
            branches.append(branches.pop(last)._replace(condition=True))
        elif has_boundaries:
            branches.append(Branch(tuple(cells[0] for cells in shared), True))
        return [Branch((), self._outside)] * bool(self._domain.constraints) + branches

    @cached_property
    def _outside(self) -> Any:
        return (~domain_condition(self._domain, self._symbols)).to_nnf(simplify=False)

    def _length(self, cells: tuple[int, ...]) -> int:
        return len(self._condition(cells).atoms(sympy.core.relational.Relational))

    def _condition(self, cells: tuple[int, ...]) -> Any:
        if cells not in self._known:
            regions = [self._partition.cells[cells[0]].region]
            for region in (self._partition.cells[cell].region for cell in cells[1:]):
                if isinstance(last := regions[-1], Interval) and _follows(region, last):
                    regions[-1] = replace(last, high=region.high, has_high=region.has_high)
                else:
                    regions.append(region)
            parts = [region.condition(self._symbols, brief=False) for region in regions]
            self._known[cells] = sympy.Or(*parts)
        return self._known[cells]


def _follows(second: object, first: Interval) -> TypeGuard[Interval]:
    if not isinstance(second, Interval):
        return False
    return same_end(first.high, second.low) and (first.has_high or second.has_low)
