"""An independent checker of exactmdp's certificates.

It imports only the standard library and shares no code with the solver, so it can be read, copied
and run alone: python checker.py CERTIFICATE. It solves nothing. It tests the optimality equations,
and the conditions that make their solution the optimal value and the policy attain it.
"""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

FORMAT = "exactmdp-certificate"
VERSIONS = (1, 2, 3)
"""Version 2 adds durations. Version 3 adds bounds, and models that change with the step."""

type Values = dict[str, Any]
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
    bounded: tuple[Fraction, ...] = ()
    """Its reward under each bound."""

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
        by_step = isinstance(data["model"], list)
        self.stages = [*map(self._read, data["model"] if by_step else [data["model"]])]
        _require(
            not by_step
            or (
                self.criterion["type"] == "horizon"
                and len(self.stages) == max(self.criterion["steps"], 1)
            ),
            "the model is not one for each step",
        )
        self.model = self.stages[0]
        self.values: Values = {}
        _require(all(own.keys() == self.model.keys() for own in self.stages), "the states change")

    def _read(self, table: dict[str, Any]) -> dict[str, dict[str, _Action]]:
        model = {
            state: {
                name: _Action(
                    _number(body["reward"]),
                    {t: _number(p) for t, p in body["to"].items()},
                    _number(body.get("duration", "1")),
                    _number(body.get("reward_rate", "0")),
                    tuple(map(_number, body.get("bounded", ()))),
                )
                for name, body in actions.items()
            }
            for state, actions in table.items()
        }
        for state, actions in model.items():
            for name, (_, to, duration, rate, _) in actions.items():
                _require(
                    not rate or ("discount" in self.criterion and "time" not in self.data),
                    f"at {state}, {name} has a reward rate that this claim does not use",
                )
                _require(duration > 0, f"at {state}, {name} takes no time")
                sound = sum(to.values()) == 1 and min(to.values()) > 0 and to.keys() <= model.keys()
                _require(sound, f"at {state}, {name} is not a distribution over the states")
        return model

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
            reward, _, duration, rate, _ = action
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
        durations = {a.duration for own in self.stages for x in own.values() for a in x.values()}
        _require(durations == {1} and "time" not in self.data, "the steps are not of equal length")
        _require(len(policies) == self.criterion["steps"], "the policy is not one for each step")
        later = self.vector(self.criterion["final"])

        def q(action: _Action) -> Any:
            return action.reward + discount * action.mean(later)

        for step, policy in reversed(list(enumerate(policies))):
            self.model = self.stages[step % len(self.stages)]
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


class _BoundedClaim(_Claim):
    """By the duality of linear programs in the occupation measure.

    The measure is the policy's and meets the bounds. The potentials bound every policy's reward
    plus its priced surpluses, and that bound is the claimed value.
    """

    def __init__(self, data: dict[str, Any], pause: Callable[[], None]) -> None:
        super().__init__(data, pause)
        self.kind, self.targets = self.criterion["type"], set(self.criterion.get("targets", ()))
        self.start = {state: _number(p) for state, p in data["start"].items()}
        self.signs = [{">=": 1, "<=": -1}[bound["relation"]] for bound in data["bounds"]]
        self.discount = _number(self.criterion.get("discount", "1"))
        self.has_end = self.kind in ("total", "reach", "time_to", "reward_to")
        self.steps = self.criterion["steps"] if self.kind == "horizon" else 1
        self.final = self.vector(self.criterion["final"]) if self.kind == "horizon" else {}

    def earned(self, action: _Action, step: int) -> list[Fraction]:
        """The objective and each bounded reward, turned so that more is better."""
        own = {"reach": sum(action.to.get(t, 0) for t in self.targets), "time_to": 1}
        reward = own.get(self.kind, action.reward)
        if self.final and step == self.steps - 1:
            reward += self.discount * action.mean(self.final)
        _require(len(action.bounded) == len(self.signs), "an action lacks a bound's reward")
        return [Fraction(self.sign * reward), *(s * r for s, r in zip(self.signs, action.bounded))]

    def idle(self, actions: dict[str, list[_Action]]) -> set[str]:
        """The states in which a run can end by staying for ever where nothing is earned."""
        found = set(actions) - self.targets if self.kind in ("total", "reach") else set()
        while True:
            self.pause()
            kept = {
                s
                for s in found
                if any(a.to.keys() <= found and not any(self.earned(a, 0)) for a in actions[s])
            }
            if kept == found:
                return found
            found = kept

    def proof(self) -> str:
        data = self.data
        _require(self.has_end or self.kind in ("discounted", "horizon", "average"), "no such claim")
        is_open = self.kind != "discounted"
        _require(
            0 <= self.discount < 1 or (is_open and self.discount == 1),
            "the discount is out of range",
        )
        _require(
            self.kind in ("discounted", "horizon") or self.discount == 1, "there is a discount"
        )
        _require(
            sum(self.start.values()) == 1 and min(self.start.values()) > 0,
            "the start is no distribution",
        )
        durations = {a.duration for own in self.stages for x in own.values() for a in x.values()}
        _require(durations == {1} and "time" not in data, "the steps are not of equal length")
        _require(
            all(len(data[key]) == self.steps for key in ("policy", "occupation", "potentials")),
            "the evidence is not one for each step",
        )
        value, *totals = self.totals()
        already = (
            self.sign * sum(self.start.get(t, 0) for t in self.targets) * (self.kind == "reach")
        )
        _require(
            value + already == self.sign * _number(data["value"]), "the policy has another value"
        )
        floors = [sign * _number(bound["level"]) for sign, bound in zip(self.signs, data["bounds"])]
        for bound, total, floor in zip(data["bounds"], totals, floors):
            _require(total >= floor, f"the policy breaks the bound on {bound['name']}")
        prices = [_number(bound["price"]) for bound in data["bounds"]]
        _require(all(price >= 0 for price in prices), "a price is negative")
        best = self.ceiling([Fraction(1), *prices]) - sum(p * x for p, x in zip(prices, floors))
        _require(best == value, "the prices do not rule out a better policy")
        scope = ", among policies whose rewards come to an end" * self.has_end
        return f"the policy meets the bounds and is optimal from the start ({self.kind}){scope}"

    def totals(self) -> list[Fraction]:
        """Of the policy, once the measure is seen to be its own."""
        totals, arriving = [Fraction(0)] * (len(self.signs) + 1), dict(self.start)
        for step, (policy, measure) in enumerate(zip(self.data["policy"], self.data["occupation"])):
            model = self.model = self.stages[step % len(self.stages)]
            weights = {s: {a: _number(p) for a, p in policy[s].items()} for s in model}
            flows = {s: {a: _number(x) for a, x in own.items()} for s, own in measure.items()}
            leaving, inflow = (
                {s: sum(own.values()) for s, own in flows.items()},
                dict.fromkeys(model, Fraction(0)),
            )
            for state, own in weights.items():
                _require(
                    sum(own.values()) == 1 and min(own.values()) > 0,
                    f"the policy is no distribution at {state}",
                )
            for state, own in flows.items():
                self.pause()
                shares = {a: p * leaving[state] for a, p in weights[state].items()}
                _require(
                    own == shares and leaving[state] > 0 and state not in self.targets,
                    f"at {state}, the measure is not the policy's",
                )
                for name, flow in own.items():
                    action = model[state][name]
                    totals = [x + flow * r for x, r in zip(totals, self.earned(action, step))]
                    for target, p in action.to.items():
                        inflow[target] += self.discount * flow * p
            taken = {s: [model[s][a] for a in own] for s, own in weights.items()}
            if self.kind != "horizon":
                arriving = {
                    s: x + self.start.get(s, 0) * (self.kind != "average")
                    for s, x in inflow.items()
                }
            for state in model.keys() - self.ends(taken, set(flows)):
                _require(
                    leaving.get(state, 0) == arriving.get(state, 0),
                    f"at {state}, the measure does not balance",
                )
            _require(
                self.kind != "average" or sum(leaving.values()) == 1,
                "the measure does not sum to 1",
            )
            arriving = inflow
        return totals

    def ends(self, taken: dict[str, list[_Action]], used: set[str]) -> set[str]:
        """Where the policy's runs end. Only what they reach may have a measure."""
        if self.kind == "horizon":
            return set()
        onwards = {
            s: [t for a in own for t in a.to if s not in self.targets] for s, own in taken.items()
        }
        met = _closure(self.start, onwards)
        _require(used <= met, "the measure holds a state that the policy never reaches")
        if self.kind == "average":
            _require(
                met <= self.reaching([min(used)], taken), "the policy has several recurrent classes"
            )
        paying = {s for s, own in taken.items() if any(any(self.earned(a, 0)) for a in own)}
        silent = self.model.keys() - self.reaching(paying | self.targets, taken)
        return self.targets | (silent - used if self.kind in ("total", "reach") else set())

    def ceiling(self, weights: list[Fraction]) -> Fraction:
        """The most that any policy gets of the weighted reward."""
        layers = [{s: _number(x) for s, x in own.items()} for own in self.data["potentials"]]
        gain, sure = _number(self.data["gain"]) * (self.kind == "average"), set(self.model)
        if self.has_end:
            idle = self.idle({state: [*own.values()] for state, own in self.model.items()})
            sure = self.surely_reaching(self.targets | idle)
            for state in (self.targets | idle) & layers[0].keys():
                _require(layers[0][state] >= 0, f"at {state}, ending is better")
        for step, values in enumerate(layers):
            later = (
                [*layers[1:], dict.fromkeys(self.model, Fraction(0))][step]
                if self.kind == "horizon"
                else values
            )
            for state in values.keys() - self.targets:
                self.pause()
                for name, action in self.stages[step % len(self.stages)][state].items():
                    if action.to.keys() <= sure:
                        _require(
                            action.to.keys() <= later.keys(),
                            f"a state after {state} has no potential",
                        )
                        q = sum(
                            w * r for w, r in zip(weights, self.earned(action, step))
                        ) + self.discount * action.mean(later)
                        _require(
                            q <= values[state] + gain, f"at {state}, the action {name} is better"
                        )
        mean = sum((p * layers[0][state] for state, p in self.start.items()), Fraction(0))
        return gain if self.kind == "average" else mean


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
        if "bounds" in data:
            return Verification(True, _BoundedClaim(data, pause).proof())
        claim = _Claim(data, pause)
        claim.values = claim.vector(data["values"], infinities=True)
        _PROOFS[kind](claim)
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
