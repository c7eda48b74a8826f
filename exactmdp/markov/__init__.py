"""Transition structure and what follows from it, with states and choices as indices.

A choice is one action of one state, and a `Kernel` holds every choice's probabilities and reward.
The graph alone gives classes, attractors and end components; linear systems then give passage
probabilities and long-run behaviour.
"""
