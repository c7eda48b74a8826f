"""Names for formats that number their states and allow only plain identifiers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from exactmdp.algebra.constants import constants_in
from exactmdp.errors import ExactMDPError, listed
from exactmdp.formats.annotation import comment_line, extras_of
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.parameters import Values

_KEYWORDS = (
    "A bool clock const ctmc C double dtmc E endinit endinvariant endmodule endobservables "
    "endrewards endsystem false formula filter func F global G init invariant I int label max mdp "
    "min module X nondeterministic observable observables of Pmax Pmin P pomdp popta probabilistic "
    "prob pta rate rewards Rmax Rmin R S stochastic system true U W floor ceil round pow mod log "
    "ma smg player endplayer deadlock state_index model idtmc imdp "
    "Pmaxmax Pmaxmin Pminmax Pminmin Rmaxmax Rmaxmin Rminmax Rminmin"
)
RESERVED = frozenset(_KEYWORDS.split())
MOST_LABELLED_STATES = 1000

_WORDS = {
    **{"states": "state names", "actions": "action names", "rewards": "reward names"},
    **{"costs": "that these are costs", "minimised": "which rewards are costs"},
    **{"assume": "assumptions", "terminal": "terminal states"},
}


class Written(NamedTuple):
    text: str
    notes: tuple[str, ...] = ()


def kept_in_comment(format: str, keys: Iterable[str]) -> tuple[str, ...]:
    what = [_WORDS.get(key, key) for key in keys]
    note = (
        f"{format} has no place for: {listed(what)}. They are kept in a comment that only "
        "exactmdp reads."
    )
    return (note,) if what else ()


def is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name not in RESERVED


def identifiers(names: Iterable[Any], taken: Iterable[str] = ()) -> dict[Any, str]:
    """A different identifier for each name; the name itself where that is one."""
    distinct, blocked = list(dict.fromkeys(names)), set(taken)
    result = {
        n: n for n in distinct if isinstance(n, str) and is_identifier(n) and n not in blocked
    }
    blocked.update(result)
    for name in distinct:
        if name not in result:
            word = "_" + re.sub(r"[^A-Za-z0-9]", "_", str(name))
            if word in blocked:
                word = next(
                    w
                    for n in range(len(blocked), 2 * len(blocked) + 1)
                    if (w := f"{word}_{n}") not in blocked
                )
            blocked.add(result.setdefault(name, word))
    return result


def label_words(states: Sequence[Any], labels: Iterable[str]) -> dict[str, str]:
    """The identifier of each label that is written.

    States become labels too, so that other tools can name them as targets.
    """
    named = map(str, states) if len(states) <= MOST_LABELLED_STATES else ()
    own = (name for name in labels if name not in ("init", "deadlock"))
    return identifiers([*filter(is_identifier, named), *own])


class Identifiers:
    def __init__(self, model: Definition, format: str, taken: Values) -> None:
        self.model, self.format = model, format
        amounts = [amount for own in model.all_rewards.values() for amount in own.formulas]
        if model.constants or constants_in([*amounts, *taken.values()]):
            raise ExactMDPError(
                f"{format} cannot hold irrational numbers, or functions such as exp; write YAML, "
                "JSON or CSV"
            )
        for name in model.all_parameters:
            if not is_identifier(name):
                raise ExactMDPError(
                    f"{format} cannot have a parameter named {name}; rename it, or give it a value"
                )
        self.is_chain = model.kernel.is_chain and set(model.all_actions) <= {CHAIN_ACTION}
        if model.is_timed and not (model.is_continuous and self.is_chain):
            raise ExactMDPError(f"{format} cannot hold actions that take time; write YAML or JSON")
        if model.has_intervals and any(r.by_branch is not None for r in model.all_rewards.values()):
            raise ExactMDPError(
                f"with intervals, {format} cannot hold rewards that depend on the next state; "
                "write YAML or JSON"
            )
        self.kind = "ctmc" if model.is_continuous else "dtmc" if self.is_chain else "mdp"
        self._by_action = identifiers(model.actions.tolist(), [*model.all_parameters, *taken])
        self.actions = [self._by_action[action] for action in model.actions.tolist()]
        self._by_reward = identifiers(model.all_rewards)
        self.rewards = {self._by_reward[name]: own for name, own in model.all_rewards.items()}

        words = label_words(model.states, model.labels)
        self.labels = {
            word: np.flatnonzero(model.labels[name])
            if name in model.labels
            else np.array([model.index(name)])
            for name, word in words.items()
        }
        everything = np.flatnonzero(
            model.labels.get("init", np.ones(model.kernel.size, dtype=bool))
        )
        self.initial = everything if model.start is None else np.sort(model.start.columns)

    def written(self, lines: list[str]) -> Written:
        model = self.model
        extras = extras_of(model) | {"states": [str(state) for state in model.states]}
        if renamed := {w: str(a) for a, w in self._by_action.items() if w != a and a is not None}:
            extras["actions"] = renamed
        if renamed := {word: name for name, word in self._by_reward.items() if word != name}:
            extras["rewards"] = renamed
        if minimised := extras.pop("minimised", None):
            extras["minimised"] = [self._by_reward[name] for name in minimised]
        single_start = len(extras.get("start", "")) == 1
        unseen = [
            key for key in extras if key != "labels" and (key, single_start) != ("start", True)
        ]
        notes = kept_in_comment(self.format, unseen)
        if any(reward.by_branch is not None for reward in self.rewards.values()):
            notes += ("Rewards that depend on the next state were replaced by their means.",)
        return Written("\n".join([*lines, *comment_line("//", extras), ""]), notes)
