"""Storm's explicit format, DRN, in and out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import printed_floats
from exactmdp.algebra.scalars import RationalFunction, Scalar, names_in
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, quoted, unknown_name
from exactmdp.formats.annotation import find_annotation
from exactmdp.formats.files import Readable, read_text
from exactmdp.formats.identifiers import Identifiers, Written
from exactmdp.formats.restoring import restored_numbered
from exactmdp.formats.settings import Settings
from exactmdp.formats.source import Source
from exactmdp.markov.intervals import ends_of, is_interval
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.distributions import Reader
from exactmdp.model.draft import Choice, Draft, Earnings
from exactmdp.model.parameters import Values
from exactmdp.model.rewards import Reward
from exactmdp.model.rounding import rounding_of
from exactmdp.model.tables.cells import Estimates
from exactmdp.progress import checkpoint
from exactmdp.typing import Between

_LISTING = r"(?:\[((?:[^\[\]\n]|\[[^\[\]\n]*\])*)\])"
_STATE = re.compile(r"state\s+(\d+)\s*(?:!(\S+)\s*)?(?![\s\d!{])" + _LISTING + "?(.*)")
_ACTION = re.compile(r"action\s+(\S+)\s*" + _LISTING + "?")
_VALUE_TYPES = ("double", "rational", "parametric", "exact", "double-interval", "rational-interval")
_ITEM = re.compile(r"(?:\[[^\]]*\]|[^,])+")


_SECTIONS = (
    *("type", "value_type", "parameters", "placeholders", "reward_models"),
    *("nr_states", "nr_choices"),
)


def _header(lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
    """Each section's lines. They keep their spaces, which show a reward model without a name."""
    header: dict[str, list[str]] = {}
    section = None
    for number, line in lines:
        if line.lstrip().startswith("@model"):
            return header
        if line.lstrip().startswith("@"):
            key, _, value = (part.strip() for part in line.lstrip()[1:].partition(":"))
            if key not in _SECTIONS:
                raise ExactMDPError(f"line {number}: {unknown_name('section', key, _SECTIONS)}")
            if key in header:
                raise ExactMDPError(f"line {number}: @{key} is given twice; keep one")
            section = header[key] = [value] * bool(value)
        elif section is None:
            raise ExactMDPError(f"line {number}: expected @type, not {quoted(line)}")
        else:
            section.append(line)
    raise ExactMDPError("there is no @model section")


def _reward_names(listing: str, text: str) -> list[str]:
    """A name for each column of rewards. One without a name goes by its position, from 1."""
    first = re.search(r"^\s*(?:state|action)\s+\S+\s*(?:!\S+\s*)?" + _LISTING, text, re.MULTILINE)
    names = listing.split()
    count = len(names) if first is None else len(_ITEM.findall(first[1])) or 1
    if len(names) != count:
        # Storm writes each name and then a space.
        names = listing.removesuffix(" ").split(" ") if names else [""] * count
    if len(names) != count:
        raise ExactMDPError(
            f"there are {count} rewards in each bracket; give {count} names under @reward_models"
        )
    return [name or str(position) for position, name in enumerate(names, 1)]


def read_drn(path: Readable, settings: Settings) -> Definition:
    text = read_text(path)
    numbered = enumerate(text.split("\n"), 1)
    lines = ((n, line) for n, line in numbered if line.strip()[:2] not in ("", "//"))
    header = _header(lines)

    def words(key: str) -> list[str]:
        return " ".join(header.get(key, [])).split()

    kind, value_type = " ".join(words("type")), " ".join(words("value_type")) or "double"
    if kind.upper() not in ("DTMC", "CTMC", "MDP"):
        raise ExactMDPError(f"@type is {quoted(kind)}; only DTMC, CTMC and MDP are supported")
    if value_type.lower() not in _VALUE_TYPES:
        raise ExactMDPError(f"@value_type {quoted(value_type)} is not supported")
    structures = _reward_names(" ".join(header.get("reward_models", [])), text)
    pairs = (line.partition(":") for line in header.get("placeholders", []))
    body = _Body(
        kind.upper(),
        structures,
        {name.strip(): value.strip() for name, _, value in pairs},
    )
    for number, line in lines:
        checkpoint()
        body.read(number, line.strip())
    draft = body.draft
    found = {"nr_states": len(draft.table), "nr_choices": sum(map(len, draft.table.values()))}
    for key, count in found.items():
        if words(key) not in ([], [str(count)]):
            raise ExactMDPError(
                f"@{key} is {words(key)[0]}, but there are {count}; is the file whole?"
            )
    if len(draft.labels.get("init", [])) == 1:
        draft.start = draft.labels["init"][0]
    _check_exit_rates(draft, body.exit_rates)
    rows = (choice.probabilities for choice in draft.choices())
    draft.rounding = rounding_of(row for row in rows if Between not in map(type, row))
    annotation, numbers = find_annotation(text)[0], [int(state[:18]) for state in draft.table]

    def restore(model: Definition) -> Definition:
        read = Reader(model.fixed, model.symbols).scalar
        floats = printed_floats(x for own in body.state_rewards for x in own)
        columns = ([read(floats.get(x, x)) for x in own] for own in zip(*body.state_rewards))
        # A file that we wrote has state rewards only if its model kept them apart.
        rewards = {
            name: replace(reward, by_state=vectors.vector(own))
            if any(own) or not annotation
            else reward
            for (name, reward), own in zip(model.rewards.items(), columns)
        }
        return restored_numbered(model.with_rewards(rewards), annotation, numbers)

    return Source(draft, dict.fromkeys(words("parameters")), restore=restore).build(settings)


def _check_exit_rates(draft: Draft, stated: dict[str, str]) -> None:
    """Storm writes both them and the rates, each rounded. Jump probabilities would not add up."""
    estimates = Estimates()
    for state, written in stated.items():
        for choice in draft.table[state].values():
            total, rate = estimates.total(choice.probabilities), estimates.of(written)
            if abs(total - rate) > 1e-4 * abs(rate):
                raise ExactMDPError(
                    f"line {draft.lines['state', state]}: the exit rate is {written}, but the "
                    f"rates total {total:g}; correct one of them"
                )


class _Body:
    def __init__(self, kind: str, rewards: list[str], placeholders: dict[str, str]) -> None:
        self.is_chain, self.placeholders = kind != "MDP", placeholders
        self.draft = Draft(is_continuous=kind == "CTMC")
        self.exit_rates: dict[str, str] = {}
        if rewards:
            self.draft.name_rewards(rewards, [False] * len(rewards))
        self._actions: dict[str, Choice] | None = None
        self._choice: Choice | None = None
        self.state_rewards: list[list[str]] = []
        self._action_rewards: list[tuple[Choice | Earnings, str]] = []

    def _value(self, text: str, number: int) -> Any:
        text = self.placeholders.get(text.strip(), text.strip())
        if not text.startswith("["):
            return text
        if not text.endswith("]") or len(ends := [x.strip() for x in text[1:-1].split(",")]) != 2:
            raise ExactMDPError(f"line {number}: write an interval as [low, high]")
        return ends[0] if ends[0] == ends[1] else Between(*ends)

    def _rewards(self, listing: str | None, number: int) -> list[str]:
        if not listing:
            return ["0"] * len(self.draft.rewards)
        if len(items := _ITEM.findall(listing)) != len(self.draft.rewards):
            raise ExactMDPError(f"line {number}: expected one reward for each reward model")
        return [self._value(item, number) for item in items]

    def read(self, number: int, line: str) -> None:
        target, colon, value = line.partition(":")
        if colon and target.strip().isdigit() and self._choice is not None:
            self._choice.add(target.strip(), self._value(value, number), 0, number)
            for earnings, amount in self._action_rewards:
                earnings.rewards[len(self._choice.targets) - 1 :] = [amount]
        elif (action := _ACTION.fullmatch(line)) and self._actions is not None:
            name = CHAIN_ACTION if self.is_chain else action[1]
            if name == "__NOLABEL__" or name in self._actions:
                if self.is_chain:
                    raise ExactMDPError(f"line {number}: a state of a chain has only one action")
                name = f"{name.replace('__NOLABEL__', '')}#{len(self._actions) + 1}"
            self._choice = self._actions[name] = Choice(number)
            own = [self.draft.earnings(self._choice, reward) for reward in self.draft.rewards]
            self._action_rewards = list(zip(own, self._rewards(action[2], number)))
            for earnings, amount in zip(own, self.state_rewards[-1]):
                if self.draft.is_continuous:
                    earnings.reward_rate = amount
                else:
                    earnings.reward = amount
        elif state := _STATE.fullmatch(line):
            if state[1] in self.draft.table:
                raise ExactMDPError(f"line {number}: state {state[1]} is listed twice")
            self._actions = self.draft.table[state[1]] = {}
            self._choice = None
            self.state_rewards.append(self._rewards(state[3], number))
            if state[2] is not None:
                if not self.draft.is_continuous:
                    raise ExactMDPError(f"line {number}: only a CTMC has exit rates")
                self.exit_rates[state[1]] = self._value(state[2], number)
            self.draft.lines["state", state[1]] = number
            for label in re.findall(r'"[^"]*"|\S+', state[4]):
                if label.startswith("["):
                    raise ExactMDPError(f"line {number}: write the rewards before the labels")
                self.draft.labels.setdefault(label.strip('"'), []).append(state[1])
        else:
            raise ExactMDPError(
                f"line {number}: expected a state, an action or a transition, not {quoted(line)}"
            )


def expanded_text(value: Scalar) -> str:
    """With only + - * / and brackets, which every tool reads alike."""
    if not isinstance(value, RationalFunction):
        return str(value)
    if is_interval(value):
        return f"[{', '.join(map(expanded_text, ends_of(value)))}]"

    def polynomial(part: poly.Polynomial) -> str:
        return "+".join(
            "*".join([f"({c})", *(name for name, power in powers for _ in range(power))])
            for powers, c in poly.named_terms(part)
        )

    top = polynomial(value.numerator)
    return top if value.denominator.is_one() else f"({top})/({polynomial(value.denominator)})"


def write_drn(model: Definition, defaults: Values) -> Written:
    kernel, names = model.kernel, Identifiers(model, "DRN", {})

    def listings(columns: Iterable[Vector]) -> list[str]:
        return [", ".join(map(expanded_text, row)) for row in zip(*columns)]

    def of_states(own: Reward) -> Vector:
        kept = own.by_time if model.is_continuous else own.by_state
        return vectors.filled(kernel.size) if kept is None else kept

    def of_choices(own: Reward) -> Vector:
        lumps = own.lumps(kernel).by_choice
        return lumps if model.is_continuous else lumps - of_states(own)[kernel.owners]

    rewards, by_state = (
        listings(map(part, names.rewards.values())) for part in (of_choices, of_states)
    )
    amounts = (amount for reward in model.rewards.values() for amount in reward.formulas)
    parameters = sorted({*model.names, *names_in(amounts)})
    value_type = "parametric" if parameters else "rational" + "-interval" * model.has_intervals
    rows = model.weights.dicts()
    lines = [
        f"@type: {names.kind.upper()}",
        f"@value_type: {value_type}",
        *("@parameters", " ".join(parameters)),
        *("@reward_models", " ".join(names.rewards)),
        *("@nr_states", str(kernel.size)),
        *("@nr_choices", str(kernel.choice_count)),
        "@model",
    ]
    labels: list[list[str]] = [[] for _ in range(kernel.size)]
    for label, states in (names.labels | {"init": names.initial}).items():
        for state in np.asarray(states).tolist():
            labels[state].append(label)
    for state in range(kernel.size):
        rate = [f"!{expanded_text(1 / kernel.times[state])}"] if model.is_continuous else []
        lines.append(" ".join(["state", str(state), *rate, f"[{by_state[state]}]", *labels[state]]))
        for choice in kernel.choices_of(state):
            lines.append(f"\taction {names.actions[choice]} [{rewards[choice]}]")
            lines += [f"\t\t{t} : {expanded_text(p)}" for t, p in sorted(rows[choice].items())]
    return names.written(lines)
