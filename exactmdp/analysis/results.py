"""What every result has, and what `evaluate` returns."""

from concurrent.futures import Executor
from functools import cached_property

lazy import sympy

from exactmdp.algebra.scalars import variable
from exactmdp.algebra.text.symbolic import domain_condition, to_sympy
from exactmdp.analysis.answers import Answer, ByCell
from exactmdp.analysis.curves import Curve
from exactmdp.analysis.derivation import Derivation, Lesson, derive
from exactmdp.analysis.grids import GridValues, GridView
from exactmdp.analysis.sweeps import Sweep, tabulate
from exactmdp.criteria.base import Criterion
from exactmdp.errors import NotApplicableError, counted
from exactmdp.model.display import Facade
from exactmdp.model.views import ActionValues, Picks, StateValues, transition_view
from exactmdp.progress import time_limit as limited
from exactmdp.typing import (
    ArrayLike,
    GridLike,
    MappingLike,
    Method,
    NumberLike,
    ParameterValues,
    PolicyLike,
    Quantity,
    State,
)


class Result(Facade[Answer]):
    """Exact values by state: the base class of `Evaluation`, `Solution` and `Piece`.

    An exact value is computed when it is first read, which can take far longer than solving.
    `values`, `gain`, `bias` and `q` also give proved `decimals`, and floats with `numpy.asarray`.

    Examples
    --------
    >>> import exactmdp as em
    >>> result = em.solve(em.examples.repair(), em.Discounted("9/10"))
    >>> result.values["belt"], result.q["belt", "repair"]
    (408/23, 289/23)
    """

    @property
    def criterion(self) -> Criterion:
        """What was asked, with any values of its parameters put in."""
        return self._record.problem.criterion

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The free parameters, by name."""
        symbols = self._record.model.symbols
        return tuple(to_sympy(variable(name), symbols) for name in self._record.problem.names)

    @property
    def domain(self) -> sympy.Basic:
        """The condition under which the formulas are claimed."""
        return domain_condition(self._record.problem.domain, self._record.model.symbols)

    def _by_state(self, by_cell: ByCell, quantity: str = "") -> StateValues:
        answer = self._record
        numbers = None if answer.has_branches else by_cell[0]
        return StateValues(answer.model, answer.reader(by_cell, quantity), numbers)

    @cached_property
    def values(self) -> StateValues:
        """Each state's value: a number, a formula, a `Piecewise`, or an infinity."""
        return self._by_state(self._record.by_cell("values"), "values")

    @cached_property
    def q(self) -> ActionValues:
        """The value of taking each action once, as `q[state][action]` or `q[state, action]`."""
        answer = self._record
        numbers = None if answer.has_branches else answer.q_values[0]
        return ActionValues(answer.model, answer.reader(answer.q_values, "q"), numbers)

    @property
    def values_by_step(self) -> list[StateValues]:
        """With a finite horizon: the values before each decision, and then the terminal ones."""
        return [*map(self._by_state, self._record.values_by_step)]

    @property
    def gain(self) -> StateValues:
        """Under `Average` and `Blackwell`: the reward per step, which is also `values`."""
        self.criterion.quantity_named("gain")
        return self.values

    @cached_property
    def bias(self) -> StateValues:
        """Under `Average` and `Blackwell`: the expected total of the reward less the gain."""
        return self._by_state(self._record.by_cell(self.criterion.quantity_named("bias")), "bias")

    @property
    def bias_span(self) -> sympy.Expr:
        """The largest bias less the smallest."""
        biases = self.bias.values()
        if not self._record.problem.names:
            return to_sympy(self._record.bias_span()[0], {})
        return sympy.Max(*biases, evaluate=False) - sympy.Min(*biases, evaluate=False)

    @cached_property
    def variance(self) -> StateValues:
        """The variance of the policy's return; under `Average`, of the total by time t, over t."""
        return self._by_state(self._record.variances, "variance")

    def distribution(
        self, state: State, *, time_limit: float | None = None
    ) -> dict[sympy.Expr, sympy.Expr]:
        """Find the whole law of the return over a finite horizon.

        Parameters
        ----------
        state : State
            Where it starts.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        dict
            From each return, ascending, to its probability.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.evaluate(em.examples.weather(), None, em.FiniteHorizon(3)).distribution("dry")
        {1: 3/25, 2: 6/25, 3: 16/25}
        """
        with limited(time_limit):
            law, symbols = self._record.return_law(state), self._record.model.symbols
        return {to_sympy(total, symbols): to_sympy(p, symbols) for total, p in law.items()}

    @property
    def start_value(self) -> sympy.Expr | None:
        """The expected value from the model's start; `None` if it has no start."""
        model = self._record.model
        if model.start is None:
            return None
        if (means := self._record.start_values()) is not None:
            return self._record.reader(means, "values")(0)
        weights = (to_sympy(weight, model.symbols) for weight in model.start.entries)
        return sum(w * self.values[s] for w, s in zip(weights, model.named(model.start.columns)))

    @property
    def nature(self) -> Picks:
        """With intervals: the probabilities that nature picks, by state, action and next state.

        With a finite horizon they are those of the first step.
        """
        return self.nature_by_step[0]

    @cached_property
    def nature_by_step(self) -> list[Picks]:
        """With intervals and a finite horizon, `nature` at each step."""
        answer = self._record
        if not answer.model.has_intervals:
            raise NotApplicableError("the model has no intervals, so nature has no choice")
        picked = answer.model_behind(answer.only_outcome("nature's pick"))
        return [transition_view(stage) for stage in picked.stages or [picked]]

    @property
    def cesaro_states(self) -> tuple[State, ...]:
        """Under `Total`: the states whose partial sums can oscillate, and have a Cesàro limit."""
        return self._record.model.named(self.criterion.cesaro_states(self._record.outcomes))

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.notes

    def laurent(self, order: int, *, time_limit: float | None = None) -> dict[int, StateValues]:
        """Expand the policy's discounted value as (1 + ρ) Σ ρⁿ yₙ, where ρ = (1 - γ)/γ.

        Parameters
        ----------
        order : int
            The last term. Term -1 is the gain, and term 0 the bias.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        dict
            From n to yₙ, by state.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.weather(), em.Average()).laurent(1)[1]
        {'dry': -25/27, 'wet': 50/27}
        """
        with limited(time_limit):
            return {n: self._by_state(term) for n, term in self._record.laurent(order).items()}

    def steps(
        self,
        start: PolicyLike = None,
        sweeps: int = 0,
        *,
        method: Method | None = None,
        initial: MappingLike[NumberLike] | ArrayLike | NumberLike | None = None,
        pin: State = None,
        time_limit: float | None = None,
    ) -> Derivation:
        """Work the problem as on a blackboard.

        Parameters
        ----------
        start : PolicyLike, optional
            The policy from which policy iteration starts.
        sweeps : int, default 0
            How many sweeps of value iteration to show too; under that method, 5 unless given.
        method : {"policy-iteration", "value-iteration", "q-iteration", "linear-program"}, optional
            By default policy iteration, or backward induction for a horizon.
        initial : mapping, array_like or number, optional
            The values from which the sweeps start; 0 where none is given.
        pin : State, optional
            For average reward: work with relative values, which are 0 in this state.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        Derivation

        Examples
        --------
        >>> import exactmdp as em
        >>> print(em.solve(em.examples.weather(), em.Discounted("1/2")).steps())
        The equations
        <BLANKLINE>
        one step ahead
        ------------------------------------------
        V(dry) = 1 + 1/2 (4/5 V(dry) + 1/5 V(wet))
        V(wet) = 1/2 (2/5 V(dry) + 3/5 V(wet))
        <BLANKLINE>
        as a linear system
        -----------------------------
        3/5 V(dry) - 1/10 V(wet) = 1
        -1/5 V(dry) + 7/10 V(wet) = 0
        <BLANKLINE>
        state    solution    decimal
        -------  ----------  ---------
        dry      7/4         1.75
        wet      1/2         0.5
        """
        with limited(time_limit):
            return Derivation(derive(self._record, Lesson(start, sweeps, method, initial, pin)))

    def grid(self) -> GridView:
        """Lay the values and the actions out as a grid, if the states are pairs of whole numbers.

        The first number is the row, unless actions named for directions show otherwise. With
        free parameters there is a grid for each piece.

        Returns
        -------
        GridView

        Examples
        --------
        >>> import exactmdp as em
        >>> world = em.MDP.from_grid([". +1", "S ."], step_reward=-1)
        >>> print(em.solve(world, em.Total()).grid())
            0      1
        --  -----  ------
        0   → 0    exit 1
        1   ↑→ -1  ↑ 0
        <BLANKLINE>
        Not on the grid: end
        """
        return GridView(GridValues.of(self._record))

    def curve(self, state: State, quantity: Quantity = "values") -> Curve:
        """Take one state's value as a function of one or two parameters, to ask questions of.

        Parameters
        ----------
        state : State
            One of the model's states.
        quantity : {"values", "gain", "bias"}, default "values"
            Which of its numbers.

        Returns
        -------
        Curve

        Examples
        --------
        >>> import exactmdp as em
        >>> em.solve(em.examples.repair(p_e="p"), em.Average()).curve("good").at_least(2)
        Interval.Lopen(0, -1/12 + sqrt(7)/12)
        """
        answer = self._record
        answer.problem.require_field("curve")
        return Curve(answer, answer.model.index(state), self.criterion.quantity_named(quantity))

    def sweep(
        self,
        grid: GridLike,
        quantity: Quantity = "values",
        *,
        executor: Executor | None = None,
        time_limit: float | None = None,
    ) -> Sweep:
        """Tabulate the formulas on a grid. Points that they do not cover are solved afresh.

        Parameters
        ----------
        grid, quantity, executor, time_limit
            As for `exactmdp.sweep`.

        Returns
        -------
        Sweep

        Examples
        --------
        >>> import exactmdp as em
        >>> best = em.solve(em.examples.repair(p_e="p"), em.Average())
        >>> best.sweep({"p": ["1/10", "1/2"]}).rows()
        [(1/10, 25/11, 25/11, 25/11), (1/2, 0, 0, 0)]
        """
        problem = self._record.problem
        known = None if problem.criterion.is_formula_in_time else self._record.partition
        with limited(time_limit):
            return Sweep(tabulate(problem, grid, quantity, executor, known))

    def __repr__(self) -> str:
        count = len(self._record.outcomes)
        body = f"values={self.values!r}" if count == 1 else counted(count, "piece")
        return f"<{type(self).__name__}: {self.criterion.describe()}; {body}>"


class Evaluation(Result):
    """The values of a given policy, as `evaluate` returns them.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.evaluate(em.examples.repair(), "uniform", em.Average())
    <Evaluation: average reward; values={'good': -95/91, 'belt': -95/91, 'engine': -95/91}>
    """

    def at(self, values: ParameterValues, *, time_limit: float | None = None) -> Evaluation:
        """Evaluate afresh with some parameters set, so that boundary values work too.

        Parameters
        ----------
        values : mapping
            By name or by symbol.
        time_limit : float, optional
            In seconds.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> import exactmdp as em
        >>> result = em.evaluate(em.examples.weather("a", "b"), None, em.Average())
        >>> result.at({"a": 0}).gain
        {'dry': 1, 'wet': 1}
        """
        return Evaluation(self._record.at(values, time_limit))
