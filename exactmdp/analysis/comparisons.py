"""`compare`: named policies side by side."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

lazy import sympy

from exactmdp.algebra.text.decimals import checked_digits
from exactmdp.algebra.text.inputs import Symbols
from exactmdp.algebra.text.symbolic import real_to_sympy, to_sympy
from exactmdp.analysis.comparing import Compared
from exactmdp.analysis.dominance import Dominance
from exactmdp.arrays import vectors
from exactmdp.arrays.digits import brief_text, to_decimals
from exactmdp.arrays.types import Vector
from exactmdp.criteria.base import Criterion
from exactmdp.errors import (
    ExactMDPError,
    NotApplicableError,
    UnknownNameError,
    listed,
    unknown_name,
)
from exactmdp.model.display import Facade
from exactmdp.model.mdp import MDP, any_definition_of
from exactmdp.progress import time_limit as limited
from exactmdp.typing import Counting, Expr, PolicyLike, State


class NamedValues(Mapping[str, "sympy.Expr"]):
    """A read-only mapping from names to exact values, each found when it is first read.

    Examples
    --------
    >>> import exactmdp as em
    >>> found = em.compare(em.examples.repair(), em.Discounted("9/10"), {"run on": "wait"})
    >>> found.values["run on"]
    {'reward': 16}
    """

    def __init__(self, entries: Mapping[str, Vector], symbols: Symbols) -> None:
        self._entries, self._symbols = entries, symbols

    def __getitem__(self, name: str) -> sympy.Expr:
        if name not in self._entries:
            raise UnknownNameError(unknown_name("name", name, self._entries))
        return to_sympy(self._entries[name][0], self._symbols)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def decimals(self, digits: int) -> dict[str, Decimal]:
        """Give each value as a decimal that is proved to within one unit of its last digit.

        Parameters
        ----------
        digits : int
            The number of significant digits.

        Returns
        -------
        dict

        Examples
        --------
        >>> import exactmdp as em
        >>> found = em.compare(em.examples.repair(), em.Discounted("1/2"), {"run on": "wait"})
        >>> found.values["run on"].decimals(4)
        {'reward': Decimal('7.912')}
        """
        if any(map(vectors.has_parameters, self._entries.values())):
            raise ExactMDPError("only numbers make decimals; give the parameters values")
        return {
            name: to_decimals(x, checked_digits(digits))[0] for name, x in self._entries.items()
        }

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{n!r}: {brief_text(x)}" for n, x in self._entries.items()) + "}"


@dataclass(frozen=True)
class Threshold:
    """A value of the parameter at which the preferred policy changes.

    Examples
    --------
    >>> import exactmdp as em
    >>> options = {"run on": "wait", "mend": ["wait", "wait", "repair"]}
    >>> em.compare(em.examples.repair(p_e="p"), em.Discounted("9/10"), options).thresholds
    [Threshold(at=-4/45 + sqrt(1354)/90, before='mend', after='run on')]
    """

    at: Expr
    """The parameter's value."""
    before: str
    """The best policy just below it; of several equal ones, the first."""
    after: str
    """The best policy just above it."""


class Comparison(Facade[Compared]):
    """Policies side by side, as `compare` returns them. The first policy is the baseline.

    Examples
    --------
    >>> import exactmdp as em
    >>> moves = {"ill": {"wait": "ill", "pill": "ill", "surgery": "ill"}}
    >>> qaly, cost = {"wait": 1, "pill": 2, "surgery": 4}, {"pill": 30, "surgery": 60}
    >>> model = em.MDP(moves, named_rewards={"qaly": {"ill": qaly}, "cost": {"ill": cost}})
    >>> found = em.compare(model, em.FiniteHorizon(1), ["wait", "pill", "surgery"])
    >>> found.frontier, found.extendedly_dominated
    ({'wait': nan, 'surgery': 20}, {'pill': ('wait', 'surgery')})
    """

    def _named(self, entries: Mapping[str, Vector]) -> NamedValues:
        return NamedValues(entries, self._record.model.symbols)

    def _by_policy(self, columns: Mapping[str, Vector]) -> dict[str, NamedValues]:
        return {
            policy: self._named({name: column[[place]] for name, column in columns.items()})
            for place, policy in enumerate(self._record.policies)
        }

    @property
    def values(self) -> dict[str, NamedValues]:
        """Each reward from the start, as `values[policy][reward]`."""
        return self._by_policy(self._record.values)

    @property
    def differences(self) -> dict[str, NamedValues]:
        """Likewise, less those of the baseline."""
        record = self._record
        baseline = [0] * len(record.policies)
        return self._by_policy({name: record.differences(name, baseline) for name in record.values})

    @property
    def ratios(self) -> NamedValues:
        """For each other policy, the extra cost for a unit of extra effect over the baseline."""
        record = self._record
        return self._named(
            dict(zip(record.policies[1:], record.ratios([0] * len(record.policies))[1:]))
        )

    def _dominance(self) -> Dominance:
        if self._record.dominance is None:
            raise NotApplicableError(
                "dominance needs finite numbers, and only rewards or a named cost and effect"
            )
        return self._record.dominance

    @property
    def frontier(self) -> NamedValues:
        """The policies that are not dominated, by cost, each with its ratio to the one before."""
        record, places = self._record, self._dominance().frontier
        ratios = record.frontier_ratios(places)
        return self._named({record.policies[place]: ratios[place] for place in places})

    def _beaten(self, count: int) -> dict[str, tuple[str, ...]]:
        names, beaten = self._record.policies, self._dominance().beaten_by.items()
        return {names[own]: tuple(names[i] for i in by) for own, by in beaten if len(by) == count}

    @property
    def dominated(self) -> dict[str, str]:
        """Each policy that another beats in cost or effect and matches in both, with that other."""
        return {name: by for name, (by,) in self._beaten(1).items()}

    @property
    def extendedly_dominated(self) -> dict[str, tuple[str, ...]]:
        """Each further policy that a mixture of two others beats, with those two."""
        return self._beaten(2)

    @property
    def preferred(self) -> str:
        """The best policy by the model's reward in use; of several equal ones, the first."""
        record = self._record
        if len({best for _, best in record.preferences}) != 1:
            raise NotApplicableError("the preference is not the same throughout; read .thresholds")
        return record.policies[record.preferences[0][1][0]]

    @property
    def thresholds(self) -> list[Threshold]:
        """With one free parameter: where the best policy by the reward in use changes."""
        record, names = self._record, self._record.policies
        if not record.preferences:
            raise NotApplicableError("thresholds need finite values in a single free parameter")
        return [Threshold(real_to_sympy(x), names[a[0]], names[b[0]]) for x, a, b in record.turns()]

    @property
    def notes(self) -> tuple[str, ...]:
        """Whatever qualifies the answer."""
        return self._record.notes

    def __repr__(self) -> str:
        return f"<Comparison of {listed(self._record.policies)}>"


def compare(
    model: MDP,
    criterion: Criterion | Mapping[str, Criterion],
    policies: Mapping[str, PolicyLike] | Iterable[str] | None = None,
    *,
    count: Counting | Mapping[str, Counting] = "start",
    cost: str | None = None,
    effect: str | None = None,
    state: State = None,
    time_limit: float | None = None,
) -> Comparison:
    """Set policies side by side, with every reward, the differences, ratios and dominance.

    Parameters
    ----------
    model : MDP
        If its reward in use is a combination such as `"wtp*qaly - cost"`, that is shown too, and
        decides the preference.
    criterion : Criterion or mapping
        One for all rewards, or one for each by name. `Reach` and `TimeTo` may have any name.
    policies : mapping or iterable, optional
        By name, the baseline first; or names of the file's policies, or of actions. By default
        all that the file names.
    count : {"start", "end", "half"} or mapping, default "start"
        Whether a step earns the reward of the state before its move, or of that after it, one step
        of discount later; or half of each. It may be given by reward.
    cost, effect : str, optional
        The rewards of a ratio. By default the first that is minimised, and the first maximised.
    state : State, optional
        By default the model's start, or else its first state.
    time_limit : float, optional
        In seconds.

    Returns
    -------
    Comparison

    See Also
    --------
    pareto : The same trade-off over all policies.
    plot.plane

    Examples
    --------
    >>> import exactmdp as em
    >>> rows = [("well", "treat", "well", 1, 1, 2000), ("well", "wait", "well", 1, "1/2", 0)]
    >>> model = em.MDP.from_rows(rows, reward_names=["qaly", "cost"])
    >>> found = em.compare(model, em.FiniteHorizon(10), {"old": "wait", "new": "treat"})
    >>> found.differences["new"], found.ratios
    ({'qaly': 5, 'cost': 20000}, {'new': 4000})
    """
    definition = any_definition_of(model).require_without_intervals("a comparison")
    with limited(time_limit):
        found = Compared.of(definition.seen_from(state), criterion, policies, count, cost, effect)
        _ = found.dominance, found.preferences
    return Comparison(found)
