"""The questions that users ask of a model, and the results that they get.

Each result is a thin public class, which gives sympy values, over a record in FLINT's numbers. The
records are what `presentation` and `verification` read.
"""
