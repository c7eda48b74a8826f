"""Evaluating properties of temporal logic on a model. It knows no file format.

Each operator is reduced to a criterion, and the whole property is itself a criterion with a single
value, so that with parameters it is split into pieces like any other optimum.
"""
