"""What the names in a PRISM model mean: constants, formulas and variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.scalars import Scalar, variable
from exactmdp.algebra.text.inputs import read_scalar
from exactmdp.errors import ExactMDPError, TooLargeError, located, quoted, unknown_name
from exactmdp.formats.source import Settings
from exactmdp.statespace.compiler import Compiler
from exactmdp.statespace.layout import Slot
from exactmdp.statespace.syntax import MAX_DEPTH, Constant, Expression, Program, refusal
from exactmdp.statespace.terms import Term, literal


class Names:
    """The constants' values and the variables' slots, which all modules share."""

    def __init__(self, program: Program, settings: Settings) -> None:
        self.program, self.settings = program, settings
        self.symbols = dict(settings.symbols)
        self.constants: dict[str, Term] = {}
        self.variables: dict[str, Term] = {}
        self.values: dict[str, Scalar] = {}
        """The double constants that were used and have a value."""
        self.depth = 0
        for name in settings.free:
            constant = program.constants.get(name)
            if constant is not None and constant.type != "double":
                raise refusal(
                    constant.line, f"{name} is of type {constant.type}; only a double can be freed"
                )

    def add_variable(self, slot: Slot) -> None:
        def compute(frame: Any) -> Any:
            digits = slot.digits(frame.keys)
            return digits.astype(np.bool_) if slot.is_bool else digits + slot.low

        type, largest = "bool" if slot.is_bool else "int", abs(slot.low) + slot.size
        self.variables[slot.name] = Term(type, compute, frozenset([slot]), largest, slot=slot)

    def given(self, constant: Constant) -> Scalar | bool:
        written = self.settings.values[constant.name]
        with located(f"the value of {constant.name}"):
            if constant.type == "bool":
                if str(written).strip().lower() not in ("true", "false"):
                    raise ExactMDPError(f"write true or false, not {quoted(written)}")
                return str(written).strip().lower() == "true"
            value = read_scalar(written, self.symbols)
            if constant.type == "int" and not (isinstance(value, fmpq) and value.q == 1):
                raise ExactMDPError(f"it must be an integer, not {quoted(written)}")
            return value


class Scope(Compiler):
    """Formulas are expanded first, and then a module's renaming applies, as in PRISM."""

    def __init__(self, names: Names, renaming: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.names, self.renaming = names, renaming or {}
        self._formulas: dict[str, Term] = {}
        self._open: set[str] = set()
        self._plain = Scope(names) if renaming else self

    def compile(self, expression: Expression) -> Term:
        self.names.depth += 1
        try:
            if self.names.depth > MAX_DEPTH:
                raise TooLargeError(
                    f"line {expression.line}: formulas nest past the limit of {MAX_DEPTH} levels"
                )
            return super().compile(expression)
        finally:
            self.names.depth -= 1

    @contextmanager
    def _defining(self, name: str, line: int) -> Iterator[None]:
        if name in self._open:
            raise refusal(line, f"{name} is defined in terms of itself")
        self._open.add(name)
        try:
            yield
        finally:
            self._open.remove(name)

    def name(self, expression: Expression) -> Term:
        name, program = expression.detail, self.names.program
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
            if name in names.settings.values:
                value = names.given(constant)
            elif constant.value is not None and name not in names.settings.free:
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
            if (
                constant.type == "double"
                and not isinstance(value, bool)
                and value != variable(name)
            ):
                names.values[name] = value
            names.constants[name] = literal(value, constant.type)
        return names.constants[name]

    def special(self, expression: Expression) -> Term:
        raise refusal(expression.line, "labels and operators cannot stand here")
