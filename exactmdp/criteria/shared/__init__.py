"""What several criteria share.

`long_run` and `targets` are the base classes of two families. `discounts` reads a discount, and
`equations` writes Bellman equations out with a model's own numbers.
"""
