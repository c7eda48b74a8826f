"""The PRISM language: models and properties as text.

The parser gives syntax trees to `statespace` and `properties`, which do the work.
"""
