"""The two algorithms that optimise: policy iteration and backward induction.

Both compare through an `Order`, so the same code solves with numbers and with formulas, and both
record the margins that their decisions rested on. The other files only make them faster.
"""
