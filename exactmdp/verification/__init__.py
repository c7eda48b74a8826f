"""Judging other solvers' answers, and proving our own.

`verdicts` measures values and policies against the optimum. `certificates` writes a solution with
its proof, which `checker` tests without any of the solver's code.
"""
