"""A model written in the PRISM language, with one variable that numbers the states."""

import re
from collections.abc import Iterable

import numpy as np

from exactmdp.algebra.constants import known_sign
from exactmdp.algebra.scalars import Scalar
from exactmdp.arrays import vectors
from exactmdp.formats.drn import expanded_text
from exactmdp.formats.identifiers import Identifiers, Written
from exactmdp.model.definition import Definition
from exactmdp.model.parameters import Values

_VARIABLE = "state_index"


def _text(value: Scalar) -> str:
    # Other tools read a long integer as a machine one, and a decimal exactly.
    return re.sub(r"\b[0-9]{10,}\b", r"\g<0>.0", expanded_text(value))


def _among(states: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for state in states:
        if runs and runs[-1][1] == state - 1:
            runs[-1][1] = state
        else:
            runs.append([state, state])
    tests = (
        f"{_VARIABLE}={a}" if a == b else f"({_VARIABLE}>={a} & {_VARIABLE}<={b})" for a, b in runs
    )
    return " | ".join(tests) or "false"


def write_prism(model: Definition, defaults: Values) -> Written:
    kernel, names = model.kernel, Identifiers(model, "PRISM", defaults)
    lines = [names.kind, ""]
    for name in sorted({*model.all_parameters, *defaults}):
        lines.append(
            f"const double {name}{f' = {_text(defaults[name])}' if name in defaults else ''};"
        )
    start = f" init {names.initial[0]}" if len(names.initial) == 1 else ""
    lines += ["", "module model", f"  {_VARIABLE} : [0..{kernel.size - 1}]{start};"]
    heads = [
        f"[{action}] {_VARIABLE}={state}"
        for action, state in zip(names.actions, kernel.owners.tolist())
    ]
    for head, row in zip(heads, model.weights.dicts()):
        updates = " + ".join(f"{_text(p)} : ({_VARIABLE}'={target})" for target, p in row.items())
        lines.append(f"  {head} -> {updates};")
    lines += ["endmodule", ""]
    if not start:
        lines += [f"init {_among(names.initial.tolist())} endinit", ""]
    for name, reward in names.rewards.items():
        lumps, rates = (
            reward.lumps(kernel).by_choice,
            () if reward.by_time is None else reward.by_time,
        )
        items = [f"  {head} : {_text(x)};" for head, x in zip(heads, lumps) if x]
        items += [f"  {_VARIABLE}={state} : {_text(x)};" for state, x in enumerate(rates) if x]
        lines += [f'rewards "{name}"', *(items or ["  true : 0;"]), "endrewards", ""]
    lines += [
        f'label "{label}" = {_among(np.asarray(states).tolist())};'
        for label, states in names.labels.items()
    ]
    text, notes = names.written(lines)
    amounts = (x for own in names.rewards.values() for x in vectors.distinct(own.by_choice)[0])
    if any(known_sign(amount) == -1 for amount in amounts):
        notes += ("Some rewards are negative, which PRISM itself rejects; Storm accepts them.",)
    return Written(text, notes)
