"""The functions that input may use: exp, log, roots and others; and putting values into them.

Each gives a rational where its value is one, and otherwise a formula in constants. A function of a
parameter is kept as it is written, until the parameter has a value.
"""

from collections.abc import Callable, Mapping
from functools import partial

from flint import fmpq, fmpz

from exactmdp.algebra import constants
from exactmdp.algebra import polynomials as poly
from exactmdp.algebra.rationals import ONE, ZERO
from exactmdp.algebra.real.roots import Root, real_roots
from exactmdp.algebra.scalars import (
    CONSTANTS,
    PENDING,
    Constant,
    RationalFunction,
    Scalar,
    from_polynomial,
    names_in,
    substituted,
    variable,
)
from exactmdp.algebra.simplification import exponential, factors_of, simplified, square_root
from exactmdp.algebra.text.limits import check_substitution, whole_power
from exactmdp.algebra.text.printing import exact_text, short_text
from exactmdp.errors import ExactMDPError, TooLargeError, located

MAX_ARGUMENT = 100_000
MAX_NAME_LENGTH = 20_000
_HIGHEST_ROOT = 1000


def _whole(value: Scalar, what: str) -> int:
    if not isinstance(value, fmpq) or value.q != 1 or value < 0:
        raise ExactMDPError(f"{what} needs 0, 1, 2, ..., not {short_text(value)}")
    return int(_bounded(value, what).p)


def _bounded(value: fmpq, what: str) -> fmpq:
    if abs(value) > MAX_ARGUMENT:
        raise TooLargeError(f"the argument of {what} is past the limit of {MAX_ARGUMENT:,}")
    return value


def _constant(text: str, function: str, *arguments: object) -> Scalar:
    return constants.named(_as_name(text), function, *arguments)


def _pending(text: str, function: str, *arguments: Scalar) -> Scalar:
    PENDING.setdefault(_as_name(text), Constant(function, arguments))
    return variable(text)


def _as_name(text: str) -> str:
    if len(text) > MAX_NAME_LENGTH:
        raise TooLargeError(f"a function's argument is past {MAX_NAME_LENGTH:,} characters")
    return text


def _applied(function: str, argument: Scalar) -> Scalar:
    return _constant(f"{function}({exact_text(argument)})", function, argument)


def _monomial(value: Scalar) -> tuple[fmpq, list[tuple[str, int]]] | None:
    """The coefficient and the powers of a single term."""
    if not isinstance(value, RationalFunction):
        return value, []
    if len(value.numerator) > 1 or len(value.denominator) > 1:
        return None
    (above, coefficient), (below, _) = (
        poly.named_terms(part)[0] for part in (value.numerator, value.denominator)
    )
    return coefficient, [*above, *((name, -power) for name, power in below)]


def exp(value: Scalar) -> Scalar:
    _bounded(fmpq(constants.floor(value)), "exp")
    if not isinstance(value, RationalFunction):
        return exponential(value)
    if not value.denominator.is_one():
        return _applied("exp", value)
    result: Scalar = ONE
    for powers, coefficient in poly.named_terms(value.numerator):
        function, arguments = CONSTANTS[powers[0][0]] if powers else ("", ())
        if not powers:
            factor = exponential(_bounded(coefficient, "exp"))
        elif function == "log" and [k for _, k in powers] == [1] and coefficient.q <= _HIGHEST_ROOT:
            factor = power(arguments[0], coefficient)
        else:
            term: Scalar = abs(coefficient)
            for name, times in powers:
                term = term * variable(name) ** times
            factor = _applied("exp", term) ** (1 if coefficient > 0 else -1)
        result = result * factor
    return result


def log(value: Scalar, base: Scalar | None = None) -> Scalar:
    if base is not None:
        if constants.sign_of(base - 1) == 0:
            raise ExactMDPError("the base of a logarithm cannot be 1")
        return simplified(log(value) / log(base))
    if constants.sign_of(value) <= 0:
        raise ExactMDPError(f"log needs a positive number, not {short_text(value)}")
    found = _monomial(value)
    if found is None or any(constants.sign_of(variable(name)) < 0 for name, _ in found[1]):
        return _applied("log", value)
    total: Scalar = ZERO
    for part, sign in (found[0].p, 1), (found[0].q, -1):
        for prime, times in factors_of(part):
            total = total + _applied("log", fmpq(prime)) * (sign * times)
    for name, times in found[1]:
        function, (argument, *others) = CONSTANTS[name]
        if function in ("exp", "root"):
            total = total + (argument if function == "exp" else log(argument) / others[0]) * times
        else:
            total = total + _applied("log", variable(name)) * times
    return total


def _root(value: Scalar, degree: int) -> Scalar:
    """Of a positive number."""
    if isinstance(value, fmpq):
        if degree == 2:
            return square_root(value)
        for part, _ in fmpz(degree).factor():
            if (root := fmpq(value.p.root(int(part)), value.q.root(int(part)))) ** part == value:
                return root if degree == part else _root(root, degree // int(part))
    elif (found := _monomial(value)) and all(constants.exponent_of(n) for n, _ in found[1]):
        return _root(found[0], degree) * exp(log(value / found[0]) / degree)
    text = exact_text(value)
    base = text if text.isdigit() else f"({text})"
    text = f"sqrt({text})" if degree == 2 else f"({base}**(1/{degree}))"
    return _constant(text, "root", value, degree)


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if isinstance(exponent, fmpq) and exponent.q == 1:
        return simplified(whole_power(base, int(exponent.p)))
    if not (constants.is_number(base) and constants.is_number(exponent)):
        text = "**".join(t if t.isalnum() else f"({t})" for t in map(exact_text, (base, exponent)))
        return _pending(f"({text})", "Pow", base, exponent)
    if (direction := constants.sign_of(base)) < 0:
        raise ExactMDPError(f"{short_text(base)} is negative, so it has only whole powers")
    if not direction:
        return whole_power(ZERO, constants.sign_of(exponent))
    if not isinstance(exponent, fmpq) or exponent.q > _HIGHEST_ROOT:
        return simplified(exp(simplified(exponent * log(base))))
    whole, rest = divmod(int(exponent.p), int(exponent.q))
    return simplified(whole_power(base, whole) * whole_power(_root(base, int(exponent.q)), rest))


def binomial(top: Scalar, chosen: Scalar) -> Scalar:
    """The top may be any number. Choosing fewer than none gives 0."""
    if isinstance(chosen, fmpq) and chosen.q == 1 and chosen < 0:
        return ZERO
    count = _whole(chosen, "binomial")
    if isinstance(top, fmpq) and top.q == 1 and top >= 0:
        return fmpq(fmpz.bin_uiui(_whole(top, "binomial"), count))
    whole_power(top + count, count)  # for its refusal of sizes
    result: Scalar = ONE
    for step in range(count):
        result = result * (top - step) / (step + 1)
    return result


def root_of(polynomial: Scalar, index: Scalar) -> Scalar:
    """sympy's CRootOf: a real root of a polynomial in any one name, counted from the least."""
    if not (
        isinstance(polynomial, RationalFunction)
        and polynomial.denominator.is_one()
        and len(constants.parameters_in([polynomial])) == len(names_in([polynomial])) == 1
    ):
        raise ExactMDPError("CRootOf needs a polynomial in one name, with rational coefficients")
    whole = poly.to_univariate(polynomial.numerator)
    if whole.gcd(whole.derivative()).degree() > 0:
        raise ExactMDPError("CRootOf needs a polynomial without repeated roots")
    roots, place = real_roots(whole), _whole(index, "CRootOf")
    if place >= len(roots):
        raise ExactMDPError(f"the polynomial has no real root number {place}, counting from 0")
    if not isinstance(root := roots[place], Root):
        return root
    written = exact_text(from_polynomial(poly.from_univariate(root.polynomial, "x")))
    return _constant(f"CRootOf({written}, {root.index()})", "CRootOf", root)


_AT_RATIONALS = {"sin": (0, 0), "cos": (0, 1), "tan": (0, 0), "atan": (0, 0), "erf": (0, 0)}
"""Functions that FLINT's balls have under the same names, each with its one rational point."""


def _transcendental(function: str, value: Scalar) -> Scalar:
    point, result = _AT_RATIONALS[function]
    _bounded(fmpq(constants.floor(value)), function)
    if constants.sign_of(value - point) == 0:
        return fmpq(result)
    if function == "atan" and value == 1:
        return pi() / 4
    return _applied(function, value)


def pi() -> Scalar:
    """Written as acos(-1), because `pi` is the name of a parameter."""
    return constants.named("acos(-1)", "acos", -ONE)


def acos(value: Scalar) -> Scalar:
    if constants.sign_of(1 + value) == 0:
        return pi()
    if constants.sign_of(1 - value * value) < 0:
        raise ExactMDPError(f"acos needs a number from -1 to 1, not {short_text(value)}")
    return 2 * _transcendental("atan", power(simplified((1 - value) / (1 + value)), ONE / 2))


FUNCTIONS: dict[str, tuple[Callable[..., Scalar], tuple[int, ...]]] = {
    "exp": (exp, (1,)),
    "log": (log, (1, 2)),
    "ln": (log, (1,)),
    "sqrt": (lambda value: power(value, ONE / 2), (1,)),
    "factorial": (lambda value: fmpq(fmpz.fac_ui(fmpz(_whole(value, "factorial")))), (1,)),
    "binomial": (binomial, (2,)),
    "acos": (acos, (1,)),
    **{name: (partial(_transcendental, name), (1,)) for name in _AT_RATIONALS},
    "crootof": (root_of, (2,)),
}
"""By name in lower case, with the numbers of arguments that each takes."""


def call(name: str, *arguments: Scalar) -> Scalar:
    function, counts = FUNCTIONS[name.lower()]
    if len(arguments) not in counts:
        wanted = " or ".join(map(str, counts))
        raise ExactMDPError(f"{name} takes {wanted} argument{'s' * (counts != (1,))}")
    if function is not root_of and constants.parameters_in(arguments):
        name = "log" if function is log else name.lower()
        return _pending(f"{name}({', '.join(map(exact_text, arguments))})", name, *arguments)
    return simplified(function(*arguments))


def with_values(value: Scalar, values: Mapping[str, Scalar]) -> Scalar:
    """Put values in place of parameters, inside functions too; `ZeroDivisionError` at a pole."""
    images = dict(values)
    for name in names_in([value]) if PENDING else ():
        function, arguments = PENDING.get(name, ("", ()))
        if not values.keys().isdisjoint(constants.parameters_in(arguments)):
            given = [with_values(argument, values) for argument in arguments]
            with located(name):
                images[name] = power(*given) if function == "Pow" else call(function, *given)
    check_substitution(value, images)
    return simplified(substituted(value, images))
