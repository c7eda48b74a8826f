"""Putting back into a model what its file's `exactmdp:` comment holds.

The file may have been edited since it was written. Where the two disagree, the file wins.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np

from exactmdp.arrays import vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.errors import listed, located
from exactmdp.formats.annotation import ABOUT
from exactmdp.formats.identifiers import label_words
from exactmdp.model import parameters
from exactmdp.model.definition import Definition
from exactmdp.model.distributions import Reader

type Annotation = Mapping[str, Any]


def restored_table(model: Definition, annotation: Annotation) -> Definition:
    """For a file that names its states."""
    if not annotation:
        return model
    model = _with_reward_names(model, annotation) if "minimised" in annotation else model
    spelt = {normalize("NFC", name): name for name in annotation.get("states", ())}
    if spelt:
        model = replace(model, states=tuple(spelt.get(state, state) for state in model.states))
    labels, lost = {}, []
    for name, members in annotation.get("labels", {}).items():
        if _has_all(model, members):
            labels[name] = _mask(model, members)
        else:
            lost.append(f"label {name}")
    start = annotation.get("start", {})
    if not _has_all(model, start):
        start, lost = {}, [*lost, "start"]
    if lost:
        model = model.noting(f"The comment's {listed(lost)} named states that are gone: not used.")
    is_cost = model.is_cost or annotation.get("costs", False)
    return _with_the_rest(replace(model, labels=labels, is_cost=is_cost), annotation, start)


def restored_numbered(
    model: Definition, annotation: Annotation, numbers: Sequence[int]
) -> Definition:
    """For PRISM and DRN. `numbers` has each state's."""
    if not annotation:
        return model
    model, names = _with_reward_names(model, annotation), annotation.get("states", [])
    states = [names[n] if 0 <= n < len(names) else own for n, own in zip(numbers, model.states)]
    if not set(numbers).issuperset(range(len(names))) or len(set(states)) < model.kernel.size:
        model = model.noting(
            "The file's states have changed, so the names, the start and the terminal states of "
            "its exactmdp comment are not used.",
        )
        return _with_the_rest(model, {**annotation, "terminal": []}, {})
    model = replace(model, states=tuple(states))
    with located("the exactmdp comment"):
        written = {name: _mask(model, own) for name, own in annotation.get("labels", {}).items()}
        start = annotation.get("start", {})
        exported = _mask(model, start) if start else written.get("init")
    if exported is None:
        exported = vectors.marked(model.kernel.size, [model.index(name) for name in names])
    labels = _labels_in_file(model, names, written)
    initial = model.labels.get("init", np.zeros_like(exported))
    if np.array_equal(initial, exported) or (not start and "init" not in written and initial.all()):
        labels |= {"init": written["init"]} if "init" in written else {}
        return _with_the_rest(replace(model, labels=labels, start=None), annotation, start)
    if initial.sum() > 1 or "init" in written:
        labels["init"] = initial
    return _with_the_rest(replace(model, labels=labels), annotation, {})


def _with_reward_names(model: Definition, annotation: Annotation) -> Definition:
    minimised = annotation.get("minimised", ["cost"] * annotation.get("costs", False))
    if gone := [word for word in minimised if word not in model.all_rewards]:
        model = model.noting(f"No reward is named {listed(gone)} now, so it is not minimised.")
    names = annotation.get("rewards", {})
    names = {word: name for word, name in names.items() if name not in model.rewards}
    return model.with_rewards(
        {
            names.get(word, word): replace(reward, is_cost=word in minimised)
            for word, reward in model.rewards.items()
        }
    )


def _labels_in_file(
    model: Definition, names: Sequence[str], written: Mapping[str, Any]
) -> dict[str, Any]:
    """Under their own names again, and without those that only name a state."""
    original = {word: name for name, word in label_words(names, written).items()}
    # DRN cannot hold an empty label, and neither format holds the deadlocks of another file.
    labels = {n: mask for n, mask in written.items() if n == "deadlock" or not mask.any()}
    for word, mask in model.labels.items():
        name = original.get(word, word)
        names_state = name not in written and np.flatnonzero(mask).tolist() == [model.lookup(name)]
        if word == "deadlock" and mask.any():
            labels[word] = mask | written.get(word, False)
        elif word not in ("init", "deadlock") and not names_state:
            labels[name] = mask
    return {name: labels[name] for name in [*written, *labels] if name in labels}


def _has_all(model: Definition, states: Any) -> bool:
    return all(
        model.lookup(s) is not None or model.lookup(normalize("NFC", s)) is not None for s in states
    )


def _mask(model: Definition, states: Any) -> Any:
    return vectors.marked(model.kernel.size, [*map(model.index, states)])


def _with_the_rest(model: Definition, annotation: Annotation, start: Annotation) -> Definition:
    reader, renamed = Reader(model.fixed, model.symbols), annotation.get("actions", {})
    model = replace(
        model,
        actions=vectors.mapped(lambda action: renamed.get(action, action), model.actions),
        about={key: annotation[key] for key in ABOUT if key in annotation},
    )
    with located("the exactmdp comment"):
        if start:
            weights = reader.distribution([*start.values()], [*start], lambda: "start")
            row = {model.index(state): weight for state, weight in zip(start, weights) if weight}
            model = replace(model, start=Sparse.from_dicts([row], model.kernel.size))
        if "discount" in annotation:
            model = replace(model, discount=reader.scalar(annotation["discount"]))
        written = parameters.read_assumptions(annotation.get("assume"), reader.symbols)
        assumed = parameters.substituted_assumptions(written, model.fixed)
    model = replace(model, assumptions=model.assumptions + assumed)
    return _with_terminal(
        model, [s for s in annotation.get("terminal", ()) if _has_all(model, [s])]
    )


def _with_terminal(model: Definition, names: list[str]) -> Definition:
    if not names:
        return model
    kernel, claimed = model.kernel, _mask(model, names)
    sources, targets = kernel.edges()
    busy = np.diff(kernel.choice_starts) > 1
    busy[sources[sources != targets]] = True
    for reward in model.all_rewards.values():
        busy[kernel.owners[vectors.nonzero(reward.by_choice)]] = True
    if (claimed & busy).any():
        edited = listed(model.named(np.flatnonzero(claimed & busy)))
        model = model.noting(f"In the file, {edited} now moves or pays, so it is not terminal.")
    ended = model.terminal | (claimed & ~busy)
    actions = model.actions.copy()
    actions[ended[kernel.owners]] = None
    return replace(model, terminal=ended, actions=actions)
