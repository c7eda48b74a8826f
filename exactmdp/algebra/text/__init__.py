"""Scalars to and from what users hold: text, Python's numbers and sympy's expressions.

Text is parsed and never evaluated. sympy is slow to load, so `printing` works without it, and
`symbolic` loads it only when a value is read.
"""
