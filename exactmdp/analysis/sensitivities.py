"""`sensitivity`: how the answer moves with each parameter."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from flint import fmpq
lazy import sympy

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.symbolic import to_sympy
from exactmdp.analysis.effects import STATIONARY, Contrast, Findings, Study
from exactmdp.analysis.results import Evaluation
from exactmdp.analysis.solutions import Solution
from exactmdp.arrays.sparse import Sparse
from exactmdp.criteria.base import Criterion
from exactmdp.errors import ExactMDPError, NotApplicableError, UnknownNameError, unknown_name
from exactmdp.model.display import Displayed
from exactmdp.model.mdp import MDP, any_definition_of, model_of, with_free
from exactmdp.model.parameters import by_name
from exactmdp.model.ranges import read_ranges
from exactmdp.model.views import StateMap
from exactmdp.problem import Problem
from exactmdp.typing import Goal, Nature, Parameter, ParameterValues, PolicyLike, RangesLike, State


class _ParameterMap[T](Mapping[Any, T]):
    """Keyed by a parameter's symbol or name. Each item is computed when it is first read."""

    def __init__(self, study: Study, for_name: Callable[[str], T]) -> None:
        self._names, self._symbols, self._for_name = (
            study.names,
            study.problem.model.symbols,
            for_name,
        )

    def __getitem__(self, parameter: Any) -> T:
        if str(parameter) not in self._names:
            raise UnknownNameError(unknown_name("parameter", parameter, self._names))
        return self._for_name(str(parameter))

    def __iter__(self) -> Iterator[Any]:
        return (to_sympy(variable(name), self._symbols) for name in self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


class Effects:
    """The derivatives of one quantity, each read as `[parameter][state]`.

    `nan` marks what is undefined.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.examples.repair("p_e", "p_c")
    >>> found = em.sensitivity(model, em.Average(), at={"p_e": "1/6", "p_c": "1/3"})
    >>> found.bias.derivatives["p_e"]
    {'good': -12519/2744, 'belt': 6003/2744, 'engine': 7263/2744}
    """

    _study: Study
    _quantity: str

    def __init__(self, study: Study, quantity: str) -> None:
        vars(self).update(_study=study, _quantity=quantity)

    def _table(
        self, cell: Callable[[str, str, int], Any]
    ) -> Mapping[Parameter, Mapping[State, Any]]:
        problem, quantity = self._study.problem, self._quantity

        def read(name: str, state: int) -> Any:
            found = cell(quantity, name, state)
            return tuple(map(self._sympy, found)) if isinstance(found, list) else self._sympy(found)

        return _ParameterMap(
            self._study, lambda name: StateMap(problem.model, lambda s: read(name, s))
        )

    def _sympy(self, value: Any) -> Any:
        return to_sympy(value, self._study.problem.model.symbols)

    @property
    def derivatives(self) -> Mapping[Parameter, Mapping[State, sympy.Expr]]:
        """At the point; `nan` at a kink, where `one_sided` has both slopes."""
        return self._table(lambda *place: self._study.effect(*place).slope)

    @property
    def one_sided(self) -> Mapping[Parameter, Mapping[State, tuple[sympy.Expr, sympy.Expr]]]:
        """The derivatives from the left and from the right."""
        return self._table(lambda q, name, s: [side[s] for side in self._study.sides(q, name)])

    @property
    def elasticities(self) -> Mapping[Parameter, Mapping[State, sympy.Expr]]:
        """The derivative times the parameter over the quantity: per cent for one per cent."""
        return self._table(lambda *place: self._study.effect(*place).elasticity)

    @property
    def formulas(self) -> Mapping[Parameter, Mapping[State, sympy.Expr]]:
        """The derivatives as formulas, which hold wherever the point's policy is optimal."""
        return self._table(self._study.formula)

    @property
    def elasticity_formulas(self) -> Mapping[Parameter, Mapping[State, sympy.Expr]]:
        """Likewise the elasticities."""
        return self._table(lambda q, name, s: self._study.formula(q, name, s, relative=True))

    @property
    def swings(self) -> Mapping[Parameter, Mapping[State, tuple[sympy.Expr, sympy.Expr]]]:
        """The quantity itself, with one parameter alone at each end of its range."""
        study = self._study

        def ends(quantity: str, name: str, state: int) -> list[Any]:
            if name not in study.problem.model.ranges:
                raise NotApplicableError(f"{name} has no range; give one with ranges=")
            return [
                study.moved(quantity, state, {name: x})[0] for x in study.problem.model.ranges[name]
            ]

        return self._table(ends)

    def ranking(self, state: State = None) -> list[sympy.Symbol]:
        """Order the parameters by the size of their elasticities, the largest first.

        Parameters
        ----------
        state : State, optional
            By default the model's start, or else its first state.

        Returns
        -------
        list of sympy.Symbol

        Examples
        --------
        >>> import exactmdp as em
        >>> model = em.examples.repair("p_e", "p_c")
        >>> found = em.sensitivity(model, em.Average(), at={"p_e": "1/6", "p_c": "1/3"})
        >>> found.ranking()
        [p_e, p_c]
        """
        index = None if state is None else self._study.problem.model.index(state)
        return [self._sympy(variable(e.name)) for e in self._study.ranked(self._quantity, index)]


def study_of(effects: Effects) -> tuple[Study, str]:
    """The study behind them, and their quantity."""
    if not isinstance(effects, Effects):
        raise ExactMDPError("give the result of sensitivity()")
    return effects._study, effects._quantity


class Sensitivity(Effects, Displayed):
    """The effects on the values, as `sensitivity` returns them.

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.examples.repair("p_e", "p_c")
    >>> found = em.sensitivity(model, em.Average(), at={"p_e": "1/6", "p_c": "1/3"})
    >>> found.elasticities["p_e"]["good"], found.intervals["p_e"]
    (-471/700, Interval.open(0, 1/20 + sqrt(61)/20))
    """

    @property
    def solution(self) -> Solution | Evaluation:
        """The answer at the point itself."""
        answer = self._study.answer
        return Solution(answer) if answer.problem.policy is None else Evaluation(answer)

    @property
    def gain(self) -> Effects:
        """Under `Average` and `Blackwell`: the effects on the gain."""
        return Effects(self._study, self._study.problem.criterion.quantity_named("gain"))

    @property
    def bias(self) -> Effects:
        """Under `Average` and `Blackwell`: the effects on the bias."""
        return Effects(self._study, self._study.problem.criterion.quantity_named("bias"))

    @property
    def stationary(self) -> Effects:
        """The effects on each state's stationary probability in its class, under the policy."""
        if self._study.problem.policy is not None:
            raise NotApplicableError("a policy for each step has no stationary distribution")
        self._study.problem.model.require_plain("a stationary distribution")
        return Effects(self._study, STATIONARY)

    @property
    def intervals(self) -> Mapping[Parameter, sympy.Set]:
        """The interval in which each parameter, moving alone, keeps the policy optimal."""
        return _ParameterMap(self._study, lambda name: self._study.interval(name).to_set())

    @property
    def _shown(self) -> Findings:
        return Findings.of(self._study)

    def __repr__(self) -> str:
        problem, names = self._study.problem, ", ".join(self._study.names)
        return f"<Sensitivity: {problem.criterion.describe()}; parameters {names}>"


def sensitivity(
    model: MDP,
    criterion: Criterion,
    *,
    at: ParameterValues | None = None,
    ranges: RangesLike | None = None,
    policy: PolicyLike = None,
    versus: PolicyLike = None,
    goal: Goal | None = None,
    nature: Nature = "worst",
    time_limit: float | None = None,
) -> Sensitivity:
    """Find how the optimal values move with each parameter, at one point.

    The derivatives come from numeric solves, so many parameters are no obstacle.

    Parameters
    ----------
    model, criterion, goal, nature
        As for `solve`.
    at : mapping, optional
        A number, inside the domain, for each free parameter and for any other that is to be
        studied. By default all the parameters are studied at their own values.
    ranges : mapping, optional
        For `swings` and the tornado: the two ends for some parameters, in place of the model's.
    policy : PolicyLike, optional
        Study this policy's values in place of the optimal ones.
    versus : PolicyLike, optional
        With `policy`: study its values less those of this one.
    time_limit : float, optional
        In seconds, for each part of the result. A part is computed when it is first read.

    Returns
    -------
    Sensitivity

    Examples
    --------
    >>> import exactmdp as em
    >>> model = em.examples.repair("p_e", "p_c")
    >>> found = em.sensitivity(model, em.Average(), at={"p_e": "1/6", "p_c": "1/3"})
    >>> found.derivatives["p_e"]["good"], found.derivatives["p_c"]["good"]
    (-1413/196, -135/112)
    """
    definition, given = any_definition_of(model), read_ranges(ranges)
    own = {name: x for name, x in definition.fixed.items() if name in definition.adjustable}
    chosen = by_name(own if at is None else at)
    point = {**definition.usual, **{n: own[n] for n in given if n in own}, **chosen}
    definition = any_definition_of(with_free(model, point))
    model = model_of(replace(definition, ranges={**definition.ranges, **given}), MDP)
    if versus is not None and policy is None:
        raise ExactMDPError("versus is compared with a given policy; give that too")
    policies = [policy] if versus is None else [policy, versus]
    problems = [Problem.to_solve_or_evaluate(model, criterion, goal, x, nature) for x in policies]
    used = {name for problem in problems for name in problem.names}
    known = {*used, *definition.all_parameters, *definition.usual}
    for name in {*chosen, *given} - known:
        raise ExactMDPError(unknown_name("parameter", name, sorted(known)))
    if not used:
        raise ExactMDPError("the model has no parameters to study; name them in at=")
    inner: dict[str, fmpq] = {}
    for problem in (problems := [*map(_as_chain, problems)]):
        problem.require_field("sensitivities").require_rational("a sensitivity")
        inner |= problem.read_inner_point({n: x for n, x in point.items() if n in problem.names})
    if versus is None:
        return Sensitivity(Study(problems[0], inner, time_limit), "values")
    return Sensitivity(Contrast(problems[0], inner, time_limit, versus=problems[1]), "values")


def _as_chain(problem: Problem) -> Problem:
    """A stationary policy is studied as its chain, unless nature answers each of its actions."""
    if not isinstance(problem.policy, Sparse) or problem.model.has_intervals:
        return problem
    return replace(problem, model=problem.model.chain_of(problem.policy), policy=None)
