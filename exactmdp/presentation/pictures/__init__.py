"""Graphs, plots and the HTML report.

Floats only place the ink: every label and every decision in a picture is exact.
"""
