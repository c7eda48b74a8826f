"""What a criterion supplies. Two methods are required; each other one has a default or refuses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.real.roots import Real
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.inputs import Symbols, read_scalar
from exactmdp.arrays.comparisons import distances, is_zero
from exactmdp.arrays.types import Indices, Mask, Vector
from exactmdp.documents.blocks import Block
from exactmdp.errors import NotApplicableError
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import checked_substitution
from exactmdp.model.parameters import Values, defined
from exactmdp.model.policies import Schedule
from exactmdp.solvers.backward_induction import Recursion
from exactmdp.solvers.low_rank import Line
from exactmdp.solvers.nature import Adversary, Solver
from exactmdp.solvers.outcomes import LinearSolution, Outcome, Search
from exactmdp.solvers.policy_iteration import Round
from exactmdp.solvers.programs import Measure, OccupationProgram
from exactmdp.solvers.tangents import Sides, Tangent

type Equality = Callable[[Sequence[Scalar], Sequence[Scalar]], bool]


class Criterion(ABC):
    """What is to be optimised: the base class of `Discounted`, `Average` and the others.

    Users only pass criteria to functions. The methods are how exactmdp works with one, and
    docs/architecture.md shows how to write another.

    Examples
    --------
    >>> import exactmdp as em
    >>> isinstance(em.Discounted("9/10"), em.Criterion), em.Discounted("9/10").describe()
    (True, 'discounted reward (discount 9/10)')
    """

    minimises: ClassVar[bool] = False
    """Whether the default goal is the minimum, even in a model of rewards."""
    quantities: ClassVar[Mapping[str, str]] = {"values": "value"}
    """Each vector of an outcome that users see: its attribute, and the word for it."""
    formula_fields: ClassVar[tuple[str, ...]] = ()
    """The dataclass fields that hold a number or a formula, or a mapping to them."""
    is_continuous: ClassVar[bool] = False
    """Whether optimal values never jump as parameters move, so a breakpoint needs no solve."""

    defers: ClassVar[bool] = False
    """Whether it may be given a deferred kernel, so that long values wait until they are read."""

    takes_durations: ClassVar[bool] = False
    """Whether it is right for continuous time and for actions with durations."""

    @abstractmethod
    def describe(self, noun: str = "reward") -> str:
        """Name the quantity, so that it can follow "Maximal"."""

    def evaluate(self, model: Definition, policy: Schedule, domain: Domain) -> Outcome:
        """Find a policy's values, as formulas that hold throughout the domain."""
        raise self.refusal("values under a policy")

    @abstractmethod
    def optimise(self, model: Definition, search: Search) -> Outcome:
        """Find an optimal policy, its values, and the margins that the choice rests on."""

    def evaluate_at(
        self, model: Definition, policy: Schedule, domain: Domain, search: Search
    ) -> Outcome:
        """Evaluate a policy, where the formulas may depend on the point of the parameters."""
        return self.evaluate(model, policy, domain)

    def model_behind(self, model: Definition, outcome: Outcome) -> Definition:
        """Give the ordinary model whose numbers the outcome has."""
        return model

    def q_values(self, model: Definition, outcome: Outcome, domain: Domain) -> Vector:
        """Find the value of making each choice once and then following the outcome's policy."""
        raise self.refusal("Q-values")

    def variance(
        self, model: Definition, policy: Schedule, outcome: Outcome, domain: Domain
    ) -> Vector:
        """Find the variance of the return of a policy, whose outcome is given."""
        raise self.refusal("variance")

    def for_model(self, model: Definition) -> Criterion:
        """Give the form that the criterion takes under the model's kind of time."""
        if not self.takes_durations:
            model.require_steps(f"the {self.describe()}")
        return self

    def refusal(self, what: str, advice: str = "") -> NotApplicableError:
        """Make the error for something that the criterion does not supply."""
        return NotApplicableError(f"the {self.describe()} has no {what}{advice and '; '}{advice}")

    def quantity_named(self, name: str) -> str:
        """Find which of `quantities` a user means, by its attribute or by its word."""
        for attribute, word in self.quantities.items():
            if name in (attribute, word):
                return attribute
        raise self.refusal(str(name), f"ask for {' or '.join(self.quantities)}")

    # Facts about the criterion.

    @property
    def horizon(self) -> int | None:
        """The number of steps, if a policy may differ from step to step."""
        return None

    @property
    def step_discount(self) -> Scalar | None:
        """The factor of each step, if the criterion is a plain sum of discounted rewards."""
        return None

    @property
    def is_formula_in_time(self) -> bool:
        """Whether its values are closed forms in a time, found for a given policy only."""
        return False

    @property
    def needs_rewards(self) -> bool:
        """Whether it reads the model's rewards, so that a model without any deserves a note."""
        return True

    def tied_policies_are_optimal(self, direction: int) -> bool:
        """Say whether every policy of tied actions is optimal, though it may loop for ever."""
        return False

    def validate(self, model: Definition) -> None:
        """Refuse a model that the criterion does not fit at any parameter values."""
        return

    def notes(self, model: Definition, outcomes: Sequence[Outcome]) -> Iterator[str]:
        """Give whatever qualifies the answer."""
        if self.needs_rewards and is_zero(model.kernel.rewards):
            yield "The model has no rewards."

    # Its own parameters, such as a discount.

    def _read_formulas(self, symbols: Symbols) -> dict[str, Any]:
        def read(given: Any) -> Any:
            if isinstance(given, Mapping):
                return {key: read(item) for key, item in given.items()}
            return read_scalar(given, symbols)

        fields = {name: getattr(self, name) for name in self.formula_fields}
        return {name: read(given) for name, given in fields.items() if given is not None}

    def scalars(self) -> list[Scalar]:
        """List the criterion's own numbers, which may hold parameters."""
        fields = self._read_formulas({}).values()
        return [x for own in fields for x in (own.values() if isinstance(own, dict) else [own])]

    def scalars_with(self, model: Definition) -> list[Scalar]:
        """List the numbers that it makes of its own and the model's, such as γ^duration."""
        return []

    def symbols(self) -> Symbols:
        """Give the sympy symbols that the user wrote the criterion's numbers with."""
        found: Symbols = {}
        self._read_formulas(found)
        return found

    def constraints(self) -> list[Constraint]:
        """List the conditions that the criterion's numbers put on the parameters."""
        return defined(self.scalars())

    def substituted(self, values: Values) -> Self:
        """Put values in place of parameters."""
        changed = {
            name: {key: checked_substitution(x, values) for key, x in own.items()}
            if isinstance(own, dict)
            else checked_substitution(own, values)
            for name, own in self._read_formulas({}).items()
        }
        return replace(self, **changed) if changed else self  # type: ignore[type-var]

    # Pieces.

    def formulas(self, outcome: Outcome) -> list[Scalar]:
        """List the formulas whose change makes a breakpoint."""
        return [value for name in self.quantities for value in outcome.quantity(name).tolist()]

    def signature(self, outcome: Outcome) -> list[Hashable]:
        """List what two outcomes must share for the policy of either to serve for both."""
        return [*self.formulas(outcome)]

    def continuous_quantities(
        self, model: Definition, outcomes: Sequence[Outcome], domain: Domain, direction: int
    ) -> set[str]:
        """Name those of `quantities` and "q" that are seen not to jump between these pieces."""
        return set()

    def optimal_values(self, model: Definition, search: Search, wanted: Mask | None) -> Outcome:
        """Optimise, where only the `wanted` states' values and the margins will be read."""
        return self.optimise(model, search)

    # The working.

    def optimality_equations(self, model: Definition, direction: int) -> Iterable[Block]:
        """Write out the equations that the optimal values satisfy."""
        raise self.refusal("working to show")

    def policy_equations(
        self, model: Definition, policy: Schedule, outcome: Outcome
    ) -> Iterable[Block]:
        """Write out one policy's equations and their solution."""
        raise self.refusal("working to show")

    def shown_round(self, model: Definition, found: Round) -> Round:
        """Restate a round of policy iteration in the model's own terms."""
        return found

    def recursion(self, model: Definition, kernel: Kernel) -> Recursion:
        """Give what value iteration repeats, for the model's kernel or a policy's chain."""
        raise self.refusal("sweeps", "they are for criteria without a horizon or intervals")

    def pinned_at(self, state: int) -> Criterion:
        """Give the same criterion, but worked with a bias of 0 in that state."""
        raise self.refusal("bias to pin", "that is for average reward")

    # The derivative.

    def slopes(self, tangent: Tangent) -> Sides | None:
        """Differentiate at a point; with `None`, the formulas on each side are used instead."""
        raise self.refusal("sensitivities")

    def slopes_at(self, tangent: Tangent, states: Indices) -> Vector | None:
        """Differentiate a few states' values, if that is quicker than `slopes`."""
        return None

    def line_along(self, tangent: Tangent) -> Line | None:
        """Follow the optimal policy along one parameter, if that is quicker than solving."""
        return None

    # Checks and certificates.

    def gaps(
        self, model: Definition, best: Outcome, direction: int, steps: Collection[int]
    ) -> dict[int, Vector]:
        """Find what each choice loses if it is made once, at each of these steps."""
        q = self.q_values(model, best, Domain())
        return {0: distances(best.values[model.kernel.owners], q)}

    @property
    def is_finer_than_values(self) -> bool:
        """Whether a policy with the optimal values must also pass `attains` to be optimal."""
        return False

    def attains(
        self, model: Definition, policy: Schedule, own: Outcome, best: Outcome, equal: Equality
    ) -> bool:
        """Say whether a policy, whose outcome is `own`, is optimal."""
        return equal(self.formulas(own), self.formulas(best))

    def claim(self, model: Definition) -> dict[str, object]:
        """State the criterion in a certificate. `verification/checker.py` must know its type."""
        raise self.refusal("certificate")

    def evidence(self, model: Definition, best: Outcome) -> dict[str, Vector | list[Vector]]:
        """Give what the checker needs beyond the values and the policy, by state."""
        return {}

    # What only some criteria have.

    def linear_program(self, model: Definition, direction: int) -> LinearSolution:
        """Solve the criterion's linear program and its dual."""
        raise self.refusal("linear program", "the discounted and the average reward have one")

    def against(
        self, nature: Adversary, solve: Solver, policy: Schedule | None, direction: int
    ) -> tuple[Outcome, Definition]:
        """Let nature pick from the intervals. Give `solve`'s outcome, and the model picked."""
        raise self.refusal(
            "answer for intervals of probabilities",
            "discounting, a finite horizon, the total reward and targets have",
        )

    def occupation_program(self, measures: Sequence[Measure]) -> OccupationProgram:
        """Give several rewards of one model as linear functions of its occupation measure."""
        raise self.refusal("front or bounds")

    def return_law(self, model: Definition, policy: Schedule, state: int) -> dict[Scalar, Scalar]:
        """Find the probability of each return from a state."""
        raise self.refusal("distribution", "it belongs to FiniteHorizon with a number of steps")

    def values_by_step(self, model: Definition, policy: Schedule) -> list[Vector]:
        """Find a policy's values before each decision, and after the last."""
        raise self.refusal("values by step", "they belong to FiniteHorizon")

    def laurent_terms(self, model: Definition, policy: Schedule) -> Iterator[Vector]:
        """Expand a policy's discounted values around a discount of 1."""
        raise self.refusal("Laurent series", "it belongs to Average() and Blackwell()")

    def threshold(self, model: Definition, best: Outcome) -> Real:
        """Find the discount above which the optimal policy is discount-optimal."""
        raise self.refusal("threshold", "it belongs to Blackwell()")

    def cesaro_states(self, outcomes: Sequence[Outcome]) -> Indices:
        """List the states whose value is a Cesàro limit."""
        return np.zeros(0, dtype=np.intp)
