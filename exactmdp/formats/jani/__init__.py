"""JANI, the model checkers' exchange format, for dtmc, mdp and ctmc.

A file becomes the same program of guarded commands as a PRISM file does. A location is one more
variable, a transient variable is a formula and a reward, and a function is written out.
"""
