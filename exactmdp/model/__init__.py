"""Models as users name them.

Every source of a model fills a `Draft`, which holds numbers as they were written. Checking it gives
a `Definition`: a kernel, with names, parameters and rewards. `MDP` and `MarkovChain` are the public
faces of a definition.
"""
