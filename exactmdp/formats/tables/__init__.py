"""Files that hold a table: delimited text and workbooks.

These modules only find the cells. `model.tables` decides what they mean.
"""
