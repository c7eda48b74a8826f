"""exactmdp's own model file, in YAML or JSON.

Both are parsed to one tree in which every scalar is text, so that neither changes a number.
"""
