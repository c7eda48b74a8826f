"""The reachable states of a program of guarded commands. It knows no file format.

A parser gives a `syntax.Program`. Its expressions are compiled to `terms` that are evaluated on
many states at once, each state being a row of machine words. `builder` explores it and gives
a `Definition`.
"""
