"""An independent checker of exactmdp's certificates.

It imports only the standard library and shares no code with the solver, so it can be read, copied
and run alone: python checker.py CERTIFICATE. It solves nothing. It tests the optimality equations,
and the conditions that make their solution the optimal value and the policy attain it.
"""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

FORMAT = "exactmdp-certificate"
VERSIONS = (1, 2)
"""Version 2 adds durations: fixed ones, or in continuous time the means of exponential ones."""

Values = dict[str, Any]
"""A Fraction for each state, or a float infinity."""


class MalformedError(ValueError):
    """The data is not a certificate that this release can read."""


class _RefutedError(Exception):
    pass


class Verification(NamedTuple):
    """Whether a certificate holds. It is true if so.

    Examples
    --------
    >>> import exactmdp as em
    >>> em.verify(em.certificate(em.solve(em.examples.repair(), em.Average()))).valid
    True
    """

    valid: bool
    """Whether every condition holds."""
    reason: str
    """What was proved, or the first condition that fails."""

    def __bool__(self) -> bool:
        return self.valid


class _Action(NamedTuple):
    reward: Fraction
    to: dict[str, Fraction]
    duration: Fraction = Fraction(1)
    reward_rate: Fraction = Fraction(0)
    """What is earned over the duration at this rate is part of the reward."""

    def mean(self, values: Values) -> Any:
        """Of finite values. Over one denominator, as reducing long fractions is what takes time."""
        terms = [
            (p.numerator * values[target].numerator, p.denominator * values[target].denominator)
            for target, p in self.to.items()
        ]
        common = math.lcm(*(bottom for _, bottom in terms))
        return Fraction(sum(top * (common // bottom) for top, bottom in terms), common)

    def by_unit_of_time(self, state: str) -> _Action:
        """With I + (P - I)/τ and r/τ, the equations of the long run are those of equal steps."""
        to = {target: p / self.duration for target, p in self.to.items() if target != state}
        return _Action(self.reward / self.duration, {**to, state: 1 - Fraction(sum(to.values()))})


def _require(condition: bool, failure: str) -> None:
    if not condition:
        raise _RefutedError(failure)


def _number(text: str) -> Fraction:
    if not re.fullmatch(r"-?[0-9]+(/[0-9]+)?", text):
        raise MalformedError(f"{text[:40]!r} is not a fraction")
    # Going through Decimal avoids Python's limit on the digits of an integer.
    return Fraction(*(int(Decimal(part)) for part in text.split("/")))


def _closure(start: Iterable[str], sources: dict[str, list[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(sources[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


class _Claim:
    def __init__(self, data: dict[str, Any], pause: Callable[[], None]) -> None:
        self.pause = pause
        self.data, self.criterion = data, data["criterion"]
        self.order = self.criterion["order"] if self.criterion["type"] == "blackwell" else 0
        self.sign = {"max": 1, "min": -1}[data["goal"]]
        self.model = {
            state: {
                name: _Action(
                    _number(body["reward"]),
                    {t: _number(p) for t, p in body["to"].items()},
                    _number(body.get("duration", "1")),
                    _number(body.get("reward_rate", "0")),
                )
                for name, body in actions.items()
            }
            for state, actions in data["model"].items()
        }
        for state, actions in self.model.items():
            for name, (_, to, duration, rate) in actions.items():
                _require(
                    not rate or ("discount" in data["criterion"] and "time" not in data),
                    f"at {state}, {name} has a reward rate that this claim does not use",
                )
                _require(duration > 0, f"at {state}, {name} takes no time")
                sound = (
                    sum(to.values()) == 1
                    and min(to.values()) > 0
                    and to.keys() <= self.model.keys()
                )
                _require(sound, f"at {state}, {name} is not a distribution over the states")
        self.values = self.vector(data["values"], infinities=True)

    def vector(self, texts: dict[str, str], infinities: bool = False) -> Values:
        _require(texts.keys() == self.model.keys(), "the values are not one for each state")
        special = {"oo": math.inf, "-oo": -math.inf} if infinities else {}
        result = {}
        for state, text in texts.items():
            self.pause()
            result[state] = special.get(text) or _number(text)
        return result

    def taken(self, policy: dict[str, str]) -> dict[str, _Action]:
        for state, actions in self.model.items():
            _require(policy.get(state) in actions, f"the policy has no action of {state}")
        return {state: actions[policy[state]] for state, actions in self.model.items()}

    def require_optimal(
        self,
        values: Values,
        policy: dict[str, str],
        q: Callable[[_Action], Any],
        states: Iterable[str],
    ) -> None:
        """The policy's action is worth the value, and none is worth more."""
        taken = self.taken(policy)
        for state in states:
            self.pause()
            _require(
                q(taken[state]) == values[state],
                f"at {state}, the policy's action is not worth the value",
            )
            for name, action in self.model[state].items():
                better = (
                    action is not taken[state] and self.sign * q(action) > self.sign * values[state]
                )
                _require(not better, f"at {state}, the action {name} is better")

    def require_finite(self) -> None:
        _require(all(isinstance(v, Fraction) for v in self.values.values()), "a value is infinite")

    def discounted(self) -> None:
        """The optimality operator is a contraction, so it has one fixed point."""
        is_continuous = self.data.get("time") == "continuous"
        discount = _number(self.criterion["rate" if is_continuous else "discount"])
        _require(
            discount > 0 if is_continuous else 0 <= discount < 1, "the discount is out of range"
        )

        def q(action: _Action) -> Any:
            reward, _, duration, rate = action
            if is_continuous:
                return (reward + action.mean(self.values)) / (1 + discount * duration)
            _require(duration.denominator == 1 and duration <= 10**6, "a duration is not whole")
            factor = discount ** int(duration)
            annuity = (1 - factor) / (1 - discount)
            return reward + rate * (annuity - duration) + factor * action.mean(self.values)

        self.require_finite()
        self.require_optimal(self.values, self.data["policy"], q, self.model)

    def horizon(self) -> None:
        discount, policies = _number(self.criterion["discount"]), self.data["policy"]
        _require(0 <= discount <= 1, "the discount is not in [0, 1]")
        durations = {a.duration for actions in self.model.values() for a in actions.values()}
        _require(durations == {1} and "time" not in self.data, "the steps are not of equal length")
        _require(len(policies) == self.criterion["steps"], "the policy is not one for each step")
        later = self.vector(self.criterion["final"])

        def q(action: _Action) -> Any:
            return action.reward + discount * action.mean(later)

        for policy in reversed(policies):
            now = {state: q(action) for state, action in self.taken(policy).items()}
            self.require_optimal(now, policy, q, self.model)
            later = now
        _require(later == self.values, "the values are not those of the policy")

    def long_run(self) -> None:
        """The nested equations for the gain, the bias and later terms of the Laurent series.

        Each equation that the policy meets fixes the term before it. If no action is better in
        the terms up to n + 1, taken in order, the policy is best in the terms up to n.
        """
        kind, order = self.criterion["type"], self.order
        self.model = {
            state: {name: action.by_unit_of_time(state) for name, action in actions.items()}
            for state, actions in self.model.items()
        }
        terms = [
            self.vector(t)
            for t in (self.data["gain"], self.data["bias"], *self.data["later_terms"])
        ]
        # Policies that tie in as many terms as there are states tie in all.
        compared = len(terms) - 1 if order is None else min(order, len(self.model)) + 3
        _require(len(terms) >= max(3, compared) and compared >= 2, "there are too few terms")
        # Once a term is 0, or there are more terms than states, later ones add nothing.
        exhausted = not any(terms[-2].values()) or len(terms) >= len(self.model) + 3

        def excess(state: str, action: _Action, n: int) -> Any:
            earlier = terms[n - 1][state] if n else 0
            return (
                (action.reward if n == 1 else 0) + action.mean(terms[n]) - terms[n][state] - earlier
            )

        for state, taken in self.taken(self.data["policy"]).items():
            for n in range(len(terms)):
                self.pause()
                _require(
                    not excess(state, taken, n),
                    f"at {state}, the policy does not meet equation {n + 1}",
                )
            for name, action in self.model[state].items():
                first = next(filter(None, (excess(state, action, n) for n in range(compared))), 0)
                _require(self.sign * first <= 0, f"at {state}, the action {name} is better")
                settled = order is not None or first or exhausted or action.to == taken.to
                _require(bool(settled), f"at {state}, the terms do not rule out {name}")
        gain, bias = terms[:2]
        totals = {
            s: bias[s] if not g else math.inf if g > 0 else -math.inf for s, g in gain.items()
        }
        _require(
            self.values == (totals if kind == "total" else gain),
            "the values do not follow from the gain and bias",
        )

    def reaching(self, goal: Iterable[str], actions: dict[str, list[_Action]]) -> set[str]:
        """The states from which `actions` may lead to `goal`."""
        sources: dict[str, list[str]] = {state: [] for state in self.model}
        for state, own in actions.items():
            for target in {target for action in own for target in action.to}:
                sources[target].append(state)
        return _closure(goal, sources)

    def avoiding(self, targets: set[str]) -> set[str]:
        """The states from which some policy never meets a target."""
        arrivals: dict[str, list[tuple[str, str]]] = {state: [] for state in self.model}
        for state, actions in self.model.items():
            for name, action in actions.items():
                for target in action.to:
                    arrivals[target].append((state, name))
        safe = {
            state: set(actions) for state, actions in self.model.items() if state not in targets
        }
        pending = list(targets)
        while pending:
            for state, name in arrivals[pending.pop()]:
                if state in safe:
                    safe[state].discard(name)
                    if not safe[state]:
                        del safe[state]
                        pending.append(state)
        return set(safe)

    def surely_reaching(self, targets: set[str]) -> set[str]:
        """The states from which some policy meets a target with probability 1."""
        hopeful = set(self.model)
        while True:
            staying = {
                s: [a for a in self.model[s].values() if a.to.keys() <= hopeful] for s in hopeful
            }
            if (found := self.reaching(targets, staying)) == hopeful:
                return hopeful
            hopeful = found

    def _targets(self, value: int) -> tuple[set[str], list[str], dict[str, list[_Action]]]:
        """The targets, the other states, and the policy's action at each of those."""
        targets = set(self.criterion["targets"])
        _require(
            all(self.values[state] == value for state in targets),
            f"a target's value is not {value}",
        )
        taken = self.taken(self.data["policy"])
        others = [state for state in self.model if state not in targets]
        return targets, others, {state: [taken[state]] for state in others}

    def reach(self) -> None:
        """The value is the least solution, which is the one that is 0 where it has to be."""
        targets, others, followed = self._targets(1)
        _require(
            all(0 <= value <= 1 for value in self.values.values()), "a value is not a probability"
        )
        self.require_optimal(
            self.values, self.data["policy"], lambda a: a.mean(self.values), others
        )
        zero = (
            self.model.keys() - self.reaching(targets, followed)
            if self.sign > 0
            else self.avoiding(targets)
        )
        for state in zero:
            _require(
                not self.values[state],
                f"from {state} the targets are never met, yet its value is not 0",
            )

    def until(self) -> None:
        """The graph says where the value is infinite; elsewhere the policy must end for sure."""
        targets, others, followed = self._targets(0)
        infinite = {state for state, value in self.values.items() if value == math.inf}
        _require(-math.inf not in self.values.values(), "a value is -oo")
        missing = self.reaching(self.model.keys() - self.reaching(targets, followed), followed)
        _require(
            missing == infinite,
            "the values are not infinite just where the policy may miss the targets",
        )
        if self.sign > 0:
            every = {state: list(self.model[state].values()) for state in others}
            expected = self.reaching(self.avoiding(targets), every)
        else:
            expected = self.model.keys() - self.surely_reaching(targets)
        _require(
            infinite == expected,
            "another policy does better by missing, or not missing, the targets",
        )

        def q(action: _Action) -> Any:
            if not infinite.isdisjoint(action.to):
                return math.inf
            return (
                action.duration if self.criterion["type"] == "time_to" else action.reward
            ) + action.mean(self.values)

        self.require_optimal(
            self.values, self.data["policy"], q, (s for s in others if s not in infinite)
        )


_PROOFS = {
    "discounted": _Claim.discounted,
    "horizon": _Claim.horizon,
    "reach": _Claim.reach,
    **dict.fromkeys(["average", "total", "blackwell"], _Claim.long_run),
    **dict.fromkeys(["time_to", "reward_to"], _Claim.until),
}


def parse(text: str) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=distinct)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"not valid JSON: {error}") from None


def verify(data: Any, pause: Callable[[], None] = lambda: None) -> Verification:
    """`pause` is called between steps, so that a caller can stop the check."""
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise MalformedError("this is not a certificate; solve --certificate writes one")
    if data.get("version") not in VERSIONS:
        raise MalformedError(
            f"this release reads certificates up to version {VERSIONS[-1]}; upgrade exactmdp"
        )
    try:
        kind = data["criterion"]["type"]
        if data.get("time", "continuous") != "continuous":
            raise MalformedError("the time is 'continuous', or is left out")
        _PROOFS[kind](claim := _Claim(data, pause))
        if kind == "blackwell" and claim.order is not None:
            kind = f"{claim.order}-discount"
    except _RefutedError as failure:
        return Verification(False, str(failure))
    except (KeyError, TypeError, AttributeError, ValueError, ZeroDivisionError) as error:
        raise MalformedError(
            f"the certificate is damaged ({type(error).__name__}: {error})"
        ) from None
    return Verification(
        True, f"the values are optimal ({kind}, {data['goal']}) and the policy attains them"
    )


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        outcome = verify(parse(file.read()))
    print(outcome.reason)
    sys.exit(not outcome.valid)
