"""A question in full: a model, a criterion, and either a policy or a goal."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import fmpq

from exactmdp.algebra.constants import constants_in, parameters_in
from exactmdp.algebra.real.domain import Domain
from exactmdp.algebra.real.order import AtPoint, Order
from exactmdp.algebra.scalars import Scalar, mixed_names
from exactmdp.algebra.text.inputs import Symbols, remember
from exactmdp.algebra.text.printing import constraint_text
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Indices
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.robust import Robust
from exactmdp.errors import ExactMDPError, NotApplicableError, listed, quoted
from exactmdp.model import parameters
from exactmdp.model.building import reported
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader, substituted_rows
from exactmdp.model.mdp import any_definition_of
from exactmdp.model.parameters import Values
from exactmdp.model.policies import Schedule, read_schedule
from exactmdp.solvers.outcomes import Outcome, Search


@dataclass(frozen=True, eq=False)
class Problem:
    model: Definition
    criterion: Criterion
    direction: int = 1
    policy: Schedule | None = None
    """The policy to evaluate, or `None` to optimise."""

    @classmethod
    def to_solve(
        cls, model: Any, criterion: Any, goal: str | None = None, nature: str = "worst"
    ) -> Problem:
        definition = any_definition_of(model)
        if isinstance(criterion, type) and issubclass(criterion, Criterion):
            raise ExactMDPError(f"call the criterion, as in {criterion.__name__}(...)")
        if not isinstance(criterion, Criterion):
            raise ExactMDPError(
                f"expected a criterion such as Discounted('9/10'), not {quoted(criterion)}"
            )
        if goal is None:
            goal = "min" if criterion.minimises or definition.is_cost else "max"
        if goal not in ("max", "min"):
            raise ExactMDPError(f"the goal must be 'max' or 'min', not {quoted(goal)}")
        if own := criterion.symbols():
            symbols = dict(definition.symbols)
            for symbol in own.values():
                remember(symbols, symbol)
            definition = replace(definition, symbols=symbols)
        if definition.fixed:
            criterion = criterion.substituted(definition.fixed)
        definition.timetable.refuse_in(criterion.scalars(), "the criterion")
        criterion = criterion.for_model(definition)
        if definition.varies and criterion.horizon is None:
            raise NotApplicableError(
                "the model changes with the step, so it needs a finite horizon with a number of "
                "steps (--horizon N, or FiniteHorizon)"
            )
        if definition.varies:
            definition = definition.staged(criterion.horizon or 0)
        if nature not in ("worst", "best"):
            raise ExactMDPError(f"nature must be 'worst' or 'best', not {quoted(nature)}")
        direction = 1 if goal == "max" else -1
        if definition.has_intervals:
            criterion = Robust(criterion, nature == "best", direction)
        elif nature == "best":
            definition = definition.noting("The model has no intervals, so nature has no choice.")
        return cls(definition, criterion, direction)

    @classmethod
    def to_solve_or_evaluate(
        cls, model: Any, criterion: Any, goal: str | None, policy: Any, nature: str = "worst"
    ) -> Problem:
        problem = cls.to_solve(model, criterion, goal, nature)
        # Against nature, the goal says which case is the worst.
        if policy is not None and goal is not None and not problem.model.has_intervals:
            raise ExactMDPError(
                "a given policy is evaluated, not optimised; leave out the goal (--min, --max)"
            )
        return problem if policy is None else problem.with_policy(policy)

    @property
    def is_deciding(self) -> bool:
        """Whether there is a choice to make."""
        return self.policy is None and not self.model.kernel.is_chain

    def policy_in(self, outcome: Outcome) -> Schedule:
        """The given policy, or else the optimal one of the outcome."""
        if self.policy is not None:
            return self.policy
        kernel = self.model.kernel
        if kernel.is_chain:
            return kernel.weights_of(kernel.choice_starts[:-1])
        steps = tuple(map(kernel.weights_of, outcome.choices))
        return steps[0] if self.criterion.horizon is None else steps

    def describe(self) -> str:
        return self.criterion.describe(self.model.noun)

    def with_policy(self, policy: Any) -> Problem:
        model = self.model
        reader = Reader(model.fixed, model.symbols)
        schedule = read_schedule(model, policy, reader, self.criterion.horizon)
        if reader.repairs or reader.notes or reader.symbols != model.symbols:
            model = replace(
                model,
                symbols=reader.symbols,
                notes=(*model.notes, *reader.notes, *reported(reader.repairs)),
            )
        problem = replace(self, model=model, policy=schedule)
        model.timetable.refuse_in(problem._weights, "a policy's probabilities")
        return problem

    @cached_property
    def _weights(self) -> list[Scalar]:
        steps = self.policy if isinstance(self.policy, tuple) else [self.policy]
        return [w for step in steps if step is not None for w in vectors.distinct(step.entries)[0]]

    @cached_property
    def _direct_names(self) -> list[str]:
        return sorted({*self.model.names, *parameters_in(self.criterion.scalars() + self._weights)})

    @cached_property
    def domain(self) -> Domain:
        if not self._direct_names:
            return Domain()
        own = self.criterion.constraints() + parameters.positive(self._weights)
        whole = parameters.checked_domain([*self.model.domain.constraints, *own])
        return whole.about(self._direct_names)

    @cached_property
    def names(self) -> list[str]:
        """The free parameters, including those that an assumption ties to the others."""
        return sorted({*self._direct_names, *self.domain.names})

    def require_numbers(self, what: str) -> Problem:
        if self.names:
            raise ExactMDPError(f"{what} needs numbers; give values to {listed(self.names)}")
        return self

    def require_fractions(self, what: str) -> Problem:
        return self.require_numbers(what).require_rational(what)

    def require_rational(self, what: str) -> Problem:
        if self.constants:
            raise ExactMDPError(
                f"{what} needs fractions, and not irrational numbers or functions such as exp; "
                "write a decimal or a parameter in place of each" + self._rate_hint
            )
        return self

    @property
    def _rate_hint(self) -> str:
        if self.model.constants or not self.model.is_continuous:
            return ""
        return ". In continuous time, give --discount-rate (in Python, rate=) for a discount"

    def require_field(self, what: str) -> Problem:
        if self.criterion.is_formula_in_time:
            raise self.criterion.refusal(what, "that needs a discrete model and a number of steps")
        return self

    def require_unmixed(self) -> Problem:
        if self.names and self.constants and not self.criterion.is_formula_in_time:
            raise ExactMDPError(f"{mixed_names(self.names + self.constants)}{self._rate_hint}")
        return self

    def read_values(self, given: Any) -> tuple[dict[str, Scalar], Symbols]:
        symbols: Symbols = {}
        known = sorted({*self.names, *self.model.all_parameters})
        return parameters.read_values(given, symbols, known), symbols

    def read_point(self, given: Any) -> dict[str, fmpq]:
        """A number for every free parameter."""
        values = self.read_values(given)[0]
        for name in (name for name, value in values.items() if constants_in([value])):
            raise ExactMDPError(
                f"this needs a fraction for {name}; only at(), subs() and sweep() take an "
                "irrational value"
            )
        self.require_unmixed()
        point = {name: v for name in self.names if isinstance(v := values.get(name), fmpq)}
        if missing := [name for name in self.names if name not in point]:
            raise ExactMDPError(f"give a number for {listed(missing)} too")
        return point

    def read_inner_point(self, given: Any) -> dict[str, fmpq]:
        point = self.read_point(given)
        for constraint in self.domain.constraints:
            if not constraint.holds(point):
                raise ExactMDPError(
                    f"the point is outside the domain, which needs {constraint_text(constraint)}; "
                    "a parameter that sits on the boundary can be set beforehand"
                )
        return point

    def substituted(self, values: Values, symbols: Symbols | None = None) -> Problem:
        def place(state: int) -> str:
            return f"policy: state {self.model.states[state]!r}"

        def weights(step: Sparse) -> Sparse:
            return substituted_rows(step, values, place)[0]

        policy = self.policy
        if policy is not None:
            policy = tuple(map(weights, policy)) if isinstance(policy, tuple) else weights(policy)
        model = self.model.with_one_reward().substituted(values, symbols or {})
        criterion = self.criterion.substituted(values).for_model(model)
        return Problem(model, criterion, self.direction, policy)

    @cached_property
    def constants(self) -> list[str]:
        """The irrational constants in its numbers."""
        own = constants_in(
            [*self.criterion.scalars(), *self.criterion.scalars_with(self.model), *self._weights]
        )
        return sorted({*self.model.constants, *own})

    @cached_property
    def exact_model(self) -> Definition:
        """With all its numbers computed."""
        kernel = self.model.kernel
        return replace(self.model, kernel=kernel.exact) if kernel.is_deferred else self.model

    @cached_property
    def working_model(self) -> Definition:
        """Deferred wherever the criterion allows it and exact values may be long."""
        if self.names or not self.criterion.defers:
            return self.exact_model
        return self.model.deferred_anyway if self.constants else self.model.deferred

    def outcome(self) -> Outcome:
        """Of the policy, or else of an optimal one where there are no parameters.

        Its vectors may be deferred.
        """
        if self.policy is None:
            return self.criterion.optimise(self.working_model, Search(self.direction))
        return self.criterion.evaluate(self.working_model, self.policy, self.domain)

    def evaluated(self) -> Outcome:
        assert self.policy is not None
        return self.criterion.evaluate(self.exact_model, self.policy, self.domain)

    def optimised(self, order: Order | None = None, start: Indices | None = None) -> Outcome:
        """At one point of the parameters. A given policy leaves only nature to optimise."""
        search = Search(self.direction, order or AtPoint(), start)
        if self.policy is None:
            return self.criterion.optimise(self.exact_model, search)
        return self.criterion.evaluate_at(self.exact_model, self.policy, self.domain, search)

    @property
    def has_pieces(self) -> bool:
        """Whether someone's best choice may change with the parameters."""
        chooses = self.policy is None or self.model.has_intervals
        return bool(self.names) and chooses and not self.criterion.is_formula_in_time
