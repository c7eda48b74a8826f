"""Exact numbers and formulas, on FLINT. Nothing here knows of vectors or of MDPs.

A scalar is a rational (`rationals`) or a quotient of polynomials in the parameters (`scalars`), and
an answer may also be infinite (`extended`). `real` decides signs, and `text` converts to and from
what users write.
"""
