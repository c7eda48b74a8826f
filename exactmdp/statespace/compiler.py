"""Expressions to terms, with PRISM's rules for types."""

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from flint import fmpq

from exactmdp.algebra.constants import is_number, sign_of
from exactmdp.algebra.rationals import from_decimal
from exactmdp.algebra.scalars import Scalar
from exactmdp.algebra.text.limits import checked
from exactmdp.arrays import vectors
from exactmdp.arrays.types import Indices, Vector
from exactmdp.errors import ExactMDPError, counted
from exactmdp.markov.intervals import interval
from exactmdp.statespace import functions, machine_arithmetic
from exactmdp.statespace.layout import Slot, key_of
from exactmdp.statespace.syntax import (
    AT_LEAST,
    AT_MOST,
    INTERVAL,
    Call,
    Expression,
    Line,
    Literal,
    Name,
    Operation,
    PlacedError,
    refusal,
)
from exactmdp.statespace.terms import MACHINE_LIMIT, Frame, Term, as_scalars, literal

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITIES = {"floor": 1, "ceil": 1, "round": 1, "pow": 2, "mod": 2, "log": 2}


class Compiler:
    """Subclasses say what names mean."""

    def __init__(self) -> None:
        self._shared: dict[Hashable, Term] = {}

    def name(self, expression: Name) -> Term:
        raise NotImplementedError

    def state_formula(self, expression: Expression) -> Term:
        """A label, a query or a filter, which only a property may hold."""
        raise refusal(expression.line, "labels and operators cannot stand here")

    def difference_sign(self, left: Any, right: Any) -> int:
        return sign_of(functions.number(left - right))

    def dividing_by(self, value: Any) -> None:
        """Called with each divisor, which matters where it may hold parameters."""

    def leaving_unchecked(self, line: Line) -> None:
        """Called where parameters keep a value from being compared with its bound."""

    def _bounded(self, word: str, line: Line, value: Scalar, bound: Scalar) -> Scalar:
        # No assumption can follow from this, as the state may be only a guess.
        if not is_number(functions.room_within(word, value, bound)):
            self.leaving_unchecked(line)
        return value

    def best(self, values: Iterable[Any], direction: int) -> Any:
        return reduce(lambda a, b: b if self.difference_sign(b, a) == direction else a, values)

    def typed(self, expression: Expression, *types: str) -> Term:
        term = self.compile(expression)
        if term.type not in types:
            wanted = (
                "a number"
                if len(types) > 1
                else {"bool": "a condition", "int": "an integer"}[types[0]]
            )
            raise refusal(expression.line, f"expected {wanted}, but this is of type {term.type}")
        return term

    def condition(self, expression: Expression) -> Term:
        return self.typed(expression, "bool")

    def numeric(self, expression: Expression) -> Term:
        return self.typed(expression, "int", "double")

    def value(self, expression: Expression, *types: str) -> Any:
        """The value of an expression that must be constant."""
        term = self.typed(expression, *types)
        if not term.is_constant:
            raise refusal(expression.line, "this must be a constant, but it depends on the state")
        return bool(term.constant[0]) if term.type == "bool" else as_scalars(term.constant)[0]

    def compile(self, expression: Expression) -> Term:
        match expression:
            case Name():
                return self.name(expression)
            case Operation():
                return self._made(self._operation, expression.operators, expression)
            case Literal():
                return self._made(_literal, expression.text, expression)
            case Call():
                return self._made(self._call, expression.function, expression)
        return self.state_formula(expression)

    def _made[T](
        self, make: Callable[[T, list[Term], Line], Term], how: T, node: Expression
    ) -> Term:
        parts = [self.compile(part) for part in node.parts]
        # Guards repeat the same tests, so equal terms are shared and then evaluated once.
        key = (make.__name__, how, *parts)
        if key not in self._shared:
            try:
                self._shared[key] = make(how, parts, node.line)
            except PlacedError:
                raise
            except ExactMDPError as error:
                raise refusal(node.line, str(error)) from None
        return self._shared[key]

    def _operation(self, operators: Sequence[str], parts: list[Term], line: Line) -> Term:
        first = operators[0]
        if first == "?":
            return _conditional(parts)
        if first in COMPARISONS:
            steps = zip(operators, parts[1:])
            return reduce(lambda a, step: self.compared(a, step[0], step[1], line), steps, parts[0])
        if first in ("!", "&", "|", "=>", "<=>"):
            _require(parts, first, "bool")
            return _logic(first, parts)
        _require(parts, "arithmetic", "int", "double")
        operands = [literal(fmpq(0), "int"), *parts] if len(parts) == 1 else parts
        return _arithmetic(operands, operators, line, self.dividing_by)

    def compared(self, left: Term, relation: str, right: Term, line: Line) -> Term:
        test = COMPARISONS[relation]
        if not (left.type == right.type == "bool" and relation in ("=", "!=")):
            _require([left, right], relation, "int", "double")
        if left.is_machine and right.is_machine:
            slot, pin = left.slot, None
            if relation == "=" and slot is not None and right.is_constant and not right.may_fail:
                pin = slot, int(right.constant[0]) - slot.low
            return Term.derived("bool", lambda f: test(f(left), f(right)), [left, right], pin=pin)
        if found := machine_arithmetic.over_one_denominator([left, right]):
            return self.compared(found[0][0], relation, found[0][1], line)
        return _scalarwise(
            "bool", lambda a, b: test(self.difference_sign(a, b), 0), [left, right], line
        )

    def _call(self, name: str, parts: list[Term], line: Line) -> Term:
        _require(parts, name, "int", "double")
        if name in (AT_LEAST, AT_MOST):
            return _scalarwise(parts[0].type, partial(self._bounded, name, line), parts, line)
        whole = all(part.type == "int" for part in parts)
        machine = all(part.is_machine for part in parts)
        if name == INTERVAL:
            return _scalarwise("double", interval, parts, line)
        if name not in (*_ARITIES, "min", "max"):
            raise ExactMDPError(f"the function {name} is not supported")
        if len(parts) != _ARITIES.get(name, len(parts)):
            raise ExactMDPError(f"{name} takes {counted(_ARITIES[name], 'argument')}")
        if name in ("min", "max"):
            if machine:
                pick = np.minimum if name == "min" else np.maximum
                largest = max(part.largest for part in parts)
                return Term.derived(
                    "int", lambda f: reduce(pick, map(f, parts)), parts, largest=largest
                )
            direction = 1 if name == "max" else -1
            return _scalarwise(
                "int" if whole else "double", lambda *v: self.best(v, direction), parts, line
            )
        if name in functions.ROUNDINGS:
            rounding = functions.ROUNDINGS[name]
            return (
                parts[0]
                if whole
                else machine_arithmetic.rounded(name, parts[0])
                or _scalarwise("int", lambda x: rounding(functions.number(x)), parts, line)
            )
        if name == "pow":

            def power(base: Any, exponent: Any) -> Any:
                if sign_of(functions.number(exponent)) < 0:
                    self.dividing_by(base)
                return (functions.whole_power if whole else functions.power)(base, exponent)

            return _scalarwise("int" if whole else "double", power, parts, line)
        if name == "log":
            return _scalarwise("double", functions.logarithm, parts, line)
        _require(parts, "mod", "int")
        return _modulo(parts[0], parts[1], machine, line)


def _literal(text: str, parts: list[Term], line: Line) -> Term:
    if text in ("true", "false"):
        return literal(text == "true", "bool")
    return literal(from_decimal(text), "int" if text.isdigit() else "double")


def _require(parts: Sequence[Term], what: str, *types: str) -> None:
    for part in parts:
        if part.type not in types:
            raise ExactMDPError(f"{what} needs {' or '.join(types)}, but is given a {part.type}")


def _scalarwise(type: str, function: Callable[..., Any], parts: list[Term], line: Line) -> Term:
    def compute(frame: Frame) -> Vector:
        columns = np.broadcast_arrays(*[as_scalars(frame(part)) for part in parts])
        try:
            return np.fromiter(map(function, *columns), dtype=bool if type == "bool" else object)
        except ZeroDivisionError:
            raise refusal(
                line, "division by zero; with parameters, assume a range that avoids it"
            ) from None
        except ExactMDPError as error:
            raise refusal(line, str(error)) from None

    return Term.derived(type, compute, parts, may_fail=True, uses_scalars=True)


def _arithmetic(
    parts: list[Term], signs: Sequence[str], line: Line, dividing_by: Callable[[Any], None]
) -> Term:
    if quick := machine_arithmetic.whole_arithmetic(
        parts, signs
    ) or machine_arithmetic.ratio_arithmetic(parts, signs):
        return quick

    steps = [(symbol, checked(machine_arithmetic.ARITHMETIC[symbol])) for symbol in signs]

    def exact(result: Any, *rest: Any) -> Any:
        for (symbol, operation), value in zip(steps, rest):
            if symbol == "/":
                dividing_by(value)
            if isinstance(result, float) or isinstance(value, float):
                result = functions.with_infinity(symbol, result, value)
            else:
                result = operation(result, value)
        return result

    whole = "/" not in signs and all(part.type == "int" for part in parts)
    return _scalarwise("int" if whole else "double", exact, parts, line)


def _modulo(value: Term, modulus: Term, machine: bool, line: Line) -> Term:
    def compute(frame: Frame) -> Vector:
        values, moduli = frame(value), frame(modulus)
        if (moduli <= 0).any():
            raise refusal(line, "mod needs a positive modulus")
        if machine:
            return np.mod(values, moduli)
        pairs = zip(*np.broadcast_arrays(as_scalars(values), as_scalars(moduli)))
        return vectors.vector(fmpq(a.p % b.p) for a, b in pairs)

    largest = modulus.largest if machine else MACHINE_LIMIT
    positive = modulus.is_constant and not modulus.may_fail and modulus.constant[0] > 0
    return Term.derived("int", compute, [value, modulus], largest=largest, may_fail=not positive)


def _logic(kind: str, parts: list[Term]) -> Term:
    if kind == "!":
        return Term.derived("bool", lambda f: ~f(parts[0]), parts)
    if kind == "=>":
        return _logic("|", [*(_logic("!", [part]) for part in parts[:-1]), parts[-1]])
    if kind == "<=>":
        return Term.derived("bool", lambda f: reduce(operator.eq, map(f, parts)), parts)
    join, undecided = (operator.and_, True) if kind == "&" else (operator.or_, False)

    def compute(frame: Frame) -> Vector:
        result = frame.full(parts[0])
        for part in parts[1:]:
            if part.may_fail:  # such as y/x > 1 after x > 0: only where it still matters
                places = np.flatnonzero(result == undecided)
                if len(places):
                    result = result.copy()
                    result[places] = frame.subset(places)(part)
            elif undecided and not np.count_nonzero(result):
                break
            else:
                result = join(result, frame(part))
        return result

    flat = [inner for part in parts for inner in part.parts] if kind == "&" else []
    conjuncts, pins = tuple(dict.fromkeys(flat)), [part.pin for part in flat if part.pin]
    is_pattern = len(dict(pins)) == len(flat) > 0 and all(0 <= d < s.size for s, d in pins)
    evaluation = partial(_has_digits, pins) if is_pattern else compute
    return Term.derived("bool", evaluation, parts, conjuncts=conjuncts)


def _has_digits(pins: list[tuple[Slot, int]], frame: Frame) -> Vector:
    """Such as x=1 & y=2 & z=0, with one comparison for each word."""
    width = frame.keys.shape[1]
    masks, wanted = key_of(((slot, slot.mask) for slot, _ in pins), width), key_of(pins, width)
    tests = (word & mask == own for word, mask, own in zip(frame.keys.T, masks, wanted) if mask)
    return reduce(operator.and_, tests, np.ones(len(frame), dtype=bool))


def _conditional(parts: list[Term]) -> Term:
    """Condition, value, condition, value, ..., and the value otherwise."""
    conditions, values = parts[:-1:2], [*parts[1::2], parts[-1]]
    _require(conditions, "?", "bool")
    types = {value.type for value in values}
    if "bool" in types:
        _require(values, "?", "bool")
    type = "double" if "double" in types else types.pop()
    machine = all(value.is_machine for value in values)

    def compute(frame: Frame) -> Vector:
        result = np.empty(
            len(frame), dtype=bool if type == "bool" else np.int64 if machine else object
        )
        left: Indices = np.arange(len(frame))

        def on(places: Indices, term: Term) -> Vector:
            return frame.subset(places).full(term) if term.may_fail else frame.full(term)[places]

        for condition, value in zip([*conditions, None], values):
            if len(left):
                met = np.ones(len(left), dtype=bool) if condition is None else on(left, condition)
                if met.any():
                    found = on(left[met], value)
                    result[left[met]] = found if machine else as_scalars(found)
                left = left[~met]
        return result

    def select(frame: Frame) -> Vector:
        result = frame(values[-1])
        for condition, value in zip(conditions[::-1], values[-2::-1]):
            result = np.where(frame(condition), frame(value), result)
        return result

    # Only what can fail or is slow has to be kept from the states that do not reach it.
    is_plain = machine and not any(part.may_fail or part.uses_scalars for part in parts)
    largest = max(value.largest for value in values)
    return Term.derived(type, select if is_plain else compute, parts, largest=largest)
