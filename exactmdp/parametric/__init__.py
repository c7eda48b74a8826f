"""Optimal policies and values as exact functions of the parameters.

Solving at one point gives formulas and margins, and those formulas hold wherever the margins keep
their signs. `one_parameter` and `several_parameters` repeat that until the domain is covered.
"""
