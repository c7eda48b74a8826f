"""The model classes in continuous time."""

from collections.abc import Iterable, Mapping

lazy import sympy

from exactmdp.errors import ExactMDPError
from exactmdp.markov.time import generator
from exactmdp.model import from_python
from exactmdp.model.definition import Definition
from exactmdp.model.mdp import MDP, MarkovChain, model_of
from exactmdp.model.origins import Origin
from exactmdp.model.reward_inputs import add_rewards
from exactmdp.model.selections import listed_states
from exactmdp.model.time_inputs import add_reward_rates, from_generator, from_rates
from exactmdp.typing import (
    Action,
    ArrayLike,
    Assumptions,
    MappingLike,
    RewardsLike,
    StartLike,
    State,
    States,
)


class CTMDP(MDP):
    """A Markov decision process in continuous time. It is accepted wherever an `MDP` is.

    Parameters
    ----------
    rates : mapping
        From state to action to `{next state: rate}`. A rate to the same state is allowed.
    reward_rates : mapping, optional
        Earned for each unit of time, by state or by state and action. With `named_rewards`, first
        by name.
    rewards : mapping, optional
        Lumps that are paid at a jump, given as for `MDP`.
    cost_rates : mapping, optional
        In place of `reward_rates`, for a model that is minimised by default.
    terminal, assume, costs, start, named_rewards
        As for `MDP`.

    Examples
    --------
    >>> import exactmdp as em
    >>> rates = {"up": {"run": {"down": 1}}, "down": {"slow": {"up": 2}, "fast": {"up": 9}}}
    >>> machine = em.CTMDP(rates, {"up": 10, "down": {"fast": "-c"}})
    >>> em.solve(machine, em.Average()).breakpoints
    [70/3]
    """

    def __init__(
        self,
        rates: MappingLike[object],
        reward_rates: MappingLike[object] | None = None,
        rewards: MappingLike[object] | None = None,
        *,
        cost_rates: MappingLike[object] | None = None,
        terminal: States = (),
        assume: Assumptions = (),
        costs: MappingLike[object] | None = None,
        start: StartLike = None,
        named_rewards: Mapping[str, MappingLike[object]] | None = None,
    ) -> None:
        draft = from_rates(rates)
        add_rewards(draft, rewards, costs, named_rewards)
        add_reward_rates(draft, reward_rates, cost_rates, rewards is not None or costs is not None)
        vars(self)["_definition"] = from_python.finished(draft, terminal, assume, start)

    def generator_matrix(self, action: Action = None) -> sympy.ImmutableMatrix:
        """Give one action's rates, with minus each row's total on the diagonal.

        Parameters
        ----------
        action : Action, optional
            A chain needs none.

        Returns
        -------
        sympy.ImmutableMatrix
            A state that lacks the action has a row of zeros.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.CTMC({"up": {"down": "a"}, "down": {"up": "b"}}).generator_matrix()
        Matrix([
        [-a,  a],
        [ b, -b]])
        """
        return self._rows_of(action, generator(self._definition.kernel))

    @classmethod
    def _require_probabilities(cls) -> None:
        raise ExactMDPError(f"this reads probabilities; give the rates to {cls.__name__} itself")

    def _as_chain(self, definition: Definition) -> MarkovChain:
        return model_of(definition, CTMC)


class CTMC(MarkovChain, CTMDP):
    """A Markov chain in continuous time. It has a chain's methods, which then count time.

    Parameters
    ----------
    rates : array_like, DataFrame or mapping
        A generator matrix, or from each state to `{next state: rate}`. The diagonal may be left
        out or be 0. A state without a rate is absorbing.
    states : iterable, optional
        The names of a matrix's states; by default 0, 1, ...
    reward_rates, cost_rates : array_like or mapping, optional
        Earned, or paid, for each unit of time in a state. With `named_rewards`, first by name.
    rewards : RewardsLike, optional
        Lumps that are paid at a jump, by state or by state and next state.
    terminal, assume, costs, start, named_rewards
        As for `MDP`.

    Examples
    --------
    >>> import exactmdp as em
    >>> unit = em.CTMC([["-a", "a"], ["b", "-b"]], states=["up", "down"])
    >>> unit.stationary()
    [{'up': b/(a + b), 'down': a/(a + b)}]
    """

    def __init__(
        self,
        rates: ArrayLike | MappingLike[object],
        states: Iterable[State] | None = None,
        reward_rates: RewardsLike | None = None,
        *,
        rewards: RewardsLike | None = None,
        cost_rates: RewardsLike | None = None,
        terminal: States = (),
        assume: Assumptions = (),
        costs: RewardsLike | None = None,
        start: StartLike = None,
        named_rewards: Mapping[str, RewardsLike] | None = None,
    ) -> None:
        terminal = listed_states(terminal)
        draft = from_generator(rates, states, terminal)
        add_rewards(draft, rewards, costs, named_rewards)
        add_reward_rates(draft, reward_rates, cost_rates, rewards is not None or costs is not None)
        vars(self)["_definition"] = from_python.finished(draft, terminal, assume, start)

    def jump_chain(self) -> MarkovChain:
        """Give the chain of the jumps alone, each as one step.

        Returns
        -------
        MarkovChain
            A step earns what is expected of the stay and the jump together.

        Examples
        --------
        >>> import exactmdp as em
        >>> em.CTMC([[-3, 1, 2], [1, -1, 0], [0, 5, -5]]).jump_chain().transition_matrix()[0, :]
        Matrix([[0, 1/3, 2/3]])
        """
        return model_of(self._definition.in_steps(), MarkovChain)


def as_model(definition: Definition, origin: Origin | None = None) -> MDP:
    """In the class that fits it."""
    if definition.is_continuous:
        return model_of(definition, CTMC if definition.kernel.is_chain else CTMDP, origin)
    return model_of(definition, MarkovChain if definition.kernel.is_chain else MDP, origin)
