"""Models, policies and values in files.

`registry` has the one table of formats, with each one's endings, reader, writer and options. A
reader gives a `Definition`, usually by way of a `Draft`.
"""
