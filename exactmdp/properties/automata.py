"""Deterministic automata for LTL, by progression.

After each state, the memory is what the rest of the path must still satisfy, in disjunctive normal
form (Bacchus and Kabanza, Artificial Intelligence 116, 2000). That decides any Boolean combination
of safe formulas, co-safe ones, G F a and F G a: in the end a co-safe part that is still open has
failed, a safe one has held, and the others depend only on the states that recur.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from exactmdp.arrays import indexing
from exactmdp.arrays.types import Mask
from exactmdp.errors import NotApplicableError, TooLargeError
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.products import ACCEPTED, FIRST_OPEN, WithMemory, with_memory
from exactmdp.markov.reachability import end_components
from exactmdp.progress import checkpoint

MAX_MEMORIES = 100_000
_MOST_FREE_CONDITIONS = 8


@dataclass(frozen=True)
class Formula:
    """In negation normal form. The operator is `state`, `&`, `|`, `X`, `U`, `R`, `GF` or `FG`."""

    operator: str
    parts: tuple[Formula, ...] = ()
    condition: int = 0
    """For `state`, `GF` and `FG`: its place among the conditions."""
    is_negated: bool = False
    window: tuple[int, float] = (0, math.inf)

    def negated(self) -> Formula:
        duals = {"&": "|", "|": "&", "U": "R", "R": "U", "GF": "FG", "FG": "GF"}
        parts = tuple(part.negated() for part in self.parts)
        return replace(
            self,
            operator=duals.get(self.operator, self.operator),
            parts=parts,
            is_negated=not self.is_negated,
        )

    def lacks(self, operator: str) -> bool:
        """Whether it is free of that unbounded operator, and of G F and F G."""
        is_endless = self.operator == operator and self.window[1] == math.inf
        return not (is_endless or self.operator in ("GF", "FG")) and all(
            x.lacks(operator) for x in self.parts
        )


class _Duty(NamedTuple):
    formula: Formula
    holds_if_open: bool


type _Memory = frozenset[frozenset[_Duty]]
_TRUE: _Memory = frozenset([frozenset()])
_FALSE: _Memory = frozenset()


def _any(*options: _Memory) -> _Memory:
    clauses = frozenset().union(*options)
    return frozenset(own for own in clauses if not any(other < own for other in clauses))


def _all(*options: _Memory) -> _Memory:
    checkpoint()
    return _any(frozenset(frozenset().union(*own) for own in product(*options)))


def _due(formula: Formula, holds_if_open: bool) -> _Memory:
    return frozenset([frozenset([_Duty(formula, holds_if_open)])])


def _at_the_start(formula: Formula, delay: int = 0) -> _Memory:
    if formula.operator in ("GF", "FG"):
        return _due(formula, True)
    if formula.lacks("R") or formula.lacks("U"):
        for _ in range(delay):
            formula = Formula("X", (formula,))
        return _due(formula, not formula.lacks("R"))
    if formula.operator not in ("&", "|", "X"):
        raise NotApplicableError(
            "this LTL formula is not supported; Boolean combinations of safe formulas, co-safe "
            "ones, G F a and F G a are"
        )
    parts = (_at_the_start(part, delay + (formula.operator == "X")) for part in formula.parts)
    return (_any if formula.operator == "|" else _all)(*parts)


def _progressed(formula: Formula, is_safe: bool, letter: Sequence[bool]) -> _Memory:
    operator, (first, last) = formula.operator, formula.window
    if operator == "state":
        return _TRUE if letter[formula.condition] != formula.is_negated else _FALSE
    if operator in ("X", "GF", "FG"):
        return _due(formula.parts[0] if operator == "X" else formula, is_safe)
    parts = [_progressed(part, is_safe, letter) for part in formula.parts]
    if operator in "&|":
        return (_any if operator == "|" else _all)(*parts)
    outer, inner, never = (_any, _all, _FALSE) if operator == "U" else (_all, _any, _TRUE)
    later = (
        _due(replace(formula, window=(max(first - 1, 0), last - 1)), is_safe) if last > 0 else never
    )
    return outer(parts[1] if first == 0 <= last else never, inner(parts[0], later))


class Automaton:
    """A letter is the truth of each condition. Memories 0 and 1 are true and false."""

    def __init__(
        self, formula: Formula, conditions: Sequence[Mask], with_all_letters: bool = False
    ) -> None:
        """With all letters, a memory is true as soon as every continuation would satisfy it."""
        firsts, self.letters = indexing.distinct_rows([own.astype(np.intp) for own in conditions])
        alphabet = [tuple(bool(own[state]) for own in conditions) for state in firsts]
        if with_all_letters and len(conditions) <= _MOST_FREE_CONDITIONS:
            alphabet += [(True, *own) for own in product([False, True], repeat=len(conditions) - 1)]
        self._memories = [_TRUE, _FALSE, _at_the_start(formula)]
        numbers, rows = {own: number for number, own in enumerate(self._memories)}, []
        progressed = cache(_progressed)
        for memory in self._memories:  # the list grows
            if len(numbers) > MAX_MEMORIES:
                raise TooLargeError(
                    f"the formula's automaton is past the limit of {MAX_MEMORIES:,} states"
                )
            after = [
                _any(*(_all(*(progressed(*x, letter) for x in own)) for own in memory))
                for letter in alphabet
            ]
            self._memories += (fresh := [own for own in dict.fromkeys(after) if own not in numbers])
            numbers |= {own: len(numbers) + place for place, own in enumerate(fresh)}
            rows.append([numbers[own] for own in after])
        self.table = np.array(rows)
        sure = np.arange(len(rows)) == ACCEPTED
        while with_all_letters and (more := sure[self.table].all(axis=1) & ~sure).any():
            sure |= more
        self.table[sure[self.table]] = ACCEPTED

    def beside(self, kernel: Kernel, starts: Mask) -> WithMemory:
        letters = self.letters[kernel.transitions.columns]
        return with_memory(
            kernel,
            lambda memories, branches: self.table[memories, letters[branches]],
            self.table[FIRST_OPEN, self.letters],
            starts,
        )

    def acceptance(self) -> dict[frozenset[Formula], Mask]:
        """For each set of G F and F G formulas, the memories in which it is all that is needed."""
        found: dict[frozenset[Formula], Mask] = {}
        for number, memory in enumerate(self._memories):
            for clause in (own for own in memory if all(duty.holds_if_open for duty in own)):
                limits = frozenset(own for own, _ in clause if own.operator in ("GF", "FG"))
                found.setdefault(limits, np.zeros(len(self._memories), dtype=bool))[number] = True
        return {
            own: np.any([mask for other, mask in found.items() if other <= own], axis=0)
            for own in found
        }


def accepting_states(automaton: Automaton, pairs: WithMemory, conditions: Sequence[Mask]) -> Mask:
    """Those of the end components in which some policy satisfies the formula for sure."""
    kernel, result = pairs.kernel, pairs.memories == ACCEPTED
    for limits, memories in automaton.acceptance().items():
        masks = {own: conditions[own.condition][pairs.states] != own.is_negated for own in limits}
        allowed = memories[pairs.memories] & (pairs.memories >= FIRST_OPEN)
        for own in (own for own in limits if own.operator == "FG"):
            allowed &= masks[own]
        if allowed.any():
            for members in end_components(kernel, allowed[kernel.owners])[0]:
                result[members] |= all(mask[members].any() for mask in masks.values())
    return np.asarray(result)
