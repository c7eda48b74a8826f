"""Several rewards at once: the front of trade-offs, and the best under bounds.

Both are built from the corners of a criterion's occupation program, and each corner is one ordinary
solve with a weighted reward.
"""
