"""Real algebraic geometry: where polynomials in the parameters are positive.

`roots` isolates and compares the real roots of one variable's polynomials, and `cad` finds a point
in every open cell of several variables'. A `Domain` is a set of parameter values, and an `Order`
makes formulas an ordered field by evaluating them at a point.
"""
