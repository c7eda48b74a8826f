"""Parameter values and assumptions as users give them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from exactmdp.algebra.constants import constants_in, is_number, parameters_in, sign_of
from exactmdp.algebra.real.domain import Constraint, Domain
from exactmdp.algebra.scalars import (
    RationalFunction,
    Scalar,
    denominator,
    variable,
)
from exactmdp.algebra.text.inputs import Symbols, read_comparisons, read_name, read_scalar
from exactmdp.algebra.text.printing import constraint_text, short_text
from exactmdp.errors import ExactMDPError, listed, located, quoted, unknown_name
from exactmdp.model.containers import by_label, items_of
from exactmdp.model.distributions import checked_substitution

type Values = Mapping[str, Scalar]


def one_or_many(items: Any) -> list[Any]:
    """A list of `items`, where text and other single things count as one item."""
    if items is None:
        return []
    is_many = isinstance(items, Iterable) and not isinstance(items, str)
    return items_of(items) if is_many else [items]


def by_name(given: Any) -> dict[str, Any]:
    """A copy of some parameters' values, whose keys may be symbols."""
    if not isinstance(given := by_label(given), Mapping):
        raise ExactMDPError(
            f"give parameter values as a mapping such as {{'p': '1/2'}}, not {quoted(given)}"
        )
    return {
        read_name(key, {}): items_of(value)
        if getattr(value, "ndim", type(value) is list) == 1
        else value
        for key, value in given.items()
    }


def read_values(
    given: Any, symbols: Symbols, known: Collection[str] | None = None
) -> dict[str, Scalar]:
    """Values by parameter name. With `known`, any other name is refused."""
    values = {}
    for name, value in by_name(given).items():
        if known is not None and name not in known:
            raise ExactMDPError(unknown_name("parameter", name, known))
        with located(f"the value of {name}"):
            values[name] = read_scalar(value, symbols)
    return values


def values_text(values: Values) -> str:
    return listed(f"{name} = {short_text(value)}" for name, value in values.items())


def read_assumptions(conditions: Any, symbols: Symbols) -> tuple[Constraint, ...]:
    return tuple(
        Constraint.from_comparison(comparison)
        for condition in one_or_many(conditions)
        for comparison in read_comparisons(condition, symbols)
    )


def symbol_assumptions(symbols: Symbols) -> tuple[Constraint, ...]:
    """What symbols such as `Symbol("r", positive=True)` say about their own signs."""
    kinds = (
        ("positive", 1, ">"),
        ("negative", -1, ">"),
        ("nonnegative", 1, ">="),
        ("nonpositive", -1, ">="),
    )
    return tuple(
        Constraint(variable(name) * direction, relation)
        for name, symbol in symbols.items()
        for kind, direction, relation in kinds
        if getattr(symbol, f"is_{kind}")
    )


def substituted_assumptions(
    assumptions: Iterable[Constraint], values: Values
) -> tuple[Constraint, ...]:
    """What is left to assume. Values on the boundary of an assumption are allowed."""
    remaining = []
    for assumption in assumptions:
        value = checked_substitution(assumption.value, values)
        if not is_number(value):
            remaining.append(Constraint(value, assumption.relation))
        elif sign_of(value) < 0 and assumption.relation != "!=":
            used = {
                name: values[name] for name in parameters_in([assumption.value]) if name in values
            }
            raise ExactMDPError(
                f"{values_text(used) or 'it'} breaks the assumption {constraint_text(assumption)}; "
                "change the value or the assumption"
            )
    return tuple(remaining)


def positive(probabilities: Iterable[Scalar]) -> list[Constraint]:
    return [Constraint(p) for p in probabilities if not is_number(p)]


def defined(values: Iterable[Scalar]) -> list[Constraint]:
    """That none of `values` divides by zero."""
    return [
        Constraint(denominator(v), "!=")
        for v in values
        if isinstance(v, RationalFunction) and not is_number(denominator(v))
    ]


def require_duration(value: Scalar) -> Scalar:
    if is_number(value) and sign_of(value) <= 0:
        raise ExactMDPError(f"a duration must be above 0, not {short_text(value)}")
    return value


def irrational(constraints: Iterable[Constraint]) -> list[Constraint]:
    """Those that a `Domain` cannot hold. Where there are any, questions need numbers."""
    return [own for own in dict.fromkeys(constraints) if constants_in([own.value])]


def checked_domain(constraints: Iterable[Constraint]) -> Domain:
    """Without the `irrational` ones."""
    needed = [c for c in dict.fromkeys(constraints) if not constants_in([c.value])]
    domain = Domain(needed)
    if needed and domain.has_interior() is False:
        if len(needed) <= 60:
            for constraint in needed.copy():
                rest = [other for other in needed if other is not constraint]
                if Domain(rest).has_interior() is False:
                    needed = rest
        raise ExactMDPError(
            f"the parameter domain is empty: no range of values has "
            f"{' and '.join(map(constraint_text, needed[:8]))}. Every written probability must "
            "be positive and every assumption must hold; correct one, or set the parameter's value"
        )
    return domain
