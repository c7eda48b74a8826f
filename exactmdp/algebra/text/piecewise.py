"""A sympy `Piecewise` that stays quick to use. Import this late: sympy is slow to load."""

from typing import Any

import sympy


class Piecewise(sympy.Piecewise):  # type: ignore[misc]
    """Its conditions are never rewritten.

    Whenever `subs` or `diff` makes two neighbouring formulas equal, sympy's own brings their
    conditions into conjunctive normal form, which takes exponential time. sympy's printers go by
    the name of a class, so this one keeps it.
    """

    @classmethod
    def eval(cls, *branches: Any) -> Any:
        if not branches:
            return sympy.nan
        return branches[0].expr if branches[0].cond is sympy.true else None

    def _eval_derivative(self, symbol: Any) -> Any:
        return self.func(*[(_derivative(formula, symbol), where) for formula, where in self.args])

    def _with_float_ends(self) -> Any:
        """`lambdify` cannot write a `CRootOf`, and works in floats anyway."""
        ends = {root: root.evalf(30) for root in self.atoms(sympy.CRootOf)}
        return self.xreplace(ends)

    def _as_code(self, printer: Any) -> str:
        return str(printer._print_Piecewise(self._with_float_ends()))

    _pythoncode = _mpmathcode = _lambdacode = _as_code

    def _numpycode(self, printer: Any) -> str:
        """sympy's own code for conditions fails on an array beside a number."""

        def test(condition: Any) -> str:
            if isinstance(condition, sympy.And | sympy.Or):
                sign = " & " if isinstance(condition, sympy.And) else " | "
                return f"({sign.join(map(test, condition.args))})"
            return str(printer._print(condition))

        branches = self._with_float_ends().args
        tests = ", ".join(test(branch.cond) for branch in branches)
        formulas = ", ".join(printer._print(branch.expr) for branch in branches)
        select = printer._module_format("numpy.select")
        return f"{select}([{tests}], [{formulas}], default={printer._print(sympy.nan)})"


def _derivative(formula: Any, symbol: Any) -> Any:
    """sympy's own `diff` sets up a general derivative for every term of a long polynomial."""
    if formula.is_Atom:
        return sympy.S.One if formula == symbol else sympy.S.Zero
    parts = formula.args
    if formula.is_Add:
        return sympy.Add(*[_derivative(part, symbol) for part in parts])
    if formula.is_Mul:
        slopes = ((place, _derivative(part, symbol)) for place, part in enumerate(parts))
        return sympy.Add(
            *[
                sympy.Mul(*parts[:i], slope, *parts[i + 1 :])
                for i, slope in slopes
                if slope is not sympy.S.Zero
            ]
        )
    if formula.is_Pow and formula.exp.is_Integer:
        base, power = parts
        return sympy.Mul(power, base ** (power - 1), _derivative(base, symbol))
    return formula.diff(symbol)
