"""The two algorithms that optimise: `policy_iteration` and `backward_induction`.

Both compare through an `Order`, so the same code solves with numbers and with formulas, and both
record the margins that their decisions rested on. `laurent` and `absorption` set policy iteration
up for the long run and for targets, and `tangents` for derivatives. `warm_start`, `pruning` and
`propagation` only make it faster.
"""
