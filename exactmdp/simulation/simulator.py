"""A seeded simulator that draws exactly from rational probabilities."""

import random
from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Protocol, runtime_checkable

from flint import fmpq

from exactmdp.algebra.rationals import ONE, ZERO, common_multiple, to_fraction
from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.criteria.shared.discounts import read_discount
from exactmdp.criteria.total import Total
from exactmdp.errors import ExactMDPError, counted
from exactmdp.model.mdp import MDP, definition_of
from exactmdp.model.policies import Schedule
from exactmdp.problem import Problem
from exactmdp.typing import Action, NumberLike, PolicyLike, State


@runtime_checkable
class Learner(Protocol):
    """What `Simulator.run` expects of an agent that sees only states and rewards.

    Examples
    --------
    >>> import exactmdp as em
    >>> class Waiter:
    ...     def act(self, state): return "wait"
    ...     def observe(self, state, action, reward, next_state): print(state, reward, next_state)
    >>> run = em.learning.Simulator(em.examples.repair()).run(Waiter(), 1, start="engine")
    engine 0 engine
    """

    def act(self, state: State) -> Action:
        """Choose one of the state's actions."""

    def observe(self, state: State, action: Action, reward: Fraction, next_state: State) -> None:
        """Learn from one step."""


@dataclass(frozen=True, repr=False)
class Run:
    """One run of a `Simulator`.

    Examples
    --------
    >>> import exactmdp as em
    >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
    >>> simulator.run(["repair"] * 3, 2, start="belt").states
    ['belt', 'good', 'good']
    """

    states: list[State]
    """The states visited, one more than there are steps."""
    actions: list[Action]
    """The action of each step."""
    rewards: list[Fraction]
    """The reward of each step."""
    times: list[Fraction] | None = None
    """If actions take time, the clock on arriving in each of `states`."""

    def total(self, discount: NumberLike = 1) -> Fraction:
        """Add up the run's rewards.

        Parameters
        ----------
        discount : NumberLike, default 1
            The factor for each step.

        Returns
        -------
        Fraction

        Examples
        --------
        >>> import exactmdp as em
        >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
        >>> simulator.run(["repair"] * 3, 2, start="belt").total("1/2")
        Fraction(-19, 2)
        """
        factor = read_discount(discount, one_allowed=True)
        if not isinstance(factor, fmpq):
            raise ExactMDPError("a run's discount must be a number")
        if self.times is not None and factor != 1:
            raise ExactMDPError("this run's steps differ in length; discount by its times")
        weight, result = to_fraction(factor), Fraction(0)
        for reward in reversed(self.rewards):
            result = reward + weight * result
        return result

    def __repr__(self) -> str:
        return f"<Run of {counted(len(self.actions), 'step')}>"


class _Lottery:
    """Draws an entry of a row by an integer below the row's common denominator."""

    def __init__(self, rows: Sparse, source: random.Random) -> None:
        self._rows, self._source = rows, source
        self._tables: dict[int, tuple[int, list[int]]] = {}

    def draw(self, row: int) -> int:
        if row not in self._tables:
            begin = int(self._rows.starts[row])
            probabilities = self._rows.entries[begin : self._rows.starts[row + 1]]
            scale = common_multiple(probabilities)
            self._tables[row] = begin, list(accumulate(int((p * scale).p) for p in probabilities))
        begin, bounds = self._tables[row]
        return (
            begin
            if len(bounds) == 1
            else begin + bisect_right(bounds, self._source.randrange(bounds[-1]))
        )


class Simulator:
    """A seeded simulator that draws exactly from rational probabilities.

    Runs start from the state given, or else the model's start, or else its first state.

    Parameters
    ----------
    model : MDP
        Without free parameters.
    seed : int, optional
        The same seed gives the same runs.

    Examples
    --------
    >>> import exactmdp as em
    >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
    >>> simulator.state, simulator.step("repair")
    ('good', ('good', Fraction(-5, 1)))
    """

    def __init__(self, model: MDP, seed: int | None = None) -> None:
        definition_of(model, "a simulation")
        self._problem = Problem.to_solve(model, Total()).require_fractions("a simulation")
        self._model = definition = self._problem.model
        self._source = random.Random(seed)
        self._outcomes = _Lottery(definition.kernel.transitions, self._source)
        self._starts = (
            None if definition.start is None else _Lottery(definition.start, self._source)
        )
        kernel, rates = definition.kernel, definition.reward_rates
        self._rewards = vectors.mapped(
            to_fraction, definition.reward.lumps(kernel).spread(kernel.transitions)
        )
        self._reward_rates = vectors.filled(kernel.choice_count) if rates is None else rates
        self._is_timed, self._index, self._time = definition.is_timed, 0, Fraction(0)
        self.reset()

    def seed(self, seed: int) -> None:
        """Restart the random numbers.

        Parameters
        ----------
        seed : int
            As for `Simulator`.

        Examples
        --------
        >>> import exactmdp as em
        >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
        >>> simulator.seed(7); first = simulator.run("uniform", 9)
        >>> simulator.seed(7); simulator.run("uniform", 9) == first
        True
        """
        self._source.seed(seed)

    @property
    def state(self) -> State:
        """The current state."""
        state: State = self._model.states[self._index]
        return state

    @property
    def time(self) -> Fraction:
        """The time since the last reset; in a model without rates or durations, 0."""
        return self._time

    @property
    def done(self) -> bool:
        """Whether the current state is terminal."""
        return bool(self._model.terminal[self._index])

    def reset(self, start: State = None) -> State:
        """Begin a new run.

        Parameters
        ----------
        start : State, optional
            By default drawn from the model's start.

        Returns
        -------
        State

        Examples
        --------
        >>> import exactmdp as em
        >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
        >>> simulator.reset("belt")
        'belt'
        """
        self._time = Fraction(0)
        if start is None and self._model.start is not None and self._starts is not None:
            self._index = int(self._model.start.columns[self._starts.draw(0)])
        else:
            self._index = 0 if start is None else self._model.index(start)
        return self.state

    def step(self, action: Action) -> tuple[State, Fraction]:
        """Take one action.

        Parameters
        ----------
        action : Action
            One of the current state's.

        Returns
        -------
        tuple
            The next state and the reward.

        Examples
        --------
        >>> import exactmdp as em
        >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
        >>> simulator.step("repair")
        ('good', Fraction(-5, 1))
        """
        if self.done:
            raise ExactMDPError(f"state {self.state!r} is terminal; reset the simulator")
        reward = self._make(self._model.choice(self._index, action))
        return self.state, reward

    def _make(self, choice: int, plan: Sparse | None = None) -> Fraction:
        earned = self._wait(choice, plan) if self._is_timed else None
        branch = self._outcomes.draw(choice)
        self._index = int(self._model.kernel.transitions.columns[branch])
        reward: Fraction = self._rewards[branch]
        return reward if earned is None else reward + earned

    def _wait(self, choice: int, plan: Sparse | None) -> Fraction:
        """Let the time pass, and give what it earns. In continuous time a plan mixes rates."""
        is_continuous, times = self._model.is_continuous, self._model.kernel.times
        shares = plan.row(self._index) if plan is not None and is_continuous else {choice: ONE}
        wait = to_fraction(1 / sum((w / times[c] for c, w in shares.items()), ZERO))
        wait *= Fraction(self._source.expovariate(1)) if is_continuous else 1
        self._time += wait
        return wait * to_fraction(sum((w * self._reward_rates[c] for c, w in shares.items()), ZERO))

    def run(self, agent: PolicyLike | Learner, steps: int, start: State = None) -> Run:
        """Follow a policy, or let a learner act, until the steps are up or the state is terminal.

        Parameters
        ----------
        agent : PolicyLike or Learner
            What chooses the actions.
        steps : int
            The most to take.
        start : State, optional
            As for `reset`.

        Returns
        -------
        Run

        Examples
        --------
        >>> import exactmdp as em
        >>> simulator = em.learning.Simulator(em.examples.repair(), seed=1)
        >>> simulator.run("uniform", 100)
        <Run of 100 steps>
        """
        schedule: Schedule | None = None
        learner = agent if isinstance(agent, Learner) else None  # once: testing a protocol is slow
        if not isinstance(agent, Learner):
            schedule = self._problem.with_policy(agent).require_fractions("a simulation").policy
        if isinstance(schedule, tuple) and len(schedule) < steps:
            raise ExactMDPError(f"the policy has only {counted(len(schedule), 'step')}")
        plans = (
            [] if schedule is None else [*schedule] if isinstance(schedule, tuple) else [schedule]
        )
        lotteries = [_Lottery(self._model.shares_of_jumps(plan), self._source) for plan in plans]
        run = Run([self.reset(start)], [], [], [self._time] if self._is_timed else None)
        for step in range(steps):
            if self.done:
                break
            if learner is not None:
                action = learner.act(run.states[-1])
                reward = self.step(action)[1]
                learner.observe(run.states[-1], action, reward, self.state)
            else:
                turn = step % len(plans)
                choice = int(plans[turn].columns[lotteries[turn].draw(self._index)])
                action, reward = self._model.actions[choice], self._make(choice, plans[turn])
            run.states.append(self.state)
            run.actions.append(action)
            run.rewards.append(reward)
            if run.times is not None:
                run.times.append(self._time)
        return run
