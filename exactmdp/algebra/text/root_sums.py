"""A sum over the roots of a polynomial that is usable in sympy. Importing this loads sympy."""

from typing import Any

import sympy

_DIGITS, _MOST_STEPS = 30, 1000


class RootSum(sympy.RootSum):  # type: ignore[misc]
    """sympy's own takes minutes to sum a high power, and `lambdify` cannot print it."""

    def _eval_subs(self, old: Any, new: Any) -> Any:
        (root,), body = self.fun.variables, self.fun.expr
        if old == root:
            return self
        if root in new.free_symbols:
            return None
        factor, body = self.poly.as_expr(root).subs(old, new), body.subs(old, new)
        if not body.is_polynomial(root):
            return self.new(sympy.PurePoly(factor, root), sympy.Lambda(root, body))
        # Σ f(α) is the trace of f, and so the leading coefficient of f p' mod p for a monic p.
        modulus = sympy.Poly(factor, root).monic()
        remainder = (sympy.Poly(body, root) * modulus.diff()).rem(modulus)
        return remainder.nth(modulus.degree() - 1)

    def _pythoncode(self, printer: Any) -> str:
        if self.poly.free_symbols:
            raise ValueError("give the parameters of a RootSum values before lambdify")
        roots = self.poly.nroots(_DIGITS, _MOST_STEPS)
        return f"({printer._print(sympy.Add(*map(self.fun, roots)))}).real"

    _numpycode = _mpmathcode = _pythoncode
