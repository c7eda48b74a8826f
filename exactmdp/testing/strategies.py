"""Strategies for models and policies. Each class of model is built, not found by filtering."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from exactmdp.errors import ExactMDPError, RepairWarning, unknown_name
from exactmdp.model.mdp import MDP, MarkovChain
from exactmdp.model.parameters import one_or_many
from exactmdp.typing import State

KINDS = (
    *("any", "communicating", "unichain", "ergodic", "multichain", "periodic", "episodic"),
    *("tie-rich", "nearly-tied", "ill-conditioned"),
)
"""The classes of model that `mdps` can draw."""
_TIED_KINDS = ("tie-rich", "nearly-tied")
_FLOAT_WEIGHTS = st.integers(1, 1000).map(math.sqrt)
_FLOAT_REWARDS = st.integers(-1000, 1000).map(lambda n: 5 * math.sin(n))
"""Unlike Hypothesis's own floats, nearly all of these have 16 or 17 digits."""


@dataclass(frozen=True)
class _Shape:
    kind: str
    size: int
    split: int
    """Where the second closed set of a multichain model starts, or else the period."""

    def candidates(self, state: int, action: int) -> range:
        if self.kind == "multichain" and action == 0:
            return range(self.split) if state < self.split else range(self.split, self.size)
        if self.kind == "periodic":
            return range((state + 1) % self.split, self.size, self.split)
        return range(self.size)

    def required(self, draw: st.DrawFn, state: int, action: int) -> list[int]:
        if self.kind == "ergodic" or (self.kind == "communicating" and action == 0):
            return [(state + 1) % self.size]
        if self.kind == "unichain" and state:
            return [draw(st.integers(0, state - 1))]  # so every policy leads to state 0
        if self.kind == "episodic":
            return [draw(st.integers(state + 1, self.size - 1))]  # and here to the last
        return []


def _distribution(
    draw: st.DrawFn, outcomes: list[Any], lopsided: bool = False, floats: bool = False
) -> dict[Any, Any]:
    if len(outcomes) == 1:
        return {outcomes[0]: 1}
    weights: list[Any] = [draw(_FLOAT_WEIGHTS if floats else st.integers(1, 4)) for _ in outcomes]
    if lopsided:
        weights[0] *= 10 ** draw(st.integers(6, 30))
    total = math.fsum(weights) if floats else Fraction(sum(weights))
    return {outcome: weight / total for outcome, weight in zip(outcomes, weights)}


@st.composite
def _models(
    draw: st.DrawFn,
    sizes: tuple[int, int],
    max_actions: int,
    same_actions: bool,
    kind: str,
    names: list[str],
    rewards: st.SearchStrategy[Any],
    floats: bool,
) -> MDP:
    size = draw(st.integers(*sizes))
    splits = {"multichain": (1, size - 1), "periodic": (2, size)}
    shape = _Shape(kind, size, draw(st.integers(*splits[kind])) if kind in splits else 0)
    counts = st.integers(min(2, max_actions) if kind in _TIED_KINDS else 1, max_actions)
    shared = draw(counts)
    transitions: dict[int, dict[int, Any]] = {state: {} for state in range(size)}
    earned: dict[int, dict[int, Any]] = {state: {} for state in range(size)}
    terminal = [size - 1] * (kind == "episodic")
    for state in range(size - len(terminal)):
        for action in range(shared if same_actions else draw(counts)):
            if kind in _TIED_KINDS and action == 1:
                nudge = (
                    0
                    if kind == "tie-rich"
                    else Fraction(draw(st.sampled_from([1, -1])), 10 ** draw(st.integers(6, 20)))
                )
                transitions[state][1] = transitions[state][0]
                earned[state][1] = earned[state][0] + nudge
                continue
            targets = shape.required(draw, state, action)
            options = st.sampled_from(shape.candidates(state, action))
            least = 2 if kind == "ill-conditioned" else 1 - len(targets)
            targets = list(
                dict.fromkeys(
                    targets + draw(st.lists(options, min_size=least, max_size=3 - len(targets)))
                )
            )
            row = _distribution(draw, targets, kind == "ill-conditioned", floats)
            if names and len(targets) > 1 and draw(st.booleans()):
                name, mass = draw(st.sampled_from(names)), row[targets[0]] + row[targets[1]]
                row |= {targets[0]: f"{mass}*{name}", targets[1]: f"{mass}*(1 - {name})"}
            transitions[state][action], earned[state][action] = row, draw(rewards)
    for name in names:
        state = draw(st.integers(0, size - 1 - len(terminal)))
        earned[state][0] = f"{earned[state][0]} + {name}"
    with warnings.catch_warnings(action="ignore", category=RepairWarning):
        return MDP(transitions, earned, terminal=terminal, assume=[f"0 < {n} < 1" for n in names])


def mdps(
    *,
    min_states: int = 1,
    max_states: int = 5,
    max_actions: int = 3,
    same_actions: bool = True,
    kind: str = "any",
    parameters: Iterable[str] = (),
    rewards: st.SearchStrategy[int | Fraction] | None = None,
    floats: bool = False,
) -> st.SearchStrategy[MDP]:
    """Draw models with states and actions 0, 1, ..., which shrink to tiny ones.

    Parameters
    ----------
    min_states, max_states, max_actions : int
        Bounds on the size; by default 1, 5 and 3.
    same_actions : bool, default True
        Whether every state has every action, as array solvers need.
    kind : str, default "any"
        One of `KINDS`. In an `"episodic"` model every policy reaches a terminal state.
    parameters : iterable of str, optional
        Names to put in, each of which lies in (0, 1).
    rewards : SearchStrategy, optional
        By default small integers.
    floats : bool, default False
        Whether the numbers are floats of 17 digits, whose rows miss 1 by rounding.

    Returns
    -------
    SearchStrategy

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import testing
    >>> from hypothesis import find
    >>> em.classify(find(testing.mdps(kind="multichain"), bool)).unichain
    False
    """
    kind = kind.replace("_", "-").replace(" ", "-")
    if kind not in KINDS:
        raise ExactMDPError(unknown_name("kind", kind, KINDS))
    least = max(min_states, 2 if kind in ("multichain", "periodic", "episodic") else 1)
    if least > max_states or max_actions < 1:
        raise ExactMDPError(f"these models need an action and at least {least} states")
    whole = st.integers(0, 1) if kind == "tie-rich" else st.integers(-5, 5)
    amounts = rewards if rewards is not None else _FLOAT_REWARDS if floats else whole
    names = [str(name) for name in one_or_many(parameters)]
    if floats and names:
        raise ExactMDPError("a row with a parameter cannot be rounded; give floats or parameters")
    return _models((least, max_states), max_actions, same_actions, kind, names, amounts, floats)


def chains(
    *,
    min_states: int = 1,
    max_states: int = 5,
    kind: str = "any",
    parameters: Iterable[str] = (),
    rewards: st.SearchStrategy[int | Fraction] | None = None,
    floats: bool = False,
) -> st.SearchStrategy[MarkovChain]:
    """Draw Markov chains with rewards.

    Parameters
    ----------
    min_states, max_states, kind, parameters, rewards, floats
        As for `mdps`.

    Returns
    -------
    SearchStrategy

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import testing
    >>> from hypothesis import find
    >>> find(testing.chains(kind="periodic"), bool).periods()
    {0: 2, 1: 2}
    """
    return mdps(
        min_states=min_states,
        max_states=max_states,
        max_actions=1,
        kind=kind,
        parameters=parameters,
        rewards=rewards,
        floats=floats,
    ).map(MDP.chain)


def policies(model: MDP, *, randomised: bool = False) -> st.SearchStrategy[dict[State, object]]:
    """Draw policies of a model.

    Parameters
    ----------
    model : MDP
        Any model.
    randomised : bool, default False
        Whether each state gets a distribution over its actions.

    Returns
    -------
    SearchStrategy

    Examples
    --------
    >>> import exactmdp as em
    >>> from exactmdp import testing
    >>> from hypothesis import find
    >>> find(testing.policies(em.examples.repair()), bool)
    {'good': 'wait', 'belt': 'wait', 'engine': 'wait'}
    """
    return _policies(model, randomised)


@st.composite
def _policies(draw: st.DrawFn, model: MDP, randomised: bool) -> dict[State, object]:
    result = {}
    for state in model.states:
        if actions := model.actions(state):
            options = st.sampled_from(actions)
            mixed = st.lists(options, min_size=1, unique=True)
            result[state] = _distribution(draw, draw(mixed)) if randomised else draw(options)
    return result
