"""What the names in a program mean: constants, formulas and variables."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import parameters_in
from exactmdp.algebra.real.domain import Constraint
from exactmdp.algebra.scalars import Scalar, variable
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.errors import ExactMDPError, TooLargeError, located, quoted, unknown_name
from exactmdp.model.distributions import checked_substitution
from exactmdp.statespace.compiler import Compiler
from exactmdp.statespace.functions import room_within
from exactmdp.statespace.layout import Slot
from exactmdp.statespace.overrides import Overrides
from exactmdp.statespace.syntax import (
    AT_LEAST,
    AT_MOST,
    MAX_DEPTH,
    Constant,
    Expression,
    Line,
    Name,
    PlacedError,
    Program,
    refusal,
    where,
)
from exactmdp.statespace.terms import Term, as_scalars, literal


class OutOfBoundsError(PlacedError):
    """A constant's value does not fit its type, which is a fault even if it is not used."""


class Names:
    """The constants' values and the variables' slots, which all modules share."""

    def __init__(self, program: Program, overrides: Overrides) -> None:
        self.program, self.overrides = program, overrides
        self.symbols = dict(overrides.symbols)
        self.constants: dict[str, Term] = {}
        self.variables: dict[str, Term] = {}
        self.values: dict[str, Scalar] = {}
        """The double constants that were used and have a value."""
        self.assumed: dict[Constraint, None] = {}
        """What the bounds of constants ask of the parameters."""
        self.unchecked: dict[Line, None] = {}
        """Where a bounded variable is given a formula in them."""
        self.depth = 0
        self.shared: dict[Hashable, Term] = {}
        for name in overrides.free:
            constant = program.constants.get(name)
            if constant is not None and constant.type != "double":
                raise refusal(
                    constant.line, f"{name} is of type {constant.type}; only a double can be freed"
                )

    def add_variable(self, slot: Slot) -> None:
        def compute(frame: Any) -> Any:
            digits = slot.digits(frame.keys)
            if slot.is_bool:
                return digits.astype(np.bool_)
            return digits + slot.low if slot.low else digits

        type, largest = "bool" if slot.is_bool else "int", abs(slot.low) + slot.size
        self.variables[slot.name] = Term(type, compute, frozenset([slot]), largest, slot=slot)


class Scope(Compiler):
    """Formulas are expanded first, and then a module's renaming applies, as in PRISM."""

    def __init__(self, names: Names, renaming: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.names, self.renaming = names, renaming or {}
        self._formulas: dict[str, Term] = {}
        self._open: set[str] = set()
        self._plain = Scope(names) if renaming else self
        if type(self) is Scope:  # a subclass may give the same operation another meaning
            self._shared = names.shared

    def compile(self, expression: Expression) -> Term:
        self.names.depth += 1
        try:
            if self.names.depth > MAX_DEPTH:
                raise TooLargeError(
                    f"{where(expression.line)}: formulas nest past the limit of {MAX_DEPTH} levels"
                )
            return super().compile(expression)
        finally:
            self.names.depth -= 1

    @contextmanager
    def _defining(self, name: str, line: Line) -> Iterator[None]:
        if name in self._open:
            raise refusal(line, f"{name} is defined in terms of itself")
        self._open.add(name)
        try:
            yield
        finally:
            self._open.remove(name)

    def name(self, expression: Name) -> Term:
        name, program = expression.name, self.names.program
        if name in program.formulas:
            if name not in self._formulas:
                with self._defining(name, expression.line):
                    self._formulas[name] = self.compile(program.formulas[name])
            return self._formulas[name]
        name = self.renaming.get(name, name)
        if name in self.names.variables:
            return self.names.variables[name]
        if name not in program.constants:
            if name in program.labels:
                raise refusal(
                    expression.line, f'{name} is a label; write it in quotes, as "{name}"'
                )
            known = [*self.names.variables, *program.constants, *program.formulas]
            raise refusal(expression.line, unknown_name("name", name, known))
        return self._plain.constant(program.constants[name])

    def constant(self, constant: Constant) -> Term:
        names, name = self.names, constant.name
        if name not in names.constants:
            value: Scalar | bool
            if name in names.overrides.values:
                value = self._given(constant)
            elif constant.value is not None and name not in names.overrides.free:
                with self._defining(name, constant.line):
                    allowed = (
                        {constant.type, "int"} if constant.type == "double" else {constant.type}
                    )
                    value = self.value(constant.value, *allowed)
            elif constant.type == "double":
                value = variable(name)
            else:
                raise refusal(
                    constant.line,
                    f"the constant {name} has no value; give it one with --set {name}=... "
                    f"or values={{{name!r}: ...}}",
                )
            self._keep_to_bounds(constant, value)
            if constant.type == "double" and name not in parameters_in([value]):
                assert not isinstance(value, bool)
                names.values[name] = value
            names.constants[name] = literal(value, constant.type)
        return names.constants[name]

    def leaving_unchecked(self, line: Line) -> None:
        self.names.unchecked[line] = None

    def _keep_to_bounds(self, constant: Constant, value: Any) -> None:
        for word, bound in zip((AT_LEAST, AT_MOST), constant.bounds):
            if bound is not None:
                with self._defining(constant.name, constant.line):
                    end = self.value(bound, "int", "double")
                try:
                    room = room_within(word, value, end)
                except ExactMDPError as error:
                    raise OutOfBoundsError(f"{where(constant.line)}: {error}") from None
                if parameters_in([room]):
                    self.names.assumed[Constraint(room, ">=")] = None

    def _given(self, constant: Constant) -> Scalar | bool:
        """The user's value, which may name other constants."""
        written, declared = self.names.overrides.values[constant.name], self.names.program.constants
        with located(f"the value of {constant.name}"):
            if constant.type == "bool":
                if str(written).strip().lower() not in ("true", "false"):
                    raise ExactMDPError(f"write true or false, not {quoted(written)}")
                return str(written).strip().lower() == "true"
            value = read_scalar(written, self.names.symbols)
            with self._defining(constant.name, constant.line):
                others = {
                    name: as_scalars(self.constant(declared[name]).constant)[0]
                    for name in parameters_in([value])
                    if name != constant.name and name in declared and declared[name].type != "bool"
                }
            value = checked_substitution(value, others)
            if constant.type == "int" and not (isinstance(value, fmpq) and value.q == 1):
                raise ExactMDPError(f"it must be an integer, not {quoted(written)}")
            return value
