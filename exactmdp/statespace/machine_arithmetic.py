"""Arithmetic on machine integers, and on fractions with a fixed denominator, such as x/2 + y/3.

Each function gives `None` where its terms are not of that kind or might overflow, and the caller
then computes with scalars, which is some hundred times as slow.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq

from exactmdp.arrays import vectors
from exactmdp.arrays.types import Vector
from exactmdp.statespace.terms import MACHINE_LIMIT, Frame, Ratio, Term, as_scalars, literal

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_LARGEST_DENOMINATOR = 2**31


def whole_arithmetic(parts: Sequence[Term], signs: Sequence[str]) -> Term | None:
    if "/" in signs or not all(part.type == "int" for part in parts):
        return None
    largest = parts[0].largest
    for symbol, part in zip(signs, parts[1:]):
        grown = largest * max(part.largest, 1) if symbol == "*" else largest + part.largest
        if (largest := max(grown, part.largest)) >= MACHINE_LIMIT:
            return None

    def compute(frame: Frame) -> Vector:
        result = frame(parts[0])
        for symbol, part in zip(signs, parts[1:]):
            result = ARITHMETIC[symbol](result, frame(part))
        return result

    return Term.derived("int", compute, parts, largest=largest)


def ratio_arithmetic(parts: Sequence[Term], signs: Sequence[str]) -> Term | None:
    """The signs are those of a sum or those of a product."""
    if all(part.type == "int" for part in parts) and "/" not in signs:
        return None
    if signs[0] in "+-":
        found = over_one_denominator(parts)
        return found and _fraction(whole_arithmetic(found[0], signs), found[1])
    if (ratios := _ratios(parts)) is None:
        return None
    factor, numerators = fmpq(1), []
    for symbol, (top, bottom) in zip(["*", *signs], ratios):
        if symbol == "*":
            factor /= bottom
            numerators.append(top)
        elif top.is_constant and top.table is not None and top.table[0]:
            factor *= fmpq(bottom, int(top.table[0]))
        else:
            return None
    product = whole_arithmetic([*numerators, literal(fmpq(factor.p), "int")], "*" * len(numerators))
    return _fraction(product, int(factor.q))


def over_one_denominator(parts: Sequence[Term]) -> tuple[list[Term], int] | None:
    if (ratios := _ratios(parts)) is None:
        return None
    common = math.lcm(*(bottom for _, bottom in ratios))
    tops = [_times(top, common // bottom) for top, bottom in ratios]
    return ([top for top in tops if top], common) if all(tops) else None


def rounded(name: str, term: Term) -> Term | None:
    if term.ratio is None:
        return None
    top, bottom = term.ratio
    added = {"floor": 0, "ceil": bottom - 1, "round": bottom // 2}[name]
    largest = top.largest // bottom + 1
    return Term.derived("int", lambda f: (f(top) + added) // bottom, [top], largest=largest)


def _times(term: Term, factor: int) -> Term | None:
    return term if factor == 1 else whole_arithmetic([term, literal(fmpq(factor), "int")], "*")


def _ratios(parts: Sequence[Term]) -> list[Ratio] | None:
    """Constants alone are left to scalars, which do not overflow and are computed only once."""
    if all(part.is_constant for part in parts):
        return None
    result = []
    for part in parts:
        ratio = (part, 1) if part.is_machine else part.ratio
        if ratio is None and part.is_constant and part.table is not None:
            value = as_scalars(part.table)[0]
            if isinstance(value, fmpq):
                ratio = literal(fmpq(value.p), "int"), int(value.q)
        if ratio is None or not ratio[0].is_machine:
            return None
        result.append(ratio)
    return result


def _fraction(top: Term | None, bottom: int) -> Term | None:
    if top is None or bottom > _LARGEST_DENOMINATOR:
        return None

    def compute(frame: Frame) -> Vector:
        used, codes = np.unique(frame(top), return_inverse=True)
        return vectors.vector(fmpq(number, bottom) for number in used.tolist())[codes]

    return replace(Term.derived("double", compute, [top]), ratio=(top, bottom))
