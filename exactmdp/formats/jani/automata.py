"""A network of automata as a program."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count, permutations, product
from typing import Any

from exactmdp.errors import ExactMDPError, unknown_name
from exactmdp.formats.jani.expressions import Function, Translator, equal, joined
from exactmdp.formats.jani.objects import by_name, fields, items, name_in
from exactmdp.progress import checkpoint
from exactmdp.statespace.syntax import (
    AT_LEAST,
    AT_MOST,
    Bounds,
    Call,
    Command,
    Constant,
    Expression,
    Literal,
    Module,
    Name,
    Operation,
    Program,
    Synchronisation,
    Update,
    Variable,
    refusal,
)
from exactmdp.statespace.system import UNBOUNDED

_MODEL_KEYS = "metadata features actions constants variables functions restrict-initial properties"
_TYPES = {"bool": "bool", "int": "int", "real": "double"}


@dataclass(eq=False)
class Transient:
    """A variable that holds a value only in some locations, and during some transitions."""

    type: str
    initial: Expression
    bounds: Bounds
    in_locations: list[tuple[Expression, Expression]] = field(default_factory=list)
    """Each with its condition."""
    on_updates: dict[Update, Expression] = field(default_factory=dict)

    def formula(self) -> Expression:
        parts = (*chain.from_iterable(self.in_locations), self.initial)
        return Operation(self.initial.line, parts, ("?",)) if self.in_locations else self.initial


class Network:
    def __init__(self, data: Any) -> None:
        self.data = fields(data, "the model", "jani-version name type automata system", _MODEL_KEYS)
        if str(data["jani-version"]) != "1":
            raise ExactMDPError("only version 1 of JANI is read")
        if data["type"] not in ("dtmc", "ctmc", "mdp"):
            raise ExactMDPError(f"{data['type']} models are not supported, only dtmc, ctmc and mdp")
        self.program = Program(data["type"], synchronisations=[])
        self.transients: dict[str, Transient] = {}
        self.translator = Translator("the model", _functions(data, "the model", False))
        self._starts: list[Expression] = []
        """What the initial states meet, beyond the variables' own initial values."""
        self._levels: dict[Update, tuple[dict[str, int], list[tuple[int, list[Expression]]]]] = {}
        """For an update: the level at which it sets each variable, and the values of each level."""
        self._setters: dict[str, str] = {}
        """For a transient variable, the automaton whose locations set it."""
        self._constants()
        self._taken = {*self.program.constants, *by_name(data, "variables", "the model")}
        self.program.globals += self._variables(data, self.translator)
        self._restrict(data, self.translator)
        self._compose(fields(data["system"], "the system", "elements", "syncs"))
        for name, own in self.transients.items():
            self.program.formulas[name] = own.formula()
            if own.type == "bool" and name not in ("init", "deadlock"):
                self.program.labels[name] = Name(own.initial.line, name)
        if self._starts:
            self._use_init_block()

    def _constants(self) -> None:
        for name, own in by_name(self.data, "constants", "the model").items():
            read = self.translator.at(place := f"the constant {name}")
            value = (
                read(own["value"]) if "value" in fields(own, place, "name type", "value") else None
            )
            kind, bounds = _type(own["type"], read)
            self.program.constants[name] = Constant(name, kind, value, place, bounds)

    def _variables(self, owner: Mapping[str, Any], translator: Translator) -> Iterator[Variable]:
        for written, own in by_name(owner, "variables", translator.place).items():
            name, read = (
                translator.local_names.get(written, written),
                translator.at(f"the variable {written}"),
            )
            fields(own, read.place, "name type", "transient initial-value")
            kind, bounds = _type(own["type"], read)
            initial = None if own.get("initial-value") is None else read(own["initial-value"])
            if own.get("transient") and initial is not None:
                self.transients[name] = Transient(kind, _within(name, initial, bounds), bounds)
            elif own.get("transient") or kind == "double":
                raise refusal(
                    read.place,
                    "a real variable must be transient, and a transient one needs an initial value",
                )
            else:
                self._starts += [read(True)] * (initial is None)
                ends = bounds[0] or read(-UNBOUNDED), bounds[1] or read(UNBOUNDED)
                yield Variable(name, kind, ends if any(bounds) else None, initial, read.place)

    def _restrict(self, owner: Mapping[str, Any], read: Translator) -> None:
        condition = read.inside(owner, "restrict-initial", True)
        if not isinstance(condition, Literal) or condition.text != "true":
            self._starts.append(condition)

    def _use_init_block(self) -> None:
        def freed(variable: Variable) -> Variable:
            if variable.initial is not None:
                self._starts.insert(0, equal("the initial states", variable.name, variable.initial))
            return replace(variable, initial=None)

        program = self.program
        program.globals = [*map(freed, program.globals)]
        for name, module in program.modules.items():
            program.modules[name] = replace(module, variables=tuple(map(freed, module.variables)))
        program.initial = joined("the initial states", "&", self._starts)

    def _fresh(self, *candidates: str) -> str:
        longer = (candidates[-1] + "_" * length for length in count(1))
        self._taken.add(name := next(n for n in chain(candidates, longer) if n not in self._taken))
        return name

    def _compose(self, system: Mapping[str, Any]) -> None:
        automata, program = by_name(self.data, "automata", "the model"), self.program
        for element in items(system, "elements", "the system"):
            name = name_in(
                fields(element, "the system", "automaton", "input-enable")["automaton"],
                "the system",
            )
            if name not in automata:
                raise refusal("the system", unknown_name("automaton", name, automata))
            if element.get("input-enable"):
                raise refusal("the system", "input-enable is not supported")
            instance = next(
                own for n in count() if (own := name + f"_{n}" * (n > 0)) not in program.modules
            )
            program.modules[instance] = self._module(instance, automata[name])
        modules, actions = list(program.modules), by_name(self.data, "actions", "the model")
        used = {own.action for module in program.modules.values() for own in module.commands} - {""}
        vectors = [
            fields(own, "the system", "synchronise", "result")
            for own in items(system, "syncs", "the system")
        ]
        if len(modules) == 1 and "syncs" not in system:
            vectors = [{"synchronise": [action], "result": action} for action in sorted(used)]
        assert program.synchronisations is not None
        for vector in vectors:
            if len(parts := items(vector, "synchronise", "the system")) != len(modules):
                raise refusal("the system", "a synchronisation needs an entry for each element")
            members = {
                m: name_in(action, "the system")
                for m, action in zip(modules, parts)
                if action is not None
            }
            used |= {*members.values()}
            program.synchronisations.append(Synchronisation(vector.get("result") or "", members))
            self._refuse_passed_values(members)
        for action in used - actions.keys():
            raise refusal("the system", unknown_name("action", action, actions))

    def updates_of(self, module: str, action: str) -> list[Update]:
        commands = self.program.modules[module].commands
        return [update for own in commands if own.action == action for update in own.updates]

    def _refuse_passed_values(self, members: Mapping[str, str]) -> None:
        if not any(level for written, _ in self._levels.values() for level in written.values()):
            return
        for first, second in permutations(members.items(), 2):
            for ours, theirs in product(self.updates_of(*first), self.updates_of(*second)):
                (written, _), (others, reads) = self._levels[ours], self._levels[theirs]
                for name, level in written.items():
                    later = (
                        x
                        for at, own in reads
                        if at > level
                        for value in own
                        for x in self.program.inside(value)
                    )
                    if level < others.get(name, level) or any(
                        isinstance(x, Name) and x.name == name for x in later
                    ):
                        raise refusal(
                            f"the action {first[1]}",
                            f"automata that pass {name} by levels of assignments are not supported",
                        )

    def _module(self, name: str, automaton: Mapping[str, Any]) -> Module:
        place = f"the automaton {name}"
        fields(
            automaton,
            place,
            "name locations initial-locations edges",
            "variables functions restrict-initial",
        )
        local = {
            own: self._fresh(own, f"{name}_{own}") for own in by_name(automaton, "variables", place)
        }
        for hiding in _functions(automaton, place, True).keys() & self.translator.functions:
            raise refusal(place, f"the function {hiding} has the name of a global one; rename it")
        functions = {**self.translator.functions, **_functions(automaton, place, True)}
        read = replace(self.translator, place=place, local_names=local, functions=functions)
        variables, locations = (
            [*self._variables(automaton, read)],
            by_name(automaton, "locations", place),
        )
        numbers, counter = (
            {own: number for number, own in enumerate(locations)},
            self._fresh(f"{name}_location"),
        )

        def number(location: Any, place: str) -> int:
            if name_in(location, place) not in numbers:
                raise refusal(place, unknown_name("location", location, numbers))
            return numbers[location]

        def at(location: Any, place: str) -> list[Expression]:
            return [equal(place, counter, number(location, place))][: len(numbers) - 1]

        if not (firsts := items(automaton, "initial-locations", place)):
            raise refusal(place, "there is no initial location")
        self._starts += [joined(place, "|", [joined(place, "&", at(x, place)) for x in firsts])] * (
            len(firsts) > 1
        )
        if len(numbers) > 1:
            first = None if len(firsts) > 1 else read(number(firsts[0], place))
            variables.insert(
                0, Variable(counter, "int", (read(0), read(len(numbers) - 1)), first, place)
            )
        self._restrict(automaton, read)
        for location, written in locations.items():
            for value in items(
                fields(written, place, "name", "transient-values"), "transient-values", place
            ):
                target = _target(fields(value, place, "ref value"), read)
                if target not in self.transients:
                    raise refusal(
                        place, unknown_name("transient variable", target, self.transients)
                    )
                if self._setters.setdefault(target, name) != name:
                    raise refusal(
                        place, f"the locations of {self._setters[target]} set {target} too"
                    )
                held = _within(target, read(value["value"]), self.transients[target].bounds)
                self.transients[target].in_locations.append(
                    (joined(place, "&", at(location, place)), held)
                )

        commands, is_timed = [], self.program.type == "ctmc"
        for index, edge in enumerate(items(automaton, "edges", place), 1):
            checkpoint()
            own = read.at(where := f"{place}, edge {index}")
            fields(
                edge,
                where,
                "location destinations",
                "action guard assignments" + " rate" * is_timed,
            )
            if is_timed and "rate" not in edge and edge.get("action") is None:
                raise refusal(where, "an edge of a ctmc needs a rate")
            guard, updates = (
                [
                    *at(edge["location"], where),
                    *[own.inside(edge, "guard", True)] * ("guard" in edge),
                ],
                [],
            )
            for destination in items(edge, "destinations", where):
                fields(destination, where, "location", "probability assignments")
                factors = [
                    own.inside(x, key, 1)
                    for x, key in ((edge, "rate"), (destination, "probability"))
                    if key in x
                ]
                arrival = number(destination["location"], where)
                move = (
                    {counter: own(arrival)} if destination["location"] != edge["location"] else {}
                )
                weight = joined(where, "*", factors) if factors else None
                # Storm writes what all destinations assign on the edge itself.
                assigned = [
                    x for part in (edge, destination) for x in items(part, "assignments", where)
                ]
                updates.append(self._update(weight, move, assigned, own))
            if not updates:
                raise refusal(where, "there is no destination")
            action = "" if edge.get("action") is None else name_in(edge["action"], where)
            commands.append(Command(action, joined(where, "&", guard), tuple(updates), where))
        return Module(name, place, tuple(variables), tuple(commands))

    def _update(
        self,
        weight: Expression | None,
        move: dict[str, Expression],
        assignments: list[Any],
        read: Translator,
    ) -> Update:
        """Assignments of one index happen at once, and see those of lower ones."""
        levels: dict[int, dict[str, Any]] = {}
        for own in assignments:
            level = fields(own, read.place, "ref value", "index").get("index", 0)
            if type(level) is not int or (name := _target(own, read)) in levels.setdefault(
                level, {}
            ):
                raise refusal(
                    read.place, "each variable is assigned once for each index, which is an integer"
                )
            levels[level][name] = own["value"]
        values, written, reads = dict[str, Expression](), dict[str, int](), []
        for level in sorted(levels):
            now = replace(read, assigned=dict(values)) if values else read
            values |= (found := {name: now(value) for name, value in levels[level].items()})
            written |= dict.fromkeys(found, level)
            reads.append(
                (
                    level,
                    [*map(read, levels[level].values())] if now is not read else [*found.values()],
                )
            )
        lasting = {name: value for name, value in values.items() if name not in self.transients}
        self._levels[update := Update(weight, tuple((move | lasting).items()))] = written, reads
        for name in values.keys() - lasting.keys():
            transient = self.transients[name]
            transient.on_updates[update] = _within(name, values[name], transient.bounds)
        return update


def _target(assignment: Mapping[str, Any], read: Translator) -> str:
    if type(name := assignment["ref"]) is not str:
        raise refusal(read.place, "arrays are not supported")
    return read.local_names.get(name, name)


def _type(written: Any, read: Translator) -> tuple[str, Bounds]:
    if type(written) is str and written in _TYPES:
        return _TYPES[written], (None, None)
    if not isinstance(written, dict) or written.get("kind") != "bounded":
        kind = written.get("kind") if isinstance(written, dict) else written
        raise refusal(read.place, f"the type {kind} is not supported")
    fields(written, read.place, "kind base", "lower-bound upper-bound")
    low, high = (read(written[k]) if k in written else None for k in ("lower-bound", "upper-bound"))
    return _type(written["base"], read)[0], (low, high)


def _within(name: str, value: Expression, bounds: Bounds) -> Expression:
    is_declaration = value.line == f"the variable {name}"
    place = value.line if is_declaration else f"{value.line}, for {name}"
    for word, bound in zip((AT_LEAST, AT_MOST), bounds):
        value = value if bound is None else Call(place, (value, bound), word)
    return value


def _functions(owner: Mapping[str, Any], place: str, is_local: bool) -> dict[str, Function]:
    return {
        name: Function(
            [*by_name(fields(own, place, "name type parameters body"), "parameters", place)],
            own["body"],
            is_local,
        )
        for name, own in by_name(owner, "functions", place).items()
    }
