"""Two small models to try things on. The examples in the docstrings use them."""

from exactmdp.model.mdp import MDP, MarkovChain
from exactmdp.typing import NumberLike

__all__ = ["repair", "weather"]


def repair(p_e: NumberLike = "1/6", p_c: NumberLike = "1/3") -> MDP:
    """Build a machine that earns 5 a step, 3 with a broken belt and nothing with a broken engine.

    It can `"wait"`, or `"repair"` at a cost.

    Parameters
    ----------
    p_e, p_c : NumberLike
        The probabilities that the engine and the belt fail. Give a name to keep one free.

    Returns
    -------
    MDP

    Examples
    --------
    >>> import exactmdp as em
    >>> em.examples.repair(p_e="p")
    <MDP: 3 states, 6 choices; parameters p>
    """
    wear = {"good": "(1 - p_e)*(1 - p_c)", "belt": "(1 - p_e)*p_c", "engine": "p_e"}
    transitions = {
        "good": {"wait": wear, "repair": "good"},
        "belt": {"wait": {"belt": "1 - p_e", "engine": "p_e"}, "repair": "good"},
        "engine": {"wait": "engine", "repair": "good"},
    }
    rewards = {
        "good": {"wait": 5, "repair": -5},
        "belt": {"wait": 3, "repair": -7},
        "engine": {"wait": 0, "repair": -10},
    }
    model = MDP(transitions, rewards)
    return model.subs({"p_e": p_e, "p_c": p_c})


def weather(a: NumberLike = "1/5", b: NumberLike = "2/5") -> MarkovChain:
    """Build a chain of `"dry"` and `"wet"` days that earns 1 on a dry one.

    Parameters
    ----------
    a, b : NumberLike
        The probabilities that a dry day turns wet, and a wet one dry.

    Returns
    -------
    MarkovChain

    Examples
    --------
    >>> import exactmdp as em
    >>> em.examples.weather("a", "b").stationary()
    [{'dry': b/(a + b), 'wet': a/(a + b)}]
    """
    chain = MarkovChain([["1 - a", "a"], ["b", "1 - b"]], states=["dry", "wet"], rewards=[1, 0])
    return chain.subs({"a": a, "b": b})
