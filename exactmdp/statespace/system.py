"""A program compiled: its variables' layout, its commands, and its initial states."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactmdp.algebra.rationals import ONE
from exactmdp.errors import TooLargeError, listed, unknown_name
from exactmdp.progress import checkpoint
from exactmdp.statespace.layout import Keys, Slot, key_of, packed
from exactmdp.statespace.overrides import MAX_STATES, Overrides
from exactmdp.statespace.scope import Names, Scope
from exactmdp.statespace.syntax import (
    INTERVAL,
    Call,
    Command,
    Expression,
    Line,
    Literal,
    Module,
    Program,
    Update,
    Variable,
    refusal,
)
from exactmdp.statespace.terms import Frame, Term, literal

UNBOUNDED = 2**31
_CERTAIN = literal(ONE, "int")


@dataclass(frozen=True, eq=False)
class CompiledCommand:
    name: str
    label: str
    line: Line
    guard: Term
    probabilities: tuple[Term, ...]
    written: tuple[str | None, ...]
    """Each probability's text if it is a literal, so that rounded decimals can be recognised."""
    assignments: tuple[tuple[tuple[Slot, Term], ...], ...]
    updates: tuple[Update, ...] = ()
    """As the program has them."""
    has_intervals: bool = False

    def terms(self) -> list[Term]:
        assigned = (term for update in self.assignments for _, term in update)
        return [self.guard, *self.probabilities, *assigned]


def too_many_states(limit: int) -> TooLargeError:
    return TooLargeError(
        f"the model has more than {limit:,} states; raise the limit with --max-states or "
        "max_states=, allowing about 1 GB of memory for each million"
    )


class System:
    def __init__(self, program: Program, overrides: Overrides) -> None:
        self.program, self.max_states = program, overrides.max_states or MAX_STATES
        self.names = Names(program, overrides)
        self.scope = Scope(self.names)
        self.notes: list[str] = []
        modules = [self._expanded(module) for module in program.modules.values()]
        self._declared: list[tuple[str, Variable, Scope, str | None]] = [
            (v.name, v, self.scope, None) for v in program.globals
        ]
        self._declared += [
            (scope.renaming.get(v.name, v.name), v, scope, name)
            for name, module, scope in modules
            for v in module.variables
        ]
        self.slots = self._lay_out()
        self._slots_by_name = {slot.name: slot for slot in self.slots}
        self.width = self.slots[-1].word + 1 if self.slots else 1
        """The number of words in a key."""
        self.actions: list[tuple[str, list[list[CompiledCommand]]]] = []
        """Each action with the commands of every module that shares it; the label may be empty."""
        by_module: dict[str, dict[str, list[CompiledCommand]]] = {}
        for name, module, scope in modules:
            own = by_module[name] = {}
            for number, command in enumerate(module.commands, 1):
                label = scope.renaming.get(command.action, command.action)
                own.setdefault(label, []).append(
                    self._compiled(command, name, number, scope, label)
                )
        self._synchronise(by_module)
        self._check_intervals()

    def _synchronise(self, by_module: dict[str, dict[str, list[CompiledCommand]]]) -> None:
        shared: dict[str, list[list[CompiledCommand]]] = {}
        vectors = self.program.synchronisations
        for own in by_module.values():
            for label, commands in own.items():
                if not label:
                    self.actions.append((label, [commands]))
                elif vectors is None:
                    if label not in shared:
                        self.actions.append((label, shared.setdefault(label, [])))
                    shared[label].append(commands)
        for label, members in vectors or ():
            groups = [by_module[module].get(action, []) for module, action in members.items()]
            if groups and all(groups):
                name = label or "|".join(dict.fromkeys(members.values()))
                renamed = [
                    [replace(own, name=name, label=label) for own in group] for group in groups
                ]
                self.actions.append((label, renamed))

    @cached_property
    def may_conflict(self) -> bool:
        """Whether commands that synchronise have a variable in common among those they set."""
        for _, groups in self.actions if self.program.synchronisations else ():
            sets = [
                {slot for own in group for update in own.assignments for slot, _ in update}
                for group in groups
            ]
            if sum(map(len, sets)) > len(set().union(*sets)):
                return True
        return False

    def _check_intervals(self) -> None:
        """A product of an interval with another distribution is no set of intervals."""
        for _, by_module in self.actions:
            for own in (command for commands in by_module for command in commands):
                if own.has_intervals and self.program.type == "ctmc":
                    raise refusal(own.line, "intervals of rates are not supported")
                partners = (
                    c
                    for other in by_module
                    if own.has_intervals and own not in other
                    for c in other
                )
                if any(len(command.probabilities) > 1 for command in partners):
                    raise refusal(
                        own.line,
                        "a command with intervals can synchronise only with commands of one update",
                    )

    def _expanded(self, module: Module) -> tuple[str, Module, Scope]:
        if module.base is None:
            return module.name, module, self.scope
        base, renaming, met = module, dict[str, str](), set()
        while base.base is not None:
            met.add(base.name)
            if base.base not in self.program.modules or base.base in met:
                known = self.program.modules.keys() - met
                raise refusal(base.line, unknown_name("module to rename", base.base, sorted(known)))
            renaming |= {old: renaming.get(new, new) for old, new in base.renaming.items()}
            base = self.program.modules[base.base]
        for name in (*module.renaming, *module.renaming.values()):
            if name in self.program.formulas:
                raise refusal(
                    module.line,
                    f"{name} is a formula, which cannot be renamed or be a new name, since "
                    "formulas are expanded first; rename what it uses, or make it a constant",
                )
        if idle := sorted(module.renaming.keys() - self._renamable(base)):
            self.notes.append(
                f"Line {module.line}: module {module.base} has no {listed(idle)} to rename."
            )
        return module.name, base, Scope(self.names, renaming)

    def _renamable(self, base: Module) -> set[str]:
        program, modules = self.program, self.program.modules.values()
        variables = [*program.globals, *(v for module in modules for v in module.variables)]
        return {
            *program.constants,
            *(variable.name for variable in variables),
            *(command.action for command in base.commands),
            *(name for module in modules for name in module.renaming.values()),
        }

    def _lay_out(self) -> list[Slot]:
        slots = []
        taken = {*self.program.constants}
        for name in taken.intersection(self.program.formulas):
            raise refusal(self.program.formulas[name].line, f"{name} is defined twice")
        taken.update(self.program.formulas)
        for name, declaration, scope, module in reversed(self._declared):
            if name in taken:
                raise refusal(
                    declaration.line, f"{name} is defined twice; a renamed module must rename it"
                )
            taken.add(name)
            low, high = (0, 1) if declaration.type == "bool" else (-UNBOUNDED, UNBOUNDED)
            if declaration.bounds is not None:
                low, high = (int(scope.value(end, "int").p) for end in declaration.bounds)
            if not -(2**60) < low <= high < 2**60:
                raise refusal(declaration.line, f"the range of {name} is empty or too wide")
            slots.append(Slot(name, declaration.type == "bool", low, high - low + 1, module))
        slots = packed(slots[::-1])
        for slot in slots:
            self.names.add_variable(slot)
        return slots

    def _compiled(
        self, command: Command, module: str, number: int, scope: Scope, label: str
    ) -> CompiledCommand:
        checkpoint()
        by_name = self._slots_by_name

        def assigned(pairs: tuple[tuple[str, Expression], ...]) -> Iterator[tuple[Slot, Term]]:
            names = [scope.renaming.get(name, name) for name, _ in pairs]
            for name, (_, value) in zip(names, pairs):
                slot = by_name.get(name)
                if slot is None:
                    raise refusal(value.line, unknown_name("variable", name, by_name))
                if names.count(name) > 1:
                    raise refusal(value.line, f"one update sets {name} twice")
                is_alone = not label or self.program.synchronisations is not None
                if slot.module != module and (slot.module is not None or not is_alone):
                    owner = f"belongs to module {slot.module}" if slot.module else "is global"
                    raise refusal(value.line, f"this command cannot set {name}, which {owner}")
                yield slot, scope.typed(value, "bool" if slot.is_bool else "int")

        probabilities = [update.probability for update in command.updates]
        return CompiledCommand(
            label or f"{module}.{number}",
            label,
            command.line,
            scope.condition(command.guard),
            tuple(
                _CERTAIN if probability is None else scope.numeric(probability)
                for probability in probabilities
            ),
            tuple(
                probability.text if isinstance(probability, Literal) else None
                for probability in probabilities
            ),
            tuple(tuple(assigned(update.assignments)) for update in command.updates),
            command.updates,
            any(isinstance(p, Call) and p.function == INTERVAL for p in probabilities),
        )

    def initial_keys(self) -> Keys:
        if self.program.initial is not None:
            return self._initial_block(self.program.initial)
        digits = []
        for slot, (_, declaration, scope, _) in zip(self.slots, self._declared):
            value = slot.low if declaration.bounds else 0
            if declaration.initial is not None:
                found = scope.value(declaration.initial, declaration.type)
                value = int(found if slot.is_bool else found.p)
            if not 0 <= value - slot.low < slot.size:
                raise refusal(declaration.line, f"the initial value of {slot.name} is out of range")
            digits.append((slot, value - slot.low))
        return np.array([key_of(digits, self.width)], dtype=np.int64)

    def _initial_block(self, condition: Expression) -> Keys:
        for _, declaration, _, _ in self._declared:
            if declaration.initial is not None:
                raise refusal(
                    declaration.line, "with an init block, variables have no init of their own"
                )

        keys = self._satisfying(list(self.scope.condition(condition).parts))
        if not len(keys):
            raise refusal(condition.line, "no state satisfies the init block")
        return keys

    def _satisfying(self, waiting: list[Term]) -> Keys:
        """Variables are added one by one, and each condition prunes as soon as it can."""
        keys, placed = np.zeros((1, self.width), dtype=np.int64), set()
        for slot in [*self.slots, None]:
            if slot is not None:
                if len(keys) * slot.size > 8 * self.max_states:
                    raise too_many_states(self.max_states)
                keys = slot.varied(keys)
                placed.add(slot)
            for term in waiting.copy():
                if term.may_fail and term is not waiting[0]:
                    continue
                if term.slots <= placed and len(keys):
                    keys = keys[Frame(keys).full(term)]
                    waiting.remove(term)
        return keys

    def every_key(self) -> Keys:
        return self._satisfying([])
