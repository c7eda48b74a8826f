"""Models from tables of cells, wherever the cells came from: a file, a workbook or a DataFrame.

A table has a row for each transition (`transitions`), or is a chain's matrix (`matrix`). Rough
sums in floats only tell labels from data; the model's own exact check decides what is accepted.
"""
