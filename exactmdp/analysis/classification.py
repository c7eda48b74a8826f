"""The structure of a model: its classes of MDP, end components and diameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

lazy import sympy

from exactmdp.analysis.answers import Answer
from exactmdp.analysis.chain_working import chain_working
from exactmdp.analysis.derivation import Derivation
from exactmdp.analysis.solving import solve
from exactmdp.arrays.types import Indices
from exactmdp.criteria.average import Average
from exactmdp.criteria.diameter import Diameter, WorstPair
from exactmdp.errors import ExactMDPError, listed
from exactmdp.markov.classes import Classes
from exactmdp.markov.reachability import end_components, unreachable_pair
from exactmdp.markov.unichain import UndecidedError, avoidable_state, multichain_policy
from exactmdp.model.definition import Definition
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.problem import Problem
from exactmdp.progress import time_limit as limited
from exactmdp.solvers.outcomes import Outcome
from exactmdp.typing import Action, State

SEARCH_BUDGET = 20_000


@dataclass(frozen=True)
class Witness:
    """Why a model lacks a property.

    Examples
    --------
    >>> import exactmdp as em
    >>> print(em.classify(em.examples.repair()).witnesses["ergodic"])
    under good=wait, belt=wait, engine=wait, engine never leads to good
    """

    reason: str
    """In words."""
    pair: tuple[State, State] | None = None
    """A state, and one that is never reached from it."""
    policy: Mapping[State, Action] | None = None
    """The policy under which that happens, if it takes one."""
    classes: tuple[tuple[State, ...], ...] = ()
    """Disjoint sets of states in which the process can stay for ever."""

    def __str__(self) -> str:
        return self.reason


@dataclass(frozen=True, eq=False)
class Classification(Displayed):
    """A model's structure, as `classify` returns it.

    With parameters, it holds throughout their domain, where the graph does not change.

    Examples
    --------
    >>> import exactmdp as em
    >>> found = em.classify(em.examples.repair())
    >>> found.communicating, found.diameter, found.diameter_pair
    (True, 6, ('good', 'engine'))
    """

    communicating: bool
    """Whether some policy leads from any state to any other."""
    weakly_communicating: bool
    """Whether that holds apart from states that are transient under every policy."""
    unichain: bool | None
    """Whether every policy has one recurrent class; `None` if that needs a larger budget."""
    ergodic: bool
    """Whether every policy's chain is irreducible."""
    witnesses: Mapping[str, Witness] = field(repr=False)
    """For each property that is false, by its name."""
    end_components: list[dict[State, tuple[Action, ...]]] = field(repr=False)
    """The maximal end components, each from state to the actions that stay inside."""
    _model: MDP = field(repr=False)

    def steps(self) -> Derivation:
        """Derive a chain's classes, balance equations and absorption results.

        Returns
        -------
        Derivation

        Examples
        --------
        >>> import exactmdp as em
        >>> "pi(dry) = 4/5 pi(dry) + 2/5 pi(wet)" in str(em.classify(em.examples.weather()).steps())
        True
        """
        return Derivation(chain_working(definition_of(self._model, "the working")))

    @cached_property
    def _diameter(self) -> Answer:
        return diameter_of(definition_of(self._model, "the diameter"))

    @property
    def diameter(self) -> sympy.Expr:
        """As `exactmdp.diameter` gives it."""
        return self._diameter.reader(self._diameter.by_cell("values"), "values")(0)

    @property
    def diameter_pair(self) -> tuple[State, ...]:
        """From and to which state the least expected travel time is longest."""
        return worst_pair(self._diameter, self._diameter.only_outcome("the worst pair"))

    @cached_property
    def bias_span(self) -> sympy.Expr:
        """The span of the optimal bias."""
        return solve(self._model, Average()).bias_span


def diameter_of(model: Definition, seconds: float | None = None) -> Answer:
    return Answer.to(Problem(replace(model.without_rewards(), start=None), Diameter(), -1), seconds)


def worst_pair(answer: Answer, outcome: Outcome) -> tuple[State, ...]:
    assert isinstance(outcome, WorstPair)
    return answer.model.named(outcome.pair)


def diameter(model: MDP, *, time_limit: float | None = None) -> sympy.Expr:
    """Find the least expected travel time between the worst pair of states.

    Parameters
    ----------
    model, time_limit
        As for `solve`.

    Returns
    -------
    sympy.Expr
        A number or a function of the parameters; `oo` unless the model is communicating.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.diameter(em.examples.repair())
    6
    """
    answer = diameter_of(definition_of(model, "the diameter"), time_limit)
    return answer.reader(answer.by_cell("values"), "values")(0)


def classify(
    model: MDP, *, budget: int = SEARCH_BUDGET, time_limit: float | None = None
) -> Classification:
    """Decide whether a model is communicating, weakly communicating, unichain or ergodic.

    Parameters
    ----------
    model : MDP
        Or a `MarkovChain`.
    budget : int, default 20000
        The steps of the search that decides unichain, a question that is NP-hard in general.
        It stops after a fiftieth of them if it is far from either answer.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    Classification

    Examples
    --------
    >>> import exactmdp as em
    >>> em.classify(em.examples.repair())
    Classification(communicating=True, weakly_communicating=True, unichain=False, ergodic=False)
    """
    if not isinstance(budget, int) or budget < 0:
        raise ExactMDPError("the budget must be a number of search steps")
    with limited(time_limit):
        return _classified(model, budget)


def _classified(model: MDP, budget: int) -> Classification:
    definition = definition_of(model, "a classification")
    kernel = definition.kernel
    components, inside = end_components(kernel)
    witnesses: dict[str, Witness] = {}

    if (apart := unreachable_pair(kernel)) is not None:
        source, target = definition.named(apart)
        reason = f"no policy leads from {source} to {target}"
        witnesses["communicating"] = Witness(reason, (source, target))
        witnesses["ergodic"] = _reducible(definition, kernel.choice_starts[:-1], apart)
    elif not kernel.is_chain and (avoided := avoidable_state(kernel)) is not None:
        state, choices = avoided
        closed = Classes(kernel.size, *kernel.following(choices).edges()).closed
        stuck = next(int(members[0]) for members in closed if state not in members)
        witnesses["ergodic"] = _reducible(definition, choices, (stuck, state))

    decided = True
    if len(components) > 1:
        first, second = (definition.named(members) for members in components[:2])
        witnesses["weakly_communicating"] = Witness(
            f"the process can stay for ever in {{{listed(first)}}} or in {{{listed(second)}}}, "
            "and cannot pass both ways between them for certain",
            classes=(first, second),
        )
        witnesses["unichain"] = _multichain(definition, kernel.first_choices(inside))
    elif "ergodic" in witnesses and not kernel.is_chain:
        try:
            # Each step costs time in proportion to the model, so large models get fewer.
            steps = budget * 2000 // max(2000, kernel.choice_count)
            if (policy := multichain_policy(kernel, inside, steps)) is not None:
                witnesses["unichain"] = _multichain(definition, policy)
        except UndecidedError:
            decided = False

    return Classification(
        communicating="communicating" not in witnesses,
        weakly_communicating="weakly_communicating" not in witnesses,
        unichain="unichain" not in witnesses if decided else None,
        ergodic="ergodic" not in witnesses,
        witnesses=witnesses,
        end_components=[
            {definition.states[s]: definition.actions_among(s, inside) for s in members.tolist()}
            for members in components
        ],
        _model=model,
    )


def _under(definition: Definition, policy: Mapping[Any, Any]) -> str:
    if definition.kernel.is_chain:
        return ""
    return f"under {listed(f'{state}={action}' for state, action in policy.items())}, "


def _reducible(definition: Definition, choices: Indices, pair: tuple[int, int]) -> Witness:
    policy, (source, target) = definition.policy_of(choices), definition.named(pair)
    reason = f"{_under(definition, policy)}{source} never leads to {target}"
    return Witness(reason, (source, target), policy)


def _multichain(definition: Definition, choices: Indices) -> Witness:
    kernel, policy = definition.kernel, definition.policy_of(choices)
    closed = Classes(kernel.size, *kernel.following(choices).edges()).closed
    classes = tuple(definition.named(members) for members in closed)
    shown = listed((f"{{{listed(members, 4)}}}" for members in classes), 3)
    return Witness(
        f"{_under(definition, policy)}the recurrent classes are {shown}", None, policy, classes
    )
