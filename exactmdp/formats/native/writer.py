"""A model written as exactmdp's own YAML or JSON, or as CSV."""

import csv
import io
import json
import re
from collections import Counter
from typing import Any
from unicodedata import is_normalized, normalize

import numpy as np
lazy import yaml

from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.printing import exact_text
from exactmdp.arrays import vectors
from exactmdp.errors import ExactMDPError
from exactmdp.formats.annotation import comment_line, extras_of
from exactmdp.formats.identifiers import Written, kept_in_comment
from exactmdp.formats.native.reader import RESERVED_KEYS, TIME_KEYS, VERSIONS
from exactmdp.markov.intervals import ends_of, is_interval
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values
from exactmdp.model.tables.transitions import twin_key

_GOALS = ("costs", "minimised")
type Branch = tuple[Any, ...]
"""The next state, the probability and each reward."""


def _written(value: Scalar) -> Any:
    return (
        {"between": [*map(exact_text, ends_of(value))]} if is_interval(value) else exact_text(value)
    )


def _choices(model: Definition) -> list[tuple[str, dict[str, tuple[int, list[Branch]]]]]:
    """Each state with its actions, and for each its choice and its branches."""
    kernel, states = model.kernel, [str(state) for state in model.states]
    rewards = (own.lumps(kernel).spread(kernel.transitions) for own in model.all_rewards.values())
    texts = (vectors.mapped(_written, v).tolist() for v in (model.weights.entries, *rewards))
    branches = list(zip((states[t] for t in kernel.transitions.columns.tolist()), *texts))
    starts = kernel.transitions.starts.tolist()
    return [
        (
            state,
            {
                str(a): (c, branches[starts[c] : starts[c + 1]])
                for a, c in model.choices_by_action(index).items()
            },
        )
        for index, state in enumerate(states)
    ]


def _action(branches: list[Branch], names: list[str], is_continuous: bool) -> dict[str, Any]:
    """A reward that is the same on every branch is written once."""
    columns = dict(zip(names, list(zip(*branches))[2:]))
    shared = {name: own[0] for name, own in columns.items() if len(set(own)) == 1}
    # A model's only reward is known to be a cost by its key, so that is written even for 0.
    body = {name: x for name, x in shared.items() if x != "0" or names == ["cost"]}
    if len(branches) == 1 and not is_continuous:
        return {**body, "to": branches[0][0]}
    key, weight_key = ("rates", "rate") if is_continuous else ("to", "probability")
    outcomes: dict[str, list[Any]] = {}
    for target, weight, *amounts in branches:
        own = {name: x for name, x in zip(names, amounts) if name not in shared and x != "0"}
        outcomes.setdefault(target, []).append({weight_key: weight, **own} if own else weight)
    return {**body, key: {t: own[0] if len(own) == 1 else own for t, own in outcomes.items()}}


def _timing(model: Definition, choice: int) -> dict[str, str]:
    """The duration and the reward rates."""
    if not model.is_timed:
        return {}
    given = {
        f"{name}_rate": reward.by_time[choice]
        for name, reward in model.all_rewards.items()
        if reward.by_time is not None and reward.by_time[choice]
    }
    if not model.is_continuous and model.kernel.times[choice] != 1:
        given["duration"] = model.kernel.times[choice]
    return {key: exact_text(value) for key, value in given.items()}


def native_data(model: Definition, defaults: Values) -> dict[str, Any]:
    extras = {key: x for key, x in extras_of(model).items() if key not in _GOALS}
    names = list(model.all_rewards)
    timing = {*TIME_KEYS, "rate", *(f"{name}_rate".lower() for name in names)}
    for name in names:
        if name.lower() in RESERVED_KEYS or (model.is_timed and name.lower() in timing):
            raise ExactMDPError(f"in this format a reward cannot be named {name!r}")
    if model.rewards:
        extras["rewards"] = {n: "min" if r.is_cost else "max" for n, r in model.rewards.items()}
    if len(extras.get("start", "")) == 1:
        (extras["start"],) = extras["start"]
    given: dict[str, Any] = {
        name: exact_text(defaults[name]) if name in defaults else None
        for name in sorted({*model.all_parameters, *defaults, *model.ranges})
    }
    given |= {name: own.texts() for name, own in model.timetable.lists.items()}
    newest = {
        "step": model.timetable.step,
        "ranges": {name: own.texts() for name, own in model.ranges.items()},
        "policies": dict(model.policies),
    }
    extras |= {key: value for key, value in newest.items() if value}
    is_newest = any(newest.values()) or model.timetable.lists or model.has_intervals
    states = {
        s: {
            a: _timing(model, c) | _action(branches, names, model.is_continuous)
            for a, (c, branches) in own.items()
        }
        for s, own in _choices(model)
    }
    return {
        "version": VERSIONS[2 if is_newest else 1 if model.rewards or model.is_timed else 0],
        **model.about,
        **({"parameters": given} if given else {}),
        **extras,
        "states": states,
    }


def write_json(model: Definition, defaults: Values) -> Written:
    return Written(json.dumps(native_data(model, defaults), indent=2) + "\n")


def write_yaml(model: Definition, defaults: Values) -> Written:
    class Inline(dict[str, Any]):
        pass

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        # Every scalar is read back as text, so only what would read as nothing needs quotes.
        yaml_implicit_resolvers: Any = {}  # noqa: RUF012

    def text(dumper: Any, value: str | None) -> Any:
        style = "'" if value in ("", "~", "null", "<<") else None
        return dumper.represent_scalar(
            "tag:yaml.org,2002:str", "null" if value is None else value, style
        )

    Dumper.add_representer(str, text)
    Dumper.add_representer(type(None), text)
    Dumper.add_representer(
        Inline, lambda d, v: d.represent_mapping("tag:yaml.org,2002:map", v, flow_style=True)
    )
    data = native_data(model, defaults)
    Dumper.add_representer(
        list, lambda d, v: d.represent_sequence("tag:yaml.org,2002:seq", v, True)
    )
    Dumper.ignore_aliases = lambda *_: True
    data["states"] = {
        s: {a: Inline(body) for a, body in own.items()} for s, own in data["states"].items()
    }
    return Written(
        yaml.dump(
            data,
            Dumper=Dumper,
            sort_keys=False,
            allow_unicode=True,
            width=10**6,
            default_flow_style=False,
        )
    )


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that prevents it."""
    return (
        f"'{text}"
        if re.match(r"'*(?:[=+@#-]|:-)", text) and not re.fullmatch(r"-[0-9]+(/[0-9]+)?", text)
        else text
    )


def _spellings(model: Definition) -> dict[str, Any]:
    """The names that a reader of tables would otherwise compose, or take for slips."""
    states, actions = [*map(str, model.states)], [*map(str, model.all_actions)]
    for names in (states, actions):
        if len({normalize("NFC", name) for name in names}) < len(names):
            raise ExactMDPError("two names differ only in how an accent is encoded; use YAML")
    twins = Counter(map(twin_key, states))
    kept = [s for s in states if twins[twin_key(s)] > 1 or not is_normalized("NFC", s)]
    renamed = {normalize("NFC", a): a for a in actions if not is_normalized("NFC", a)}
    return {key: value for key, value in [("states", kept), ("actions", renamed)] if value}


def _heading(name: str, is_cost: bool) -> str:
    kind = "cost" if is_cost else "reward"
    return kind if name == kind else f"{kind}:{name}"


def write_csv(model: Definition, defaults: Values) -> Written:
    if model.is_timed:
        raise ExactMDPError("rates and durations are not written as CSV; write YAML or JSON")
    if model.has_intervals:
        raise ExactMDPError("intervals are not written as CSV; write YAML, JSON, PRISM or DRN")
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    headings = [_heading(name, reward.is_cost) for name, reward in model.all_rewards.items()]
    writer.writerow(["state", "action", "next_state", "probability", *headings])
    entered = np.bincount(model.kernel.transitions.columns, minlength=model.kernel.size) > 1
    extras = {
        key: value for key, value in extras_of(model).items() if key not in (*_GOALS, "terminal")
    }
    extras |= _spellings(model)
    for index, (state, actions) in enumerate(_choices(model)):
        rows = [(state, action, *branch) for action, (_, own) in actions.items() for branch in own]
        if not rows and not entered[index]:
            # A lone name that nothing leads to would read as a footnote.
            rows = [(state, "stay", state, "1", *["0"] * len(headings))]
            extras.setdefault("terminal", []).append(state)
        writer.writerows(
            map(as_cell, row) for row in rows or [(state, *[""] * (3 + len(headings)))]
        )
    text = "\n".join([output.getvalue().rstrip("\n"), *comment_line("#", extras), ""])
    return Written(text, kept_in_comment("CSV", extras))
