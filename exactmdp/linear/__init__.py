"""Exact solution of x = b + Q x, the system behind every policy evaluation.

Call `systems`, which picks a method from the shape of the system. Each other file is one method.
Several start from floats or from residues modulo a prime, and all confirm their result exactly.
"""
