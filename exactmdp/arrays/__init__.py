"""Arrays of integers and of scalars, sparse matrices, and graph searches.

Scalars are held in numpy arrays of objects. A large model has few distinct ones, so equal entries
share one object, and work is done once for each object.
"""
