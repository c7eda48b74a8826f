"""The state space of a PRISM model, as a `Definition` with its labels and reward structures."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.vectors import Indices, Vector
from exactmdp.errors import ExactMDPError, counted, unknown_name
from exactmdp.formats.restoring import restored_numbered
from exactmdp.formats.source import Settings
from exactmdp.markov.kernel import Kernel
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.draft import reported
from exactmdp.statespace.exploration import reachable_keys
from exactmdp.statespace.layout import Keys, Slot, places_in, state_names
from exactmdp.statespace.rewards import RewardEvaluator
from exactmdp.statespace.successors import DEADLOCK_CODE, SuccessorGenerator
from exactmdp.statespace.syntax import Program, RewardItem
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Frame


class StateNames(Sequence[str]):
    """Names such as (x=1,done=false), made only when they are read."""

    def __init__(self, slots: list[Slot], keys: Keys) -> None:
        self._slots, self._keys = slots, keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        names = state_names(self._slots, np.atleast_2d(self._keys[index]))
        return names if isinstance(index, slice) else names[0]

    def __iter__(self) -> Iterator[str]:
        for begin in range(0, len(self), 4096):
            yield from self[begin : begin + 4096]


class StateSpace:
    def __init__(self, program: Program, settings: Settings, annotation: Mapping[str, Any]) -> None:
        self.system = system = System(program, settings)
        self._annotation = annotation
        # A file that we wrote numbers its states, and all of them count, reachable or not.
        everywhere = "states" in annotation and len(system.slots) == 1
        self.names = system.names
        self.parameters: Sequence[str] = ()
        self.is_dtmc = program.type == "dtmc"
        initial = system.initial_keys()
        self._generator = generator = SuccessorGenerator(system)
        self.keys = reachable_keys(generator, system.every_key() if everywhere else initial)
        self._choices = choices = generator.choices(self.keys)
        size, counts = len(self.keys), np.bincount(choices.states)
        targets, probabilities = places_in(self.keys, choices.targets), choices.probabilities
        choice_starts, starts = indexing.starts_of(counts), indexing.starts_of(choices.counts)
        self._shares: Indices | None = None
        notes = [*system.notes, *reported(generator.reader.repairs)]
        if self.is_dtmc and len(choices.states) > size:
            # PRISM chooses uniformly among the commands that a state of a dtmc enables.
            overlaps = np.array(
                [generator.table.code(fmpq(1, max(n, 1))) for n in range(counts.max() + 1)]
            )
            self._shares = overlaps[counts]
            shares = self._shares[choices.states].repeat(choices.counts)
            probabilities = generator.table.combined(operator.mul, probabilities, shares)
            choice_starts, starts = np.arange(size + 1), starts[choice_starts]
            notes.append(
                f"Several commands are enabled in {counted(int((counts > 1).sum()), 'state')}; "
                "each is equally likely."
            )
        stuck = vectors.marked(size, choices.states[choices.names == DEADLOCK_CODE])
        if stuck.any():
            notes.append(
                f"No command is enabled in {counted(int(stuck.sum()), 'state')}; each was given "
                "a self-loop."
            )
        transitions = Sparse(starts, targets, generator.table.decoded(probabilities), size)
        first = places_in(self.keys, initial)
        frame = Frame(self.keys)
        labels = {name: frame.full(system.scope.condition(e)) for name, e in program.labels.items()}
        self.bare = Definition(
            kernel=Kernel(choice_starts, transitions, vectors.filled(transitions.height)),
            states=StateNames(system.slots, self.keys),
            actions=vectors.filled(size, CHAIN_ACTION) if self.is_dtmc else self._action_names(),
            terminal=np.zeros(size, dtype=bool),
            start=Sparse.from_dicts([{int(first[0]): ONE}], size) if len(first) == 1 else None,
            symbols=system.names.symbols,
            labels={"init": vectors.marked(size, first), "deadlock": stuck} | labels,
            notes=tuple(notes),
        )
        """The model without rewards."""

    def restored(self, model: Definition, structure: str | None = None) -> Definition:
        """With what the file's comment holds."""
        if not self._annotation:
            return model
        slots = self.system.slots
        numbers = (slots[0].digits(self.keys) + slots[0].low).tolist() if len(slots) == 1 else []
        return restored_numbered(model, self._annotation, numbers, structure)

    def _action_names(self) -> Vector:
        """The label, or module.number without one; a state's second such choice gets #2."""
        choices, texts = self._choices, self._generator.choice_names
        repeats = indexing.places_in_runs(choices.states * len(texts) + choices.names)
        used, codes = indexing.ranked(repeats * len(texts) + choices.names)
        ranked = (divmod(code, len(texts)) for code in used.tolist())
        return vectors.vector(texts[name] + f"#{rank + 1}" * (rank > 0) for rank, name in ranked)[
            codes
        ]

    def structure(self, name: str | int | None) -> tuple[RewardItem, ...]:
        structures = self.system.program.rewards
        name = self.names.settings.rewards if name is None else name
        if name is None or isinstance(name, int):
            position = 1 if name is None else name
            if not 1 <= position <= len(structures):
                raise ExactMDPError(f"the model has {counted(len(structures), 'reward structure')}")
            return list(structures.values())[position - 1]
        if name not in structures:
            raise ExactMDPError(unknown_name("reward structure", name, structures))
        return structures[name]

    def rewards(self, name: str | int | None, of_states_only: bool = False) -> Vector:
        """For each choice, its state's reward plus its own; or for each state, the state's."""
        choices, table = self._choices, self._generator.table
        paid = RewardEvaluator(self.system, table, self.structure(name))
        codes = paid.of_states(self.keys)
        if of_states_only:
            return table.decoded(codes)
        own = paid.of_choices(
            self.keys[choices.states], self._generator.choice_labels, choices.names
        )
        own = table.combined(operator.add, own, codes[choices.states])
        if self._shares is None:
            return table.decoded(own)
        weighted = table.decoded(table.combined(operator.mul, own, self._shares[choices.states]))
        result: Vector = np.add.reduceat(weighted, indexing.run_starts(choices.states)[:-1])
        return result

    def definition(self, settings: Settings) -> Definition:
        """With the reward structure that the settings name, or else the first."""
        program, names, model = self.system.program, self.system.names, self.bare
        if program.rewards or settings.rewards is not None:
            model = replace(
                model, kernel=replace(model.kernel, rewards=self.rewards(settings.rewards))
            )
        plain = {
            n
            for n, c in program.constants.items()
            if c.value is None
            or not any(
                e.kind == "name" and e.detail in names.values for e in program.inside(c.value)
            )
        }
        model = replace(
            model,
            fixed=settings.outside(program.constants) | names.values,
            adjustable={
                n: v
                for n, v in names.values.items()
                if isinstance(v, fmpq) and (n in plain or n in settings.values)
            }
            | settings.outside(program.constants),
            unused_rewards=tuple(program.rewards)[1:] if settings.rewards is None else (),
        )
        return self.restored(model, settings.rewards or next(iter(program.rewards), None))
