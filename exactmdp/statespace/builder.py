"""The state space of a program, as a `Definition` with its labels and rewards."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.rationals import ONE
from exactmdp.arrays import indexing, vectors
from exactmdp.arrays.sparse import Sparse
from exactmdp.arrays.types import Vector
from exactmdp.errors import ExactMDPError, counted
from exactmdp.markov.intervals import is_interval
from exactmdp.markov.kernel import Kernel
from exactmdp.markov.time import jump_kernel
from exactmdp.model.building import reported
from exactmdp.model.definition import CHAIN_ACTION, Definition
from exactmdp.model.rewards import Reward
from exactmdp.statespace.exploration import reachable_keys
from exactmdp.statespace.layout import Keys, Slot, state_names
from exactmdp.statespace.overrides import Overrides
from exactmdp.statespace.rewards import RewardEvaluator
from exactmdp.statespace.scope import Names
from exactmdp.statespace.successors import DEADLOCK_CODE, SuccessorGenerator
from exactmdp.statespace.syntax import Program, RewardItem
from exactmdp.statespace.system import System
from exactmdp.statespace.terms import Frame, Term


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


@dataclass(frozen=True, eq=False)
class Variables:
    """What a model keeps of its program, so that properties can use the program's names."""

    keys: Keys
    slots: Sequence[Slot] = ()
    program: Program = field(default_factory=Program)
    overrides: Overrides = field(default_factory=Overrides)

    def __contains__(self, name: object) -> bool:
        """Whether the program uses the name for something other than a number."""
        truths = [c.name for c in self.program.constants.values() if c.type == "bool"]
        return name in (*self.program.formulas, *(slot.name for slot in self.slots), *truths)

    def names(self, properties: Program, overrides: Overrides) -> Names:
        """With the definitions of a property file, and values for its constants."""
        own = self.overrides
        merged = Overrides({**overrides.values, **own.values}, [*overrides.free, *own.free])
        names = Names(self.program.with_definitions(properties), merged)
        for slot in self.slots:
            names.add_variable(slot)
        return names


class StateSpace:
    """The states that the initial ones reach, or else every one that the variables allow."""

    def __init__(
        self, system: System, everywhere: bool = False, settled: Term | None = None
    ) -> None:
        self.system, program = system, system.program
        is_chain, is_continuous = program.type in ("dtmc", "ctmc"), program.type == "ctmc"
        initial = system.initial_keys()
        self._generator = generator = SuccessorGenerator(system, settled)
        found = reachable_keys(generator, system.every_key() if everywhere else initial)
        self.keys = found.keys
        self._choices = choices = generator.choices(self.keys)
        size, counts = len(self.keys), np.bincount(choices.states)
        targets, probabilities = found.places(choices.targets), choices.probabilities
        choice_starts, starts = indexing.starts_of(counts), indexing.starts_of(choices.counts)
        notes = [*system.notes, *reported(generator.reader.repairs)]
        if is_continuous:  # the enabled commands race
            choice_starts, starts = np.arange(size + 1), starts[choice_starts]
        elif is_chain and len(choices.states) > size:
            if any(map(is_interval, generator.table.values)):
                raise ExactMDPError("in a dtmc with intervals, a state can enable only one command")
            # PRISM chooses uniformly among the commands that a state of a dtmc enables.
            overlaps = np.array(
                [generator.table.code(fmpq(1, max(n, 1))) for n in range(counts.max() + 1)]
            )
            shares = overlaps[counts][choices.states].repeat(choices.counts)
            probabilities = generator.table.combined(operator.mul, probabilities, shares)
            choice_starts, starts = np.arange(size + 1), starts[choice_starts]
            notes.append(
                f"Several commands are enabled in {counted(int((counts > 1).sum()), 'state')}; "
                "each is equally likely."
            )
        stuck = vectors.marked(size, choices.states[choices.names == DEADLOCK_CODE])
        if settled is not None:
            stuck &= ~Frame(self.keys).full(settled)
        if stuck.any():
            notes.append(
                f"No command is enabled in {counted(int(stuck.sum()), 'state')}; each was given "
                "a self-loop."
            )
        transitions = Sparse(starts, targets, generator.table.decoded(probabilities), size)
        first = found.places(initial)
        frame = Frame(self.keys)
        labels = {name: frame.full(system.scope.condition(e)) for name, e in program.labels.items()}
        self.model = Definition(
            kernel=jump_kernel(choice_starts, transitions)
            if is_continuous
            else Kernel(choice_starts, transitions, vectors.filled(transitions.height)),
            is_continuous=is_continuous,
            states=StateNames(system.slots, self.keys),
            actions=vectors.filled(size, CHAIN_ACTION) if is_chain else self._action_names(),
            terminal=np.zeros(size, dtype=bool),
            start=Sparse.from_dicts([{int(first[0]): ONE}], size) if len(first) == 1 else None,
            symbols=system.names.symbols,
            labels={"init": vectors.marked(size, first), "deadlock": stuck} | labels,
            notes=tuple(notes),
            variables=Variables(
                self.keys, system.slots, replace(program, modules={}), system.names.overrides
            ),
        )
        """Without rewards."""

    def _action_names(self) -> Vector:
        """The label, or module.number without one; a state's second such choice gets #2."""
        choices, texts = self._choices, self._generator.choice_names
        repeats = indexing.places_in_runs(choices.states * len(texts) + choices.names)
        used, codes = indexing.ranked(repeats * len(texts) + choices.names)
        ranked = (divmod(code, len(texts)) for code in used.tolist())
        return vectors.vector(texts[name] + f"#{rank + 1}" * (rank > 0) for rank, name in ranked)[
            codes
        ]

    def reward(self, items: Sequence[RewardItem]) -> Reward:
        """A choice earns its state's reward plus its own. In a ctmc the former is a rate."""
        choices, generator, table = self._choices, self._generator, self._generator.table
        evaluator = RewardEvaluator(self.system, table, items)
        by_state = evaluator.of_states(self.keys)
        own = evaluator.of_choices(
            self.keys[choices.states], generator.choice_labels, choices.names
        )
        extra = evaluator.of_updates(self.keys, choices, generator.updates)
        kernel, rates = self.model.kernel, table.decoded(by_state)
        if not self.model.is_continuous:
            own = table.combined(operator.add, own, by_state[choices.states])
        by_branch = own.repeat(choices.counts)
        if extra is not None:
            by_branch = table.combined(operator.add, by_branch, extra)
        firsts = by_branch[kernel.transitions.starts[:-1]]
        if np.array_equal(firsts[kernel.transitions.rows], by_branch):
            lumps = Reward(table.decoded(firsts))
        else:
            lumps = Reward.of_branches(kernel.transitions, table.decoded(by_branch))
        is_timed = self.model.is_continuous
        return replace(lumps.over_time(kernel, rates) if is_timed else lumps, by_state=rates)
